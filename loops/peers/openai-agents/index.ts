import {
  Agent,
  MaxTurnsExceededError,
  Runner,
  setTraceProcessors,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import OpenAI from "openai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import { ReportingModel, twins } from "./translation.ts";

// The import has installed an exporter that posts traces to OpenAI.
setTracingDisabled(true);
setTraceProcessors([]);

export const abilities: readonly Ability[] = ["plain", "stream", "parallelCalls", "truncation"];

export function createLoop(endpoint: Endpoint): Loop {
  const client = new OpenAI({ baseURL: endpoint.baseUrl, apiKey: endpoint.apiKey ?? "none" });
  const modelSettings = { providerData: extraFields(endpoint) };
  const runner = new Runner({
    tracingDisabled: true,
    toolNotFoundBehavior: "return_error_to_model",
  });
  return adaptLoop(endpoint, abilities, (spec) => {
    const tools = spec.tools.map((shared) =>
      tool({
        name: shared.name,
        description: shared.description,
        parameters: shared.parameters as never, // Its type wants `additionalProperties` spelled out.
        strict: false,
        execute: (input, _context, details) => callTool(shared, input, details?.signal),
      }),
    );
    return async (run) => {
      // Only a client can carry a header, so each run has a model and an agent of its own.
      const own = client.withOptions({ defaultHeaders: run.headers });
      const model = new ReportingModel(own, endpoint.model, run.tally);
      const agent = new Agent({
        name: "agent",
        instructions: spec.system,
        tools,
        model,
        modelSettings,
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
