import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import {
  jsonSchema,
  stepCountIs,
  ToolLoopAgent,
  type ToolLoopAgentSettings,
  type ToolSet,
  tool,
} from "ai";
import type { Ability } from "../../../shared/agent/abilities.ts";
import { type AdaptedRun, adaptLoop, callTool } from "../../../shared/agent/adapter.ts";
import { MAX_TIMER_MS } from "../../../shared/agent/limits.ts";
import type { Loop } from "../../../shared/agent/loop.ts";
import { type Endpoint, extraFields } from "../../../shared/model/endpoint.ts";
import { retryReporter, settingsOf } from "../settings.ts";
import { reporters, reportPart, twins } from "./translation.ts";

export const abilities: readonly Ability[] = ["plain", "stream", "parallelCalls", "truncation"];

export function createLoop(endpoint: Endpoint): Loop {
  return buildLoop(endpoint);
}

/** `configure` gives settings in place of these, such as another model. */
export function buildLoop(
  endpoint: Endpoint,
  configure: (run: AdaptedRun) => Partial<ToolLoopAgentSettings<never, ToolSet>> = () => ({}),
  declared: readonly Ability[] = abilities,
): Loop {
  const fields = extraFields(endpoint);
  // A model that is named by a string would go to Vercel's gateway.
  const model = createOpenAICompatible({
    name: "endpoint",
    baseURL: endpoint.baseUrl,
    apiKey: endpoint.apiKey,
    // A stream has no usage otherwise.
    includeUsage: true,
    transformRequestBody: (body) => ({ ...body, ...fields }),
  })(endpoint.model);
  return adaptLoop(endpoint, declared, (spec) => {
    const tools: ToolSet = {};
    for (const shared of spec.tools) {
      tools[shared.name] = tool({
        description: shared.description,
        inputSchema: jsonSchema(shared.parameters),
        execute: (input, { abortSignal }) => callTool(shared, input, abortSignal),
      });
    }
    return async (run) => {
      // The constructor only keeps its settings.
      const agent = new ToolLoopAgent<never, ToolSet>({
        model,
        instructions: spec.system,
        tools,
        headers: run.headers,
        stopWhen: stepCountIs(run.maxSteps),
        ...retriesAndTimeouts(run),
        ...reporters(run.tally, retryReporter(run)),
        ...configure(run),
      });
      const call = { messages: twins.of(run.request.messages), abortSignal: run.signal };
      if (!run.request.stream) return agent.generate(call);
      for await (const part of (await agent.stream(call)).stream) reportPart(part, run.tally);
    };
  });
}

/** Its default. Its backoff cannot be set, and two retries wait nearly as long as four of ours. */
const MAX_RETRIES = 2;

/** `ToolLoopAgent` has no type for `streamRetries`, and passes it on to `streamText`. */
function retriesAndTimeouts(
  run: AdaptedRun,
): Pick<ToolLoopAgentSettings, "maxRetries" | "timeout"> & { streamRetries?: number } {
  const { maxRetries: allowed, stallMs, toolTimeoutMs: toolMs } = settingsOf(run);
  const maxRetries = Math.min(allowed, MAX_RETRIES);
  // Only the timer of a whole step covers a request that gets no response. It runs on through
  // the step's attempts and its tools.
  const stepMs = Math.min((maxRetries + 1) * stallMs + toolMs, MAX_TIMER_MS);
  const timeout = { stepMs, toolMs };
  if (!run.request.stream) return { maxRetries, timeout };
  const ofStream = { firstChunkMs: stallMs, chunkMs: stallMs };
  return { maxRetries, streamRetries: maxRetries, timeout: { ...timeout, ...ofStream } };
}
