import type { MetricName, Metrics } from "../../core/metrics.ts";
import { only, rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { summariseShort } from "../../runner/metrics.ts";
import type { Trial } from "../../runner/processes.ts";

const SHARED_METRICS: readonly MetricName[] = [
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
    ...only(all, SHARED_METRICS),
    cpuMsPerRun: cpu == null || calls == null ? null : cpu * calls,
    totalTokens: input == null || output == null ? null : input + output,
  });
}
