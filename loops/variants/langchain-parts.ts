// An endpoint and a tool in LangChain's terms, for the default and the stock loop.
import type { StructuredTool } from "@langchain/core/tools";
import { getConfig } from "@langchain/langgraph";
import type { ChatOpenAIFields } from "@langchain/openai";
import { tool } from "langchain";
import { z } from "zod";
import type { Tool, ToolArguments } from "../../shared/agent/tools.ts";
import { CONVERSATION_HEADER, type Endpoint } from "../../shared/model/endpoint.ts";
import { responsesFields } from "../../shared/model/responses/fields.ts";
import { modelFields } from "./model-fields.ts";

/** A run must name its key as `context.conversation` in its config. */
export function keyedModelFields(endpoint: Endpoint): ChatOpenAIFields {
  return {
    ...modelFields(endpoint),
    ...(endpoint.api === "responses" && responsesModelFields(endpoint)),
    configuration: { baseURL: endpoint.baseUrl, fetch: fetchWithConversation },
  };
}

/** With `zdrEnabled`, the provider stores nothing, and LangChain sends the reasoning back. */
function responsesModelFields(endpoint: Endpoint): ChatOpenAIFields {
  const modelKwargs = responsesFields(endpoint);
  return { useResponsesApi: true, zdrEnabled: true, modelKwargs };
}

/** Node's fetch and one more header, since a run's config has no way to carry a header. */
function fetchWithConversation(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { context } = getConfig();
  (init as { headers: Headers }).headers.set(CONVERSATION_HEADER, String(context?.conversation));
  return fetch(url, init);
}

export function zodTool(
  shared: Tool,
  run: Tool["run"] = (args, signal) => shared.run(args, signal),
): StructuredTool {
  const { name, description, parameters } = shared;
  return tool((args, { signal }) => run(args as ToolArguments, signal as AbortSignal), {
    name,
    description,
    schema: zodSchema(parameters) as z.ZodObject,
  });
}

function zodSchema(parameters: Tool["parameters"]): unknown {
  try {
    const rebuilt = z.fromJSONSchema(parameters);
    // JSON Schema keeps the keys that it does not name, and the quick start's `z.object` drops them.
    const plain = rebuilt instanceof z.ZodObject && parameters.additionalProperties === undefined;
    return plain ? z.object(rebuilt.shape) : rebuilt;
  } catch {
    return parameters; // An MCP server's schema may be beyond zod, and `tool` takes it as it is.
  }
}
