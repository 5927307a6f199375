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

/** Null when either part is unknown, or there is nothing to divide by. */
export function ratio(
  part: number | null | undefined,
  whole: number | null | undefined,
): number | null {
  return part == null || !whole ? null : part / whole;
}
