// From the timings of one load to its row.

import type { Metrics } from "../../core/metrics.ts";
import { estimateRatio, mean, percentile, ratio, sum } from "../../core/statistics.ts";
import { metricsOf, type Totals } from "../../gateway/totals.ts";
import { type Figures, failuresOf, finished, summarise, totalsOf } from "../../runner/figures.ts";
import type { ServedTiming } from "../../runner/load/service/index.ts";

export interface JudgedTiming extends ServedTiming {
  /** What the loop adds to each call's model time when it has nothing else to do. */
  readonly idleMsPerCall: number;
}

/** The median of the time that runs took beyond their model's delays, for each of their calls. */
export function overheadMsPerCall(timing: ServedTiming): number | null {
  const overheads = finished(timing).map(({ id, ms }) => {
    const { plannedMs, calls } = timing.byRun.get(id) as Totals;
    return (ms - plannedMs) / Math.max(1, calls);
  });
  return percentile(overheads, 50);
}

export function figuresOf(timings: readonly JudgedTiming[]): Figures {
  return summarise(timings, withLoadMetrics);
}

function withLoadMetrics(metrics: Metrics, timings: readonly JudgedTiming[]): Metrics {
  const slowdown = estimateRatio(
    timings.map((timing) =>
      percentile(
        finished(timing).map(({ ms }) => ms),
        95,
      ),
    ),
    timings.map((timing) => percentile(unloadedTimes(timing), 95)),
  );
  const totals = totalsOf(timings);
  const samples = timings.flatMap((timing) => timing.samples);
  const added = {
    unloadedP95Ms: percentile(timings.flatMap(unloadedTimes), 95),
    slowdown: slowdown?.value ?? null,
    ownMsPerCall: percentile(
      timings.flatMap((timing) => overheadMsPerCall(timing) ?? []),
      50,
    ),
    unmatchedCalls: metricsOf(totals, samples.length).unmatchedCalls,
    timeouts: timings.flatMap(failuresOf).filter(({ stop }) => stop === "timeout").length,
    modelMsPerCall: ratio(totals.plannedMs, totals.calls),
    pausedMsPerCall: ratio(sum(samples.map(({ outcome }) => outcome.pausedMs ?? 0)), totals.calls),
    generatorCpuShare: mean(timings.map(({ generatorCpuShare }) => generatorCpuShare)),
    generatorLateP95Ms: percentile(
      timings.flatMap(({ generatorLateP95Ms }) => generatorLateP95Ms ?? []),
      100,
    ),
  };
  return Object.fromEntries(
    Object.entries({ ...metrics, ...added }).filter(([name]) => !name.startsWith("first")), // First tokens are not timed here.
  );
}

/** Gives the unloaded times of the very runs that were timed, so that the luck of their delays cancels. */
function unloadedTimes(timing: JudgedTiming): number[] {
  return finished(timing).map(({ id }) => {
    const { plannedMs, calls } = timing.byRun.get(id) as Totals;
    return plannedMs + calls * timing.idleMsPerCall;
  });
}
