// Who is faster, and by enough to matter. A win needs its whole interval beyond the margin.

import type { Comparison } from "../../core/comparison.ts";
import { differenceOf, MARGIN, ratioOf, STEADY_ROUNDS, TOLERANCE } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { withUnit } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { gatewayBound, type Where } from "../../core/rows.ts";
import type { Estimate } from "../../core/statistics.ts";
import { strainedPart } from "../../suites/load/capacity.ts";
import type { Lead, Stored } from "./evidence.ts";
import { HAND, isLive, langGraphIn, mainWork, rowLike, rowsIn, TUNED } from "./evidence.ts";

export const VERDICT_RULE =
  `A side wins on time only if the whole 95% interval shows a gap of over ${MARGIN}, and it is a tie if the interval rules such a gap out. ` +
  `Either verdict needs ${STEADY_ROUNDS} rounds.`;

/** The hand-written loop and a form of LangGraph, under the same conditions. */
export interface LoopComparison extends Comparison {
  readonly suite: string;
  readonly metric: MetricName;
  readonly lead: Lead;
  /** Why the ratio cannot be trusted, whatever its interval. */
  readonly doubt?: string;
}

/** Compares a time or a CPU time under each of the conditions that both loops met. */
export function comparisons(
  stored: Stored,
  suite: string,
  metric: MetricName,
  where: Where = {},
  loop: string = langGraphIn(stored, suite),
): LoopComparison[] {
  return rowsIn(stored, suite, HAND, where).flatMap((base) => {
    const other = rowLike(stored, suite, loop, base);
    if (!other) return [];
    const ratio = ratioOf({ base, other }, metric);
    const comparison = { suite, metric, base, other, ratio, lead: leadOf(ratio, TOLERANCE) };
    const doubt = doubtOf(comparison, isLive(stored, suite));
    return [doubt ? { ...comparison, lead: "open" as const, doubt } : comparison];
  });
}

/** Names the winner, given what LangGraph costs over what the hand-written loop costs. */
export function leadOf(ratio: Estimate | null, margin: number): Lead {
  const leads = {
    higher: HAND,
    lower: TUNED,
    same: "tie",
    unclear: "open",
    unproved: "open",
  } as const;
  return leads[differenceOf(ratio, margin)];
}

function doubtOf(
  { suite, metric, base, other, lead }: LoopComparison,
  live: boolean,
): string | undefined {
  if ([base, other].some(({ metrics }) => metrics.failures)) return "some runs failed";
  const rounds = Math.min(base.rounds?.length ?? 0, other.rounds?.length ?? 0);
  if (rounds < STEADY_ROUNDS)
    return `a verdict needs ${STEADY_ROUNDS} rounds, and this has ${rounds}`;
  if (metric === "cpuMsPerCall") return undefined;
  if (live) return "a live model gave the loops different work";
  // A slow instrument can hide a gap or slow the loser. It cannot make the winner look fast.
  const suspects = lead === HAND ? [other] : lead === TUNED ? [base] : [base, other];
  const bound = suspects.some((row) => isBound(suite, row));
  return bound ? "the gateway may have been the bottleneck" : undefined;
}

export function isBound(suite: string, row: Row): boolean {
  return suite === "load" ? strainedPart(row.metrics) !== undefined : gatewayBound(row);
}

/** Gives the debate suite's comparisons, and then the load suite's. */
export function latencyComparisons(
  stored: Stored,
  where: Where = {},
  loop?: string,
): LoopComparison[] {
  return [
    ...comparisons(stored, "debate", "p95Ms", where, loop),
    ...levelComparisons(stored, where, loop),
  ];
}

/** The levels of the load suite that were chosen for all loops, and not those that a search tried. */
export function levelComparisons(stored: Stored, where: Where, loop?: string): LoopComparison[] {
  const level = { ...where, load: "closed", speed: undefined, store: undefined };
  return comparisons(stored, "load", "p95Ms", level, loop).filter(
    ({ base }) => (base.rounds?.length ?? 0) > 1,
  );
}

/** Takes the figures from the overhead suite, or else from the busiest runs on the quickest model. */
export function cpuComparison(stored: Stored): LoopComparison | undefined {
  const runs = comparisons(stored, mainWork(stored).suite, "cpuMsPerCall").filter(
    ({ base, other }) => [base, other].every(({ metrics }) => metrics.cpuMsPerCall != null),
  );
  return (
    comparisons(stored, "overhead", "cpuMsPerCall", { steps: undefined })[0] ??
    runs.findLast(({ base }) => base.params.profile === runs[0]?.base.params.profile)
  );
}

export function cpuText(row: Row): string {
  return withUnit(row.metrics.cpuMsPerCall, "ms", 2);
}
