// createAgent on ChatAnthropic, the only model that LangChain's Anthropic caching middleware acts on.
import { ChatAnthropic } from "@langchain/anthropic";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { GraphRecursionError, getConfig } from "@langchain/langgraph";
import {
  type AgentMiddleware,
  AIMessage,
  type BaseMessage,
  createAgent,
  HumanMessage,
  modelRetryMiddleware,
  ToolMessage,
  tool,
} from "langchain";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool, Twins } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Message } from "../../../shared/agent/messages.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { Translation } from "../../variants/translation.ts";
import { anthropicSettings } from "../anthropic.ts";
import { REPORT_RETRIES, retryOptions } from "../langchain.ts";
import { builtFor, retryReporter, type Settings, settingsOf } from "../settings.ts";

export const abilities: readonly Ability[] = ["plain", "stream"];

interface Parts {
  readonly model: ChatAnthropic;
  readonly tools: StructuredToolInterface[];
  readonly systemPrompt: string;
  readonly middleware: AgentMiddleware[];
}

const twins = new Twins(toLangChain);

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint, (parts) => createAgent(parts));
}

/** `openingSteps` are the graph's steps before its first model call. */
export function buildLoop(
  endpoint: Endpoint,
  build: (parts: Parts) => Pick<ReturnType<typeof createAgent>, "stream">,
  openingSteps = 0,
): Loop {
  const { client, maxTokens, fields } = anthropicSettings(endpoint);
  const modelFor = (timeout: number): ChatAnthropic =>
    new ChatAnthropic({
      model: endpoint.model,
      apiKey: client.apiKey,
      maxTokens,
      invocationKwargs: fields,
      clientOptions: { ...client, timeout, fetch: fetchForRun },
    });
  return adaptLoop(endpoint, abilities, (spec) => {
    const agentFor = builtFor((settings: Settings) => {
      const tools = spec.tools.map((shared) => {
        const { name, description, parameters: schema } = shared;
        return tool((input, config) => callTool(shared, input, config.signal), {
          name,
          description,
          schema,
          defaultConfig: { timeout: settings.toolTimeoutMs },
        });
      });
      const middleware = [modelRetryMiddleware(retryOptions(settings)), REPORT_RETRIES];
      return build({
        model: modelFor(settings.stallMs),
        tools,
        systemPrompt: spec.system,
        middleware,
      });
    });
    return async (run) => {
      const input = { messages: twins.of(run.request.messages) };
      const chunks = await agentFor(settingsOf(run)).stream(input, {
        streamMode: run.request.stream ? ["values", "messages"] : ["values"],
        recursionLimit: openingSteps + 2 * run.maxSteps,
        signal: run.signal,
        configurable: { headers: run.headers, retries: { report: retryReporter(run) } },
      });
      await new Translation(run.tally, twins, run.maxSteps)
        .read(withFinishReason(chunks))
        .catch((error: unknown) => {
          if (!(error instanceof GraphRecursionError)) throw error;
        });
    };
  });
}

type Chunk = ["values", { messages: BaseMessage[] }] | ["messages", [BaseMessage, unknown]];

/** `Translation` knows a reply that was cut off by OpenAI's word for it. */
async function* withFinishReason(chunks: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
  for await (const chunk of chunks) {
    const last = chunk[0] === "values" ? chunk[1].messages.at(-1) : undefined;
    if (last?.additional_kwargs.stop_reason === "max_tokens") {
      Object.assign(last.response_metadata, { finish_reason: "length" });
    }
    yield chunk;
  }
}

function toLangChain(message: Message): BaseMessage {
  switch (message.role) {
    case "user":
      return new HumanMessage(message.text);
    case "tool":
      return new ToolMessage(message.text, message.callId);
    default: {
      const calls = message.toolCalls.map((call) => ({
        id: call.id,
        name: call.name,
        args: JSON.parse(call.arguments),
      }));
      return new AIMessage({ content: message.text, tool_calls: calls });
    }
  }
}

/** Adds the run's headers, which its config cannot pass to the client. */
function fetchForRun(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const headers = {
    ...Object.fromEntries(new Headers(init?.headers)),
    ...getConfig().configurable?.headers,
  };
  return fetch(url, { ...init, headers });
}
