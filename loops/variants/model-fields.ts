import type { ChatOpenAIFields } from "@langchain/openai";
import { type Endpoint, extraFields } from "../../shared/model/endpoint.ts";

/** An endpoint, as the settings of a `ChatOpenAI`. */
export function modelFields(endpoint: Endpoint): ChatOpenAIFields {
  // It overwrites an output limit in `modelKwargs`, and picks that field's name by the model's.
  const { max_tokens, max_completion_tokens, ...modelKwargs } = extraFields(endpoint);
  return {
    model: endpoint.model,
    apiKey: endpoint.apiKey ?? "none", // The SDK sends nothing without one.
    maxTokens: (max_completion_tokens ?? max_tokens) as number | undefined,
    modelKwargs,
  };
}
