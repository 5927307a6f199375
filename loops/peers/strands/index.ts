import {
  Agent,
  type AgentConfig,
  type JSONSchema,
  NullConversationManager,
  tool,
} from "@strands-agents/sdk";
import { OpenAIModel } from "@strands-agents/sdk/models/openai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import { report, reportCutOff, toStrands } from "./translation.ts";

/** Its OpenAI model always streams, and of a reply with tool calls it keeps only the last call. */
export const abilities: readonly Ability[] = ["stream", "truncation"];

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
  const settings = { modelId, apiKey: endpoint.apiKey ?? "none", params: extraFields(endpoint) };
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
      const clientConfig = { baseURL, defaultHeaders: run.headers };
      // An Agent holds one conversation, so each run has its own.
      const agent = new Agent({
        model: config.model ?? new OpenAIModel({ api: "chat", ...settings, clientConfig }),
        systemPrompt: spec.system,
        tools,
        printer: false,
        // The default keeps only the last 40 messages.
        ...(!config.contextManager && { conversationManager: new NullConversationManager() }),
        ...config,
      });
      const options = { cancelSignal: run.signal, limits: { turns: run.maxSteps } };
      try {
        for await (const event of agent.stream(toStrands(run.request.messages), options)) {
          report(event, run.tally);
        }
      } catch (error) {
        reportCutOff(error, run.tally);
      }
    };
  });
}
