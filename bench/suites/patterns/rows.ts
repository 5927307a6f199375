import type { MetricName, Metrics } from "../../core/metrics.ts";
import { only } from "../../core/metrics.ts";
import type { Figures } from "../../runner/figures.ts";
import { summarise } from "../../runner/figures.ts";
import type { Timing } from "../../runner/processes.ts";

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

export function figuresOf(timings: readonly Timing[]): Figures {
  return summarise(timings, ownMetrics);
}

function ownMetrics(all: Metrics): Metrics {
  const { cpuMsPerCall: cpu, modelCalls: calls, inputTokens: input, outputTokens: output } = all;
  return {
    ...only(all, SHARED_METRICS),
    cpuMsPerRun: cpu == null || calls == null ? null : cpu * calls,
    totalTokens: input == null || output == null ? null : input + output,
  };
}
