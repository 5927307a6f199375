// createReactAgent of LangGraph 0.2, as its quick start set it up: its own retries and its own
// wording of a tool's errors. The model's `streaming` flag stays off, since it fetches a tokenizer.
import { AIMessage, BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { GraphRecursionError, getConfig } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool, Twins } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { modelFields } from "../../variants/model-fields.ts";
import { Translation } from "../../variants/translation.ts";

/** It runs several calls of one reply, but its model drops the text beside them from later prompts. */
export const abilities: readonly Ability[] = ["plain", "stream"];

// `Translation` reads a message's `type`, which this release offers only as a method.
declare module "@langchain/core/messages" {
  interface BaseMessage {
    readonly type: string;
  }
}
Object.defineProperty(BaseMessage.prototype, "type", { get: BaseMessage.prototype.getType });

const twins = new Twins<BaseMessage>((message) => {
  if (message.role === "user") return new HumanMessage(message.text);
  if (message.role === "tool") return new ToolMessage(message.text, message.callId);
  return new AIMessage({
    content: message.text,
    tool_calls: message.toolCalls.map((call) => ({
      id: call.id,
      name: call.name,
      args: JSON.parse(call.arguments),
    })),
  });
});

export function createLoop(endpoint: Endpoint): Loop {
  const { model, maxTokens, modelKwargs } = modelFields(endpoint);
  const llm = new ChatOpenAI({
    model,
    maxTokens,
    modelKwargs,
    apiKey: endpoint.apiKey ?? "none",
    configuration: { baseURL: endpoint.baseUrl, fetch: fetchForRun },
  });
  return adaptLoop(endpoint, abilities, (spec) => {
    const tools = spec.tools.map((shared) => {
      const { name, description, parameters: schema } = shared;
      return tool((input, { signal }) => callTool(shared, input, signal), {
        name,
        description,
        schema,
      });
    });
    const agent = createReactAgent({ llm, tools, prompt: spec.system });
    return async ({ request, tally, headers, maxSteps, signal }) => {
      const chunks = await agent.stream(
        { messages: twins.of(request.messages) },
        {
          streamMode: request.stream ? ["values", "messages"] : ["values"],
          // It counts graph steps, of which a model call and its tools are two.
          recursionLimit: 2 * maxSteps,
          configurable: { headers },
          signal,
        },
      );
      const translation = new Translation(tally, twins, maxSteps);
      await translation.read(withErrorsMarked(chunks)).catch((error: unknown) => {
        if (!(error instanceof GraphRecursionError)) throw error;
      });
    };
  });
}

type Chunk = ["values", { messages: BaseMessage[] }] | ["messages", [BaseMessage, unknown]];

/** This release gives a status to a tool's success, and none to its failure. */
async function* withErrorsMarked(chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  for await (const chunk of chunks) {
    const messages = chunk[0] === "values" ? chunk[1].messages : [];
    const results = messages.slice(messages.findLastIndex(({ type }) => type !== "tool") + 1);
    for (const result of results as ToolMessage[]) result.status ??= "error";
    yield chunk;
  }
}

/** Node's fetch with the run's headers, which a graph's config cannot hand to the model. */
function fetchForRun(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { headers } = init as { headers: Headers };
  const ofRun: Record<string, string> = getConfig().configurable?.headers;
  for (const [name, value] of Object.entries(ofRun)) headers.set(name, value);
  return fetch(url, init);
}
