import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { GraphRecursionError, getConfig } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createDeepAgent } from "deepagents";
import { modelRetryMiddleware, tool, toolErrorMiddleware } from "langchain";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool, Twins } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { modelFields } from "../../variants/model-fields.ts";
import { Translation } from "../../variants/translation.ts";
import { REPORT_RETRIES, retryOptions } from "../langchain.ts";
import { builtFor, retryReporter, type Settings, settingsOf } from "../settings.ts";
import { summariser } from "./context.ts";

export const abilities: readonly Ability[] = ["plain", "stream", "parallelCalls", "ownSummaries"];

const twins = new Twins<BaseMessage>((message) => {
  const { role, text: content } = message;
  if (role === "user") return new HumanMessage(content);
  if (role === "tool") return new ToolMessage({ content, tool_call_id: message.callId });
  const tool_calls = message.toolCalls.map(({ id, name, arguments: json }) => ({
    id,
    name,
    args: JSON.parse(json),
  }));
  return new AIMessage({ content, tool_calls });
});

export function createLoop(endpoint: Endpoint): Loop {
  const configuration = { baseURL: endpoint.baseUrl, fetch: fetchWithHeaders };
  return adaptLoop(endpoint, abilities, ({ system: systemPrompt, tools: shared }) => {
    const agentFor = builtFor((settings: Settings & { maxTokens?: number }) => {
      const fields = {
        ...modelFields(endpoint),
        configuration,
        timeout: settings.stallMs,
      };
      const model = new ChatOpenAI(fields);
      const tools = shared.map((each) =>
        tool((input, { signal }) => callTool(each, input, signal), {
          name: each.name,
          description: each.description,
          schema: each.parameters,
          defaultConfig: { timeout: settings.toolTimeoutMs },
        }),
      );
      const middleware = [
        // Without it, a tool that throws ends the run.
        toolErrorMiddleware({ onError: (error) => String(error) }),
        modelRetryMiddleware(retryOptions(settings)),
        REPORT_RETRIES,
        ...(settings.maxTokens
          ? [summariser(settings.maxTokens, new ChatOpenAI({ ...fields, tags: ["nostream"] }))]
          : []),
      ];
      return createDeepAgent({ model, tools, systemPrompt, middleware });
    });
    return async (run) => {
      const { request, tally, headers, maxSteps, signal } = run;
      const translation = new Translation(tally, twins, maxSteps);
      const agent = agentFor({ ...settingsOf(run), maxTokens: request.context?.maxTokens });
      const retries = { report: retryReporter(run) };
      const chunks = await agent.stream(
        { messages: twins.of(request.messages) },
        {
          configurable: { headers, retries, summaries: { tally, twins, hidden: 0 } },
          signal,
          // It counts graph steps: two for a model call and its tools, after those that open a run.
          recursionLimit: 2 * maxSteps + OPENING_STEPS,
          streamMode: request.stream ? ["values", "messages"] : ["values"],
        },
      );
      try {
        await translation.read(chunks);
      } catch (error) {
        if (!(error instanceof GraphRecursionError)) throw error;
      }
    };
  });
}

/** The `beforeAgent` hooks of its own middleware. */
const OPENING_STEPS = 2;

/** Node's fetch with the run's headers, since a run's config has no way to carry a header. */
function fetchWithHeaders(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { headers } = init as { headers: Headers };
  for (const entry of Object.entries<string>(getConfig().configurable?.headers))
    headers.set(...entry);
  return fetch(url, init);
}
