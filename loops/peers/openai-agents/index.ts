import {
  Agent,
  MaxTurnsExceededError,
  type ModelRetrySettings,
  ModelTimeoutError,
  type RetryDecision,
  Runner,
  retryPolicies,
  setTraceProcessors,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import OpenAI from "openai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import {
  builtFor,
  type ReportRetry,
  retryReporter,
  type Settings,
  settingsOf,
} from "../settings.ts";
import { ReportingModel, twins } from "./translation.ts";

// The import has installed an exporter that posts traces to OpenAI.
setTracingDisabled(true);
setTraceProcessors([]);

export const abilities: readonly Ability[] = ["plain", "stream", "parallelCalls", "truncation"];

export function createLoop(endpoint: Endpoint): Loop {
  const { baseUrl: baseURL, apiKey = "none" } = endpoint;
  const client = new OpenAI({ baseURL, apiKey, maxRetries: 0 }); // The runner retries.
  const providerData = extraFields(endpoint);
  const runner = new Runner({
    tracingDisabled: true,
    // By default an unknown tool ends the run.
    toolNotFoundBehavior: "return_error_to_model",
  });
  return adaptLoop(endpoint, abilities, (spec) => {
    const toolsFor = builtFor((timeoutMs: number) =>
      spec.tools.map((shared) =>
        tool({
          name: shared.name,
          description: shared.description,
          parameters: shared.parameters as never, // Its type wants `additionalProperties` spelled out.
          // Strict mode has no optional arguments.
          strict: false,
          timeoutMs,
          execute: (input, _context, details) => callTool(shared, input, details?.signal),
        }),
      ),
    );
    return async (run) => {
      const settings = settingsOf(run);
      const retry = retrySettings(settings, retryReporter(run));
      // Only a client can carry a header, so each run has a model and an agent of its own.
      const own = client.withOptions({ defaultHeaders: run.headers });
      const model = new ReportingModel(own, endpoint.model, run.tally);
      const agent = new Agent({
        name: "agent",
        instructions: spec.system,
        tools: toolsFor(settings.toolTimeoutMs),
        model,
        modelSettings: { providerData, retry, timeoutMs: settings.stallMs },
      });
      const input = twins.of(run.request.messages).flat();
      const options = { maxTurns: run.maxSteps, signal: run.signal };
      try {
        if (!run.request.stream) await runner.run(agent, input, options);
        else await (await runner.run(agent, input, { ...options, stream: true })).completed;
      } catch (error) {
        if (!(error instanceof MaxTurnsExceededError)) throw error;
        model.reportResults(error.state?.history ?? []);
      }
    };
  });
}

const TRANSIENT = retryPolicies.any(
  retryPolicies.providerSuggested(),
  retryPolicies.retryAfter(),
  retryPolicies.networkError(),
  // A chat completion keeps no state at the provider, so one that timed out is safe to send again.
  ({ error }) => error instanceof ModelTimeoutError && { retry: true, approveUnsafeReplay: true },
);

/** The runner asks the policy only while attempts remain, and never once a stream has begun. */
function retrySettings(
  { maxRetries, backoffMs }: Settings,
  report: ReportRetry,
): ModelRetrySettings {
  return {
    maxRetries,
    backoff: { initialDelayMs: backoffMs },
    async policy(context): Promise<RetryDecision> {
      const decision = await TRANSIENT(context);
      const { retry, delayMs } = typeof decision === "object" ? decision : { retry: decision };
      if (retry) report(context.error, delayMs);
      return decision;
    },
  };
}
