import { type Endpoint, extraFields } from "../../shared/model/endpoint.ts";

/** The protocol demands an output limit. */
const DEFAULT_MAX_TOKENS = 4096;

interface AnthropicSettings {
  readonly client: { baseURL: string; apiKey: string; authToken: null };
  readonly maxTokens: number;
  /** Further fields for every request body. */
  readonly fields: Record<string, unknown>;
}

/** Whatever the client is not given, it takes from ANTHROPIC_ variables or from files of credentials. */
export function anthropicSettings(endpoint: Endpoint): AnthropicSettings {
  const { max_tokens, max_completion_tokens, ...fields } = extraFields(endpoint);
  const baseURL = endpoint.baseUrl.replace(/\/v1\/*$/, ""); // The client adds it again.
  return {
    client: { baseURL, apiKey: endpoint.apiKey || "none", authToken: null },
    maxTokens: Number(max_completion_tokens ?? max_tokens ?? DEFAULT_MAX_TOKENS),
    fields,
  };
}
