// From what the worker timed and the gateway counted, to the figures of a row.

import { addUsage, NO_USAGE } from "../../shared/agent/usage.ts";
import type { Outcome } from "../../shared/workloads/workload.ts";
import { Failure } from "../core/failure.ts";
import type { Metrics } from "../core/metrics.ts";
import { rounded } from "../core/metrics.ts";
import { counted } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import { percentile, ratio, sum } from "../core/statistics.ts";
import type { Sample } from "./load.ts";
import type { Trial } from "./processes.ts";

/** The figures of all rounds together, and of each round apart. */
export function summarise(trials: readonly Trial[]): Pick<Row, "metrics" | "rounds" | "note"> {
  const [failure] = trials.flatMap(failuresOf);
  return {
    metrics: metricsOf(trials),
    rounds: trials.map((trial) => ({
      metrics: metricsOf([trial]),
      samplesMs: finished(trial).map(({ ms }) => Math.round(ms * 10) / 10),
    })),
    ...(failure && { note: causeOf(failure) }),
  };
}

/** The same for runs of a few calls, with the metrics that `own` makes of the usual ones. */
export function summariseShort(
  trials: readonly Trial[],
  concurrency: number,
  own: (usual: Metrics, of: readonly Trial[]) => Metrics,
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
    metrics: own(summary.metrics, trials),
    rounds: summary.rounds?.map((round, index) => ({
      ...round,
      metrics: own(round.metrics, trials.slice(index, index + 1)),
    })),
  };
}

/** A run that failed has no latency: it is counted, and is never taken for a fast success. */
export function finished({ samples }: Trial): Sample[] {
  return samples.filter(({ outcome }) => outcome.stop === "answer");
}

export function failuresOf({ samples, untimedFailures }: Trial): Outcome[] {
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

/** The same for timed trials, which may have been `stopped` early. Throws if no run finished. */
export function problemOfTrials(
  trials: readonly Trial[],
  unit: string,
  stopped: string | undefined,
): string | undefined {
  const problem = stopped ?? problemOf(trials.flatMap(failuresOf), unit);
  if (trials.flatMap(finished).length === 0) throw new Failure(`${problem} Nothing was stored.`);
  return problem;
}

function metricsOf(trials: readonly Trial[]): Metrics {
  const total = (of: (trial: Trial) => number): number => sum(trials.map(of));
  const worst = (of: (trial: Trial) => number | null): number | null =>
    percentile(
      trials.flatMap((trial) => of(trial) ?? []),
      100,
    );
  const done = trials.flatMap(finished);
  const latencies = done.map(({ ms }) => ms);
  const firstTokens = done.flatMap(({ firstTokenMs }) => firstTokenMs);
  const firstTexts = done.flatMap(({ firstTextMs }) => firstTextMs);
  const runs = total(({ samples }) => samples.length);
  const calls = total(({ wire }) => wire.calls);
  const usage = trials.map(({ wire }) => wire.usage).reduce(addUsage, NO_USAGE);
  // The window also holds parts of untimed runs, so rates are taken from the calls served in it.
  const windowCalls = total(({ gateway }) => gateway.calls);
  const windowMs = total((trial) => trial.windowMs);

  return rounded({
    p50Ms: percentile(latencies, 50),
    p95Ms: percentile(latencies, 95),
    p99Ms: percentile(latencies, 99),
    firstTokenP50Ms: percentile(firstTokens, 50),
    firstTokenP95Ms: percentile(firstTokens, 95),
    firstTextP50Ms: percentile(firstTexts, 50),
    firstTextP95Ms: percentile(firstTexts, 95),
    debatesPerSec: ratio(windowCalls * done.length, (calls * windowMs) / 1000),
    cpuMsPerCall: ratio(
      total(({ cpuMs }) => cpuMs),
      windowCalls,
    ),
    peakRssMb: worst(({ peakRssMb }) => peakRssMb),
    runs,
    failures: runs - done.length,
    untimedFailures: total(({ untimedFailures }) => untimedFailures.length),
    modelCalls: ratio(calls, runs),
    inputTokens: ratio(usage.input, runs),
    outputTokens: ratio(usage.output, runs),
    cacheReadTokens: ratio(usage.cacheRead, runs),
    cacheWriteTokens: ratio(usage.cacheWrite, runs),
    cacheHitRate: ratio(
      usage.cacheRead,
      total(({ wire }) => wire.cacheReports.input),
    ),
    cacheReportShare: ratio(
      total(({ wire }) => wire.cacheReports.calls),
      calls,
    ),
    meanConcurrency: ratio(
      total((trial) => trial.meanInFlight * trial.windowMs),
      windowMs,
    ),
    loopCpuShare: ratio(
      total(({ cpuMs }) => cpuMs),
      windowMs,
    ),
    gatewayCpuShare: ratio(
      total((trial) => trial.gateway.cpuShare * trial.windowMs),
      windowMs,
    ),
    gatewayLateP95Ms: worst(({ gateway }) => gateway.lateP95Ms),
  });
}
