import type { Estimate } from "./interval.ts";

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
