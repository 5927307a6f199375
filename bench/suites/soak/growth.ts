import { sum } from "../../core/statistics.ts";

export interface Checkpoint {
  /** How many have ended. */
  readonly debates: number;
  readonly heapBytes: number;
}

export interface Growth {
  readonly bytesPerDebate: number;
  /** The fitted line's rise from the first checkpoint after the warm-up to the last. */
  readonly bytes: number;
}

/** The share of the debates in which code is compiled and bounded caches fill. */
export const WARM_UP_SHARE = 0.25;
/** A flat heap grows by no more than this after the warm-up. Late compilation needs some room. */
export const MAX_GROWTH_BYTES = 2e6;

/** By least squares over the checkpoints after the warm-up. Null when there are too few. */
export function growthOf(checkpoints: readonly Checkpoint[]): Growth | null {
  const last = checkpoints.at(-1)?.debates ?? 0;
  const warm = checkpoints.filter(({ debates }) => debates >= last * WARM_UP_SHARE);
  const [first] = warm;
  if (!first || warm.length < 3) return null;
  const middle = sum(warm.map(({ debates }) => debates)) / warm.length;
  const bytesPerDebate =
    sum(warm.map(({ debates, heapBytes }) => (debates - middle) * heapBytes)) /
    sum(warm.map(({ debates }) => (debates - middle) ** 2));
  return { bytesPerDebate, bytes: bytesPerDebate * (last - first.debates) };
}
