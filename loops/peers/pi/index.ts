import { Agent, type AgentOptions, type AgentTool } from "@earendil-works/pi-agent-core";
import type { Model } from "@earendil-works/pi-ai";
import { stream } from "@earendil-works/pi-ai/api/openai-completions";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import { retryReporter, settingsOf } from "../settings.ts";
import { continueRetrying } from "./retries.ts";
import { describeModel, report, twins } from "./translation.ts";

/** It always streams. */
export const abilities: readonly Ability[] = ["stream", "parallelCalls", "truncation"];

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint);
}

/** `model` and `configure` give settings in place of these. */
export function buildLoop(
  endpoint: Endpoint,
  model: Model<"openai-completions"> = describeModel(endpoint),
  configure: (run: AdaptedRun) => Partial<AgentOptions> = () => ({}),
  declared: readonly Ability[] = abilities,
): Loop {
  const settings = {
    apiKey: endpoint.apiKey ?? "none",
    samplingParams: extraFields(endpoint),
  };
  return adaptLoop(endpoint, declared, (spec) => {
    const tools = spec.tools.map(
      (shared): AgentTool => ({
        name: shared.name,
        label: shared.name,
        description: shared.description,
        parameters: shared.parameters,
        execute: async (_id, input, signal) => ({
          content: [{ type: "text", text: await callTool(shared, input, signal) }],
          details: undefined,
        }),
      }),
    );
    return async (run) => {
      const { tally, headers } = run;
      const { maxRetries, stallMs: timeoutMs } = settingsOf(run);
      let responded = false;
      // An Agent holds one conversation, so each run has its own.
      const agent = new Agent({
        initialState: { systemPrompt: spec.system, model, tools },
        streamFn(_model, context, options) {
          if (!run.signal.aborted) tally.step();
          responded = false;
          return stream(model, context, {
            ...options,
            ...settings,
            headers,
            maxRetries,
            timeoutMs,
          });
        },
        onResponse({ status }): void {
          responded = status < 300;
        },
        // pi has no step cap of its own.
        finishTurn: () => (tally.modelCalls < run.maxSteps ? undefined : { action: "end" }),
        ...configure(run),
      });
      agent.subscribe((event) => report(event, tally));
      run.signal.addEventListener("abort", () => agent.abort());
      agent.state.messages = [...agent.state.messages, ...twins.of(run.request.messages)];
      await continueRetrying(agent, run, {
        responded: () => responded,
        report: retryReporter(run),
      });
      if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
    };
  });
}
