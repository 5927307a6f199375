// From the cases in which a claim was tried, to a verdict on it.

import { verdictOn } from "../../core/comparison.ts";
import { listed } from "../../core/numbers.ts";
import type { Estimate } from "../../core/statistics.ts";

/** A quoted figure counts as reached from this share of it. */
export const NEAR = 0.8;

export interface Case {
  /** Follows "Holds only when". Empty for the one case of a claim with no conditions. */
  readonly when: string;
  /** It is undefined where the figures cannot tell. */
  readonly holds: boolean | undefined;
}

export interface Judgement {
  readonly verdict: string;
  /** Our figures, with their conditions. */
  readonly figures: readonly string[];
}

/** A case with the figures behind it. */
export interface Tried extends Case {
  readonly text: string;
}

export function judged(cases: readonly Tried[], ...notes: string[]): Judgement | undefined {
  if (cases.length === 0) return undefined;
  return { verdict: verdictOf(cases), figures: [...cases.map(({ text }) => text), ...notes] };
}

export function verdictOf(cases: readonly Case[]): string {
  const held = cases.filter(({ holds }) => holds).map(({ when }) => when);
  const refuted = cases.filter(({ holds }) => holds === false).length;
  if (held.length === 0) {
    if (refuted === 0) return "Inconclusive";
    const open = cases.filter(({ holds }) => holds === undefined).map(({ when }) => when);
    if (open.length === 0) return "Does not hold";
    return `Inconclusive when ${listed(open, "disjunction")}, and does not hold otherwise`;
  }
  // One case alone shows no more than that case.
  if (held.length === cases.length && (held.length > 1 || !held[0])) return "Holds";
  return `Holds ${refuted > 0 ? "only " : ""}when ${listed(held, "disjunction")}`;
}

/** Gives undefined unless the whole interval is on one side of `bound`. */
export function atLeast(estimate: Estimate | null, bound: number): boolean | undefined {
  return { pass: true, fail: false, inconclusive: undefined }[verdictOn(estimate, { min: bound })];
}
