import {
  Agent,
  type AgentConfig,
  DefaultModelRetryStrategy,
  ExponentialBackoff,
  type JSONSchema,
  tool,
} from "@strands-agents/sdk";
import { OpenAIModel } from "@strands-agents/sdk/models/openai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import { retryReporter, settingsOf } from "../settings.ts";
import { retryStrategy } from "../strands.ts";
import { managerFor } from "./context.ts";
import { report, reportCutOff, toStrands } from "./translation.ts";

/** Its OpenAI model always streams, and of a reply with tool calls it keeps only the last call. */
export const abilities: readonly Ability[] = ["stream", "truncation", "ownSummaries"];

/** Of a row whose own way to manage context takes the summariser's place. */
export const WITHOUT_SUMMARIES = abilities.filter((ability) => ability !== "ownSummaries");

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint);
}

/** `configure` gives settings in place of these, such as another model. */
export function buildLoop(
  endpoint: Endpoint,
  configure: (run: AdaptedRun) => AgentConfig = () => ({}),
  declared: readonly Ability[] = abilities,
): Loop {
  const { baseUrl: baseURL, model: modelId } = endpoint;
  const options = { modelId, apiKey: endpoint.apiKey ?? "none", params: extraFields(endpoint) };
  return adaptLoop(endpoint, declared, (spec) => {
    const tools = spec.tools.map((shared) =>
      tool({
        name: shared.name,
        description: shared.description,
        inputSchema: shared.parameters as JSONSchema,
        async callback(input, context): Promise<string | null> {
          const text = await callTool(shared, input, context.cancelSignal);
          return text.trim() ? text : null; // Its OpenAI model throws on a blank result, and words a null.
        },
      }),
    );
    return async (run) => {
      const config = configure(run);
      const settings = settingsOf(run);
      const { maxRetries, stallMs: timeout } = settings;
      const clientConfig = { baseURL, defaultHeaders: run.headers, maxRetries, timeout };
      const { context } = run.request;
      const window = context && { contextWindowLimit: context.maxTokens };
      const reportRetry = retryReporter(run);
      // An Agent holds one conversation, so each run has its own.
      const agent = new Agent({
        model:
          // The defaults are Bedrock and the Responses API.
          config.model ?? new OpenAIModel({ api: "chat", ...options, clientConfig, ...window }),
        systemPrompt: spec.system,
        tools,
        printer: false,
        retryStrategy: retryStrategy({ DefaultModelRetryStrategy, ExponentialBackoff }, settings),
        ...(!config.contextManager && { conversationManager: managerFor(run) }),
        ...config,
      });
      const call = { cancelSignal: run.signal, limits: { turns: run.maxSteps } };
      try {
        for await (const event of agent.stream(toStrands(run.request.messages), call)) {
          if (event.type === "afterModelCallEvent" && event.retry) reportRetry(event.error);
          else report(event, run.tally);
        }
      } catch (error) {
        reportCutOff(error, run.tally);
      }
    };
  });
}
