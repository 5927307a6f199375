// Figures over rounds, ratios between rows, and the one rule by which an interval meets a bound.

import { equalJson } from "../../shared/text/strings.ts";
import type { MetricName } from "./metrics.ts";
import { percent, ratioText } from "./numbers.ts";
import type { Parity, Row } from "./results.ts";
import { AT_SATURATION, isSaturated } from "./rows.ts";
import type { Estimate } from "./statistics.ts";
import { estimate, estimateRatio } from "./statistics.ts";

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

export function worstOf(verdicts: readonly Verdict[]): Verdict {
  return (["fail", "inconclusive"] as const).find((one) => verdicts.includes(one)) ?? "pass";
}

/** Says where a ratio stands against 1, given that gaps within `tolerance` do not count. */
export function standingOf(
  ratio: Estimate | null,
  tolerance: number,
): "higher" | "lower" | "tie" | "open" {
  const verdict = verdictOn(ratio, { min: 1 / (1 + tolerance), max: 1 + tolerance });
  if (verdict === "fail") return Number(ratio?.value) > 1 ? "higher" : "lower";
  return verdict === "pass" ? "tie" : "open";
}

export function spansOne(ratio: Estimate | null): boolean {
  return Boolean(ratio?.interval) && verdictOn(ratio, { min: 1, max: 1 }) !== "fail";
}

/** A ratio as text, which says so if it cannot be told from 1. */
export function comparisonText(ratio: Estimate | null): string {
  return `${ratioText(ratio)}${spansOne(ratio) ? ", no difference found" : ""}`;
}

/** The words that follow a ratio of latency where either process was full. */
export function saturationOf({ base, other }: Pair): string {
  return [base, other].some(isSaturated) ? ` ${AT_SATURATION}` : "";
}

/** The verdict on one of this project's own targets, in the report's words. */
export function targetText(estimates: readonly (Estimate | null)[], bound: Bound): string {
  if (estimates.some((one) => !one?.interval)) return "too few rounds";
  const verdict = worstOf(estimates.map((one) => verdictOn(one, bound)));
  return { pass: "met", fail: "missed", inconclusive: "inconclusive" }[verdict];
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
