import type { Metrics, Row } from "../../results/format.ts";
import { rounded, summarise } from "../../runner/metrics.ts";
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
  // With one run at a time, the window holds just the timed calls. The gateway hears of its opening
  // a moment late, and in so short a window a call that it missed would show.
  const exact = (trial: Trial): Trial => ({
    ...trial,
    gateway: { ...trial.gateway, calls: trial.wire.calls },
  });
  const summary = summarise(concurrency === 1 ? trials.map(exact) : trials);
  return {
    ...summary,
    metrics: ownMetrics(summary.metrics),
    rounds: summary.rounds?.map((round) => ({ ...round, metrics: ownMetrics(round.metrics) })),
  };
}

function ownMetrics(all: Metrics): Metrics {
  const { cpuMsPerCall: cpu, modelCalls: calls, inputTokens: input, outputTokens: output } = all;
  return rounded({
    ...Object.fromEntries(SHARED_METRICS.map((name) => [name, all[name] ?? null])),
    cpuMsPerRun: cpu == null || calls == null ? null : cpu * calls,
    totalTokens: input == null || output == null ? null : input + output,
  });
}
