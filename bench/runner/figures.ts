// From what the worker timed and the gateway counted, to the figures of a row.

import type { Outcome } from "../../shared/workloads/workload.ts";
import { overRounds } from "../core/comparison.ts";
import { type Metrics, only, rounded } from "../core/metrics.ts";
import { counted } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import { hasFewCalls } from "../core/rows.ts";
import { percentile, ratio, sum } from "../core/statistics.ts";
import {
  metricsOf,
  missMetricsOf,
  sumTotals,
  type Totals,
  USAGE_METRICS,
} from "../gateway/totals.ts";
import type { Timing } from "./processes.ts";
import type { Sample } from "./worker/lanes.ts";

export type Figures = Pick<Row, "metrics" | "rounds" | "note">;

/** A row holds the geometric mean of its rounds for these, so a ratio is the quotient of two rows. */
const BY_ROUND = [
  "p50Ms",
  "p95Ms",
  "p99Ms",
  "firstTokenP50Ms",
  "firstTokenP95Ms",
  "firstTextP50Ms",
  "firstTextP95Ms",
  "turnP50Ms",
  "turnP95Ms",
  "unloadedP95Ms",
  "cpuMsPerCall",
  "ownMsPerCall",
  "cpuMsPerTurn",
  "ownMsPerTurn",
] as const;

/** Gives the figures of all rounds together, and of each apart. `own` makes a suite's metrics of the usual ones. */
export function summarise<T extends Timing>(
  timings: readonly T[],
  own: (usual: Metrics, of: readonly T[]) => Metrics = (usual) => usual,
): Figures {
  const [failure] = timings.flatMap(failuresOf);
  const pooled = usualMetrics(timings);
  const isFew = hasFewCalls(pooled);
  const metrics = (usual: Metrics, of: readonly T[]): Metrics => {
    const all = rounded(own(usual, of));
    for (const name of ["cpuMsPerCall", "allocatedBytesPerCall"] as const) {
      if (isFew && name in all) all[name] = null;
    }
    return all;
  };
  const rounds = timings.map((timing) => ({
    metrics: metrics(usualMetrics([timing]), [timing]),
    samplesMs: finished(timing).map(({ ms }) => Math.round(ms * 10) / 10),
  }));
  const all = metrics(pooled, timings);
  for (const name of BY_ROUND) {
    if (all[name]) all[name] = overRounds({ rounds }, name)?.value ?? all[name];
  }
  return {
    metrics: rounded(all),
    rounds,
    ...(failure && { note: causeOf(failure) }),
  };
}

/** A run that failed has no latency: it is counted, and is never taken for a fast success. */
export function finished({ samples }: Timing): Sample[] {
  return samples.filter(({ outcome }) => outcome.stop === "answer");
}

export function failuresOf({ samples, untimedFailures }: Timing): Outcome[] {
  const outcomes = samples.map(({ outcome }) => outcome);
  return [...outcomes.filter(({ stop }) => stop !== "answer"), ...untimedFailures];
}

export function causeOf({ stop, error }: Outcome): string {
  return error ?? `it stopped with "${stop}".`;
}

/** Why a suite with these failures has failed. `unit` names what failed, such as "debate". */
export function problemOf(failures: readonly Outcome[], unit: string): string | undefined {
  const [first] = failures;
  return first && `${counted(failures.length, unit)} failed. The first: ${causeOf(first)}`;
}

/** The same for timed trials, with a line for each contestant on which runs failed. */
export function failuresIn(
  trials: readonly { contestant: { name: string }; result: Timing }[],
  unit: string,
): string[] {
  return [...Map.groupBy(trials, ({ contestant }) => contestant.name)].flatMap(([name, own]) => {
    const failures = own.flatMap(({ result }) => failuresOf(result));
    const problem = problemOf(failures, unit);
    return problem ? `on ${name}, ${problem}` : [];
  });
}

/** What the gateway counted for the timed runs, with the misses that it found in their trials. */
export function totalsOf(timings: readonly Timing[]): Totals {
  return sumTotals(
    timings.map(({ wire, surveyed }) => {
      if (!surveyed) return wire;
      const { calls, unreadCalls, misses } = surveyed;
      return { ...wire, searchedCalls: calls, unreadCalls, losses: misses };
    }),
  );
}

function usualMetrics(timings: readonly Timing[]): Metrics {
  const total = (of: (timing: Timing) => number): number => sum(timings.map(of));
  const worst = (of: (timing: Timing) => number | null): number | null =>
    percentile(
      timings.flatMap((timing) => of(timing) ?? []),
      100,
    );
  const done = timings.flatMap(finished);
  const latencies = done.map(({ ms }) => ms);
  const firstTokens = done.flatMap(({ firstTokenMs }) => firstTokenMs);
  const firstTexts = done.flatMap(({ firstTextMs }) => firstTextMs);
  const runs = total(({ samples }) => samples.length);
  const totals = totalsOf(timings);
  const counts = metricsOf(totals, runs);
  // The window also holds parts of untimed runs, so rates are taken from the calls served in it.
  const windowCalls = total(({ gateway }) => gateway.calls);
  const windowMs = total((timing) => timing.windowMs);

  return {
    p50Ms: percentile(latencies, 50),
    p95Ms: percentile(latencies, 95),
    p99Ms: percentile(latencies, 99),
    firstTokenP50Ms: percentile(firstTokens, 50),
    firstTokenP95Ms: percentile(firstTokens, 95),
    firstTextP50Ms: percentile(firstTexts, 50),
    firstTextP95Ms: percentile(firstTexts, 95),
    debatesPerSec: ratio(windowCalls * done.length, (totals.calls * windowMs) / 1000),
    cpuMsPerCall: ratio(
      total(({ cpuMs }) => cpuMs),
      windowCalls,
    ),
    allocatedBytesPerCall: ratio(
      total(({ allocatedBytes = Number.NaN }) => allocatedBytes),
      windowCalls,
    ),
    peakRssMb: worst(({ peakRssMb }) => peakRssMb || null),
    liveHeapMb: worst(({ liveHeapMb = null }) => liveHeapMb),
    runs,
    failures: runs - done.length,
    untimedFailures: total(({ untimedFailures }) => untimedFailures.length),
    ...only(counts, [...USAGE_METRICS, "cacheReportShare"]),
    meanConcurrency: ratio(
      total((timing) => timing.meanInFlight * timing.windowMs),
      windowMs,
    ),
    loopCpuShare: ratio(
      total(({ cpuMs }) => cpuMs),
      windowMs,
    ),
    loopBusyShare: ratio(
      total((timing) => timing.busyShare * timing.windowMs),
      windowMs,
    ),
    gatewayCpuShare: ratio(
      total((timing) => timing.gateway.cpuShare * timing.windowMs),
      windowMs,
    ),
    unrehearsedShare: ratio(
      total(({ gateway }) => gateway.unrehearsedCalls),
      windowCalls,
    ),
    gatewayLateP95Ms: worst(({ gateway }) => gateway.lateP95Ms),
    ...only(counts, missMetricsOf(totals)),
  };
}
