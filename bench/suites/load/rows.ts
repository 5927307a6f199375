// From the trials of one load to its row.

import type { Metrics } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { estimateRatio, mean, percentile, ratio, sum } from "../../core/statistics.ts";
import type { WireTotals } from "../../gateway/ledger.ts";
import { failuresOf, finished, summarise } from "../../runner/metrics.ts";
import type { ServedTrial } from "./trial.ts";

export interface JudgedTrial extends ServedTrial {
  /** What the loop adds to each call's model time when it has nothing else to do. */
  readonly idleMsPerCall: number;
}

/** The median of the time that runs took beyond their model's delays, for each of their calls. */
export function overheadMsPerCall(trial: ServedTrial): number | null {
  const overheads = finished(trial).map(({ id, ms }) => {
    const { plannedMs, calls } = trial.byRun.get(id) as WireTotals;
    return (ms - plannedMs) / Math.max(1, calls);
  });
  return percentile(overheads, 50);
}

export function figuresOf(
  trials: readonly JudgedTrial[],
): Pick<Row, "metrics" | "rounds" | "note"> {
  const { metrics, rounds, ...rest } = summarise(trials);
  return {
    ...rest,
    metrics: withLoadMetrics(metrics, trials),
    rounds: rounds?.map((round, index) => ({
      ...round,
      metrics: withLoadMetrics(round.metrics, trials.slice(index, index + 1)),
    })),
  };
}

function withLoadMetrics(metrics: Metrics, trials: readonly JudgedTrial[]): Metrics {
  const slowdown = estimateRatio(
    trials.map((trial) =>
      percentile(
        finished(trial).map(({ ms }) => ms),
        95,
      ),
    ),
    trials.map((trial) => percentile(unloadedTimes(trial), 95)),
  );
  const added = {
    unloadedP95Ms: percentile(trials.flatMap(unloadedTimes), 95),
    slowdown: slowdown?.value ?? null,
    unmatchedCalls: ratio(sum(trials.map(({ wire }) => wire.unmatchedCalls)), metrics.runs),
    timeouts: trials.flatMap(failuresOf).filter(({ stop }) => stop === "timeout").length,
    loopBusyShare: mean(trials.map(({ busyShare }) => busyShare)),
    generatorCpuShare: mean(trials.map(({ generatorCpuShare }) => generatorCpuShare)),
    generatorLateP95Ms: percentile(
      trials.flatMap(({ generatorLateP95Ms }) => generatorLateP95Ms ?? []),
      100,
    ),
  };
  return Object.fromEntries(
    Object.entries({ ...metrics, ...added })
      .filter(([name]) => !name.startsWith("first")) // First tokens are not timed here.
      .map(([name, value]) => [name, value && Number(value.toFixed(4))]),
  );
}

/** Of the very runs that were timed, so that the luck of their delays cancels. */
function unloadedTimes(trial: JudgedTrial): number[] {
  return finished(trial).map(({ id }) => {
    const { plannedMs, calls } = trial.byRun.get(id) as WireTotals;
    return plannedMs + calls * trial.idleMsPerCall;
  });
}
