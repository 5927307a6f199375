import type { Metrics, Row } from "../../core/results.ts";
import { rounded, summariseShort } from "../../runner/metrics.ts";
import type { Trial } from "../../runner/processes.ts";

const SHARED_METRICS = [
  "p50Ms",
  "p95Ms",
  "p99Ms",
  "cpuMsPerCall",
  "runs",
  "failures",
  "untimedFailures",
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "meanConcurrency",
  "gatewayCpuShare",
  "gatewayLateP95Ms",
];

export const METRICS = [...SHARED_METRICS, "cpuMsPerRun", "totalTokens"];

/** The trials are the rounds of one pattern on one loop. */
export function figuresOf(
  trials: readonly Trial[],
  concurrency: number,
): Pick<Row, "metrics" | "rounds" | "note"> {
  return summariseShort(trials, concurrency, ownMetrics);
}

function ownMetrics(all: Metrics): Metrics {
  const { cpuMsPerCall: cpu, modelCalls: calls, inputTokens: input, outputTokens: output } = all;
  return rounded({
    ...Object.fromEntries(SHARED_METRICS.map((name) => [name, all[name] ?? null])),
    cpuMsPerRun: cpu == null || calls == null ? null : cpu * calls,
    totalTokens: input == null || output == null ? null : input + output,
  });
}
