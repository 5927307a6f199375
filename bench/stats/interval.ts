import { mean, sum } from "./summary.ts";

export interface Estimate {
  readonly value: number;
  /** The 95% interval. Null with one round, which shows nothing of the noise. */
  readonly interval: readonly [low: number, high: number] | null;
}

/** The mean of one figure per round, with Student's t interval. */
export function estimateMean(rounds: readonly number[]): Estimate {
  const value = mean(rounds);
  if (rounds.length < 2) return { value, interval: null };
  const variance = sum(rounds.map((figure) => (figure - value) ** 2)) / (rounds.length - 1);
  const margin = tCritical(rounds.length - 1) * Math.sqrt(variance / rounds.length);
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

/** The t for which P(|T| < t) = 0.95, by bisection on the angle atan(t / sqrt(df)). */
export function tCritical(df: number): number {
  let [low, high] = [0, Math.PI / 2];
  for (let step = 0; step < 50; step++) {
    const angle = (low + high) / 2;
    if (centralProbability(angle, df) < 0.95) low = angle;
    else high = angle;
  }
  return Math.sqrt(df) * Math.tan(low);
}

/** The finite series of Student's distribution for whole degrees of freedom. */
function centralProbability(angle: number, df: number): number {
  const odd = df % 2 === 1;
  let series = 0;
  let term = odd ? Math.cos(angle) : 1;
  for (let power = odd ? 1 : 0; power <= df - 2; power += 2) {
    series += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + Math.sin(angle) * series) : Math.sin(angle) * series;
}
