// From the CPU time of a call to the load at which users begin to wait longer. docs/method.md derives it.

import { overRounds, STEADY_ROUNDS, TOLERANCE } from "../../core/comparison.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { Estimate } from "../../core/statistics.ts";
import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";

/** A prediction should be within this share of the measured load. */
export const PREDICTION_ERROR = 0.2;

/**
 * How many conversations share one thread before each takes `TOLERANCE` longer than it does alone.
 * The times are means for one call: the loop's CPU, the wait for the model, and the user's pauses.
 */
export function breakEven(cpuMs: number, modelMs: number, pausedMs = 0): number {
  const allowedMs = cpuMs + TOLERANCE * (modelMs + cpuMs);
  const othersAhead = allowedMs / cpuMs - 1;
  const shareInLoop = allowedMs / (allowedMs + modelMs + pausedMs);
  return 1 + othersAhead / shareInLoop;
}

/** The break-even point by a row's CPU per call. Its interval is that of the CPU time alone. */
export function predictedFrom(cost: Row, modelMs: number, pausedMs = 0): Estimate {
  const at = (cpuMs: number): number => breakEven(cpuMs, modelMs, pausedMs);
  const interval = overRounds(cost, "cpuMsPerCall")?.interval;
  return {
    value: at(Number(cost.metrics.cpuMsPerCall)),
    interval: interval ? [at(interval[1]), at(interval[0])] : null,
  };
}

/**
 * Of one loop's rows in one form of reply, the one whose CPU per call predicts best. A call is
 * cheaper in a busy process, and a stream costs more where its chunks come apart, as on a slow model.
 */
export function costRow(rows: readonly Row[]): Row | undefined {
  const pace = ({ params }: Row): number =>
    params.stream ? (PROFILES[params.profile as ProfileName]?.medianMs ?? 0) : 0;
  const busy = ({ params, metrics }: Row): number =>
    params.load === "saturated" ? 2 : (metrics.loopBusyShare ?? metrics.loopCpuShare ?? 0);
  const most = Math.max(...rows.map(({ rounds = [] }) => Math.min(rounds.length, STEADY_ROUNDS)));
  return rows
    .filter(({ metrics, rounds = [] }) => metrics.cpuMsPerCall && rounds.length >= most)
    .filter(({ metrics }) => !metrics.failures)
    .toSorted((a, b) => pace(b) - pace(a) || busy(b) - busy(a))[0];
}

/** A prediction has two significant digits at best. */
export function roughly(count: number | undefined): string {
  return figure(count && Number(count.toPrecision(2)));
}
