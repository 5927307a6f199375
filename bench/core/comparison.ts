// Figures over rounds, ratios between rows, and the one rule by which an interval meets a bound.

import { equalJson } from "../../shared/text/strings.ts";
import type { MetricName } from "./metrics.ts";
import { percent, ratioText } from "./numbers.ts";
import type { Parity, Row } from "./results.ts";
import { AT_SATURATION, isSaturated } from "./rows.ts";
import type { Estimate } from "./statistics.ts";
import { estimate, estimateMean, estimateRatio } from "./statistics.ts";

export type Verdict = "pass" | "fail" | "inconclusive";

export interface Bound {
  readonly min?: number;
  readonly max?: number;
}

/** The rows of two contestants under the same conditions. */
export interface Pair {
  readonly base: Row;
  readonly other: Row;
}

export interface Comparison extends Pair {
  /** The other's figure over the base's, round by round. Null where no round has both. */
  readonly ratio: Estimate | null;
}

/** A gap must be larger than this share to count as a win, or as a slowdown under load. */
export const TOLERANCE = 0.1;
export const MARGIN = percent(TOLERANCE);
/** With fewer rounds, a stall that strikes only some processes can mislead the interval. */
export const STEADY_ROUNDS = 5;

/** Only an interval that lies wholly on one side of the bound decides. */
export function verdictOn(
  estimate: Estimate | null,
  { min = -Infinity, max = Infinity }: Bound,
): Verdict {
  if (!estimate?.interval) return "inconclusive";
  const [low, high] = estimate.interval;
  if (low > max || high < min) return "fail";
  return low >= min && high <= max ? "pass" : "inconclusive";
}

/** A ratio is "unproved" if it has no interval, and "unclear" if its interval is too wide to tell. */
export type Difference = "higher" | "lower" | "same" | "unclear" | "unproved";

/**
 * Decides whether a ratio shows a difference. Its whole interval must lie further from 1 than
 * `margin`, so pass `TOLERANCE` to name a winner. "Same" needs the whole interval within `TOLERANCE`.
 */
export function differenceOf(ratio: Estimate | null, margin = 0): Difference {
  if (!ratio?.interval) return "unproved";
  const within = (share: number): Verdict =>
    verdictOn(ratio, { min: 1 / (1 + share), max: 1 + share });
  if (within(margin) === "fail") return ratio.value > 1 ? "higher" : "lower";
  return within(TOLERANCE) === "pass" ? "same" : "unclear";
}

/** A ratio of exact counts has no noise, so its interval has no width. */
export function exactly(value: number): Estimate {
  return { value, interval: [value, value] };
}

/** A ratio for a table's cell, which says so if it cannot be told from 1. */
export function comparisonText(ratio: Estimate | null): string {
  const isUnfound = ["same", "unclear"].includes(differenceOf(ratio));
  return `${ratioText(ratio)}${isUnfound ? ", no difference found" : ""}`;
}

/** The words that follow a ratio of latency where either process was full. */
export function saturationOf({ base, other }: Pair): string {
  return [base, other].some(isSaturated) ? ` ${AT_SATURATION}` : "";
}

/** The rows of the two loops, under each of the conditions that both met. */
export function pairsOf(rows: readonly Row[], { loops: [baseline, loop] }: Parity): Pair[] {
  return rows.flatMap((other) => {
    const base = rows.find((row) => row.loop === baseline && equalJson(row.params, other.params));
    return other.loop === loop && base ? [{ base, other }] : [];
  });
}

/** Gives null where a row is missing, or both are the same row. */
export function ratioOf({ base, other }: Partial<Pair>, metric: MetricName): Estimate | null {
  return base === other ? null : estimateRatio(perRound(other, metric), perRound(base, metric));
}

/**
 * The ratio between rows of two runs, whose rounds cannot be paired. Its interval leaves out 1 only
 * if the intervals of the two rows do not overlap. It is null where either row lacks the figure.
 */
export function unpairedRatioOf({ base, other }: Pair, metric: MetricName): Estimate | null {
  const [from, to] = [base.metrics[metric], other.metrics[metric]];
  if (from == null || to == null) return null;
  if (from === to) return exactly(1);
  const value = to / from;
  const [before = [], after = []] = [base, other].map((row) =>
    perRound(row, metric).flatMap((one) => one ?? []),
  );
  // Equal rounds say nothing about a figure that differs, such as a total over more of them.
  if (equalJson([...new Set(before)], [...new Set(after)])) return { value, interval: null };
  const estimator = [...before, ...after].every((one) => one > 0) ? estimate : estimateMean;
  const [a, b] = [estimator(before).interval, estimator(after).interval];
  if (!a || !b) return { value, interval: null };
  // A ratio needs ends that are not negative. Moving both intervals alike keeps their overlap.
  const floor = Math.min(0, a[0], b[0]);
  return { value, interval: [(b[0] - floor) / (a[1] - floor), (b[1] - floor) / (a[0] - floor)] };
}

export function perRound(
  row: Pick<Row, "rounds"> | undefined,
  metric: MetricName,
): (number | null | undefined)[] {
  return row?.rounds?.map(({ metrics }) => metrics[metric]) ?? [];
}

/** The geometric mean of the rounds. Null if none has a figure above zero. */
export function overRounds(row: Pick<Row, "rounds">, metric: MetricName): Estimate | null {
  const values = perRound(row, metric).flatMap((value) => (value && value > 0 ? value : []));
  return values.length > 0 ? estimate(values) : null;
}
