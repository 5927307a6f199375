import jStat from "jstat";
import type { Usage } from "../../shared/agent/usage.ts";

/**
 * The nearest-rank percentile: the smallest sample with at least p% of the samples at or below it.
 * It is always a value that was measured. Null when there are no samples.
 */
export function percentile(samples: readonly number[], p: number): number | null {
  const rank = Math.max(1, Math.ceil((p * samples.length) / 100));
  return Float64Array.from(samples).sort()[rank - 1] ?? null;
}

/** With fewer samples, the percentile is simply the largest of them. */
export function samplesNeededFor(p: number): number {
  return Math.ceil(100 / (100 - p));
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** Gives null when either part is unknown, or there is nothing to divide by. */
export function ratio(
  part: number | null | undefined,
  whole: number | null | undefined,
): number | null {
  return part == null || !whole ? null : part / whole;
}

/** The counts of one call, or the sums of calls that each reported both. */
export type CacheReport = Pick<Usage, "input" | "cacheRead">;

/** Cached tokens over input tokens, in the calls that report both. Null when none does. */
export function hitRate(reports: readonly CacheReport[]): number | null {
  const both = reports.filter(({ input, cacheRead }) => input !== null && cacheRead !== null);
  const total = (count: keyof CacheReport): number => sum(both.map((one) => one[count] ?? 0));
  return ratio(total("cacheRead"), total("input"));
}

export interface Estimate {
  readonly value: number;
  /** The 95% interval. Null with one round, which shows nothing of the noise. */
  readonly interval: readonly [low: number, high: number] | null;
}

/** The mean of one figure per round, with Student's t interval. Those of so many `looks` at growing data all hold together. */
export function estimateMean(rounds: readonly number[], looks = 1): Estimate {
  const value = mean(rounds);
  if (rounds.length < 2) return { value, interval: null };
  const variance = sum(rounds.map((figure) => (figure - value) ** 2)) / (rounds.length - 1);
  const margin = tCritical(rounds.length - 1, looks) * Math.sqrt(variance / rounds.length);
  return { value, interval: [value - margin, value + margin] };
}

/**
 * The geometric mean of one positive figure per round, with Student's t interval on the logarithms.
 * The round is the unit: runs within one process share its heap, its compiled code and its luck.
 */
export function estimate(rounds: readonly number[]): Estimate {
  const { value, interval } = estimateMean(rounds.map(Math.log));
  return {
    value: Math.exp(value),
    interval: interval && [Math.exp(interval[0]), Math.exp(interval[1])],
  };
}

/** Pairs the rounds, so that a slow spell of the machine cancels. Null when no round has both. */
export function estimateRatio(
  numerators: readonly (number | null | undefined)[],
  denominators: readonly (number | null | undefined)[],
): Estimate | null {
  const ratios = numerators.flatMap((numerator, round) => {
    const denominator = denominators[round];
    return numerator && denominator ? [numerator / denominator] : [];
  });
  return ratios.length > 0 ? estimate(ratios) : null;
}

/** The t for which P(|T| < t) = 0.95, where the other 0.05 is shared among the looks. */
export function tCritical(degreesOfFreedom: number, looks = 1): number {
  return jStat.studentt.inv(1 - 0.025 / looks, degreesOfFreedom);
}

const Z_95 = 1.959964;

/**
 * A share of independent trials, with Wilson's score interval, which keeps a width at 0% and 100%.
 * Null without trials.
 */
export function proportion(count: number, trials: number): Estimate | null {
  if (trials === 0) return null;
  const square = Z_95 ** 2;
  const centre = (count + square / 2) / (trials + square);
  const margin =
    (Z_95 * Math.sqrt((count * (trials - count)) / trials + square / 4)) / (trials + square);
  return {
    value: count / trials,
    interval: [count === 0 ? 0 : centre - margin, count === trials ? 1 : centre + margin],
  };
}

/** The difference of two independent proportions, with Newcombe's interval (1998, method 10). */
export function differenceOf(a: Estimate | null, b: Estimate | null): Estimate | null {
  if (!a?.interval || !b?.interval) return null;
  const value = a.value - b.value;
  const below = Math.hypot(a.value - a.interval[0], b.interval[1] - b.value);
  const above = Math.hypot(a.interval[1] - a.value, b.value - b.interval[0]);
  return { value, interval: [value - below, value + above] };
}
