import type { Lead } from "../answer/evidence.ts";
import { findingsOf, type Rule } from "../answer/findings.ts";

/** The flags of `advise`. */
export interface Question {
  /** Runs at once in one process. */
  readonly concurrency: number;
  readonly latencyMs: number;
  readonly calls: number;
  readonly stream: boolean;
  readonly restart: boolean;
  readonly approval: boolean;
  readonly handoff: boolean;
  readonly machines: boolean;
}

/** A single call that was cut off is simply made again. */
export function savesState({ calls, restart, approval, machines }: Question): boolean {
  return approval || (calls > 1 && (restart || machines));
}

export interface Reason {
  readonly suite: string;
  readonly topic: string;
  readonly lead: Lead;
  readonly text: string;
  /** `documented` is for a feature that no suite measures. */
  readonly basis: "measured" | "estimate" | "documented";
}

/** What one factor, such as the load or a need, adds to the advice. */
export interface Factor {
  /** These are the reasons that may decide the question. */
  readonly reasons: readonly Reason[];
  /** Figures worth knowing, which decide nothing. */
  readonly costs?: readonly Reason[];
  /** These say where the question lies outside what was measured. */
  readonly outside: readonly string[];
  /** What can be said where the results lack one of the two sides, such as for a user's own agent. */
  readonly alone?: { readonly because: string; readonly settled: boolean };
}

/** Gives a reason for each rule that the results can judge. */
export function measured(...rules: readonly Rule[]): Reason[] {
  return findingsOf(...rules).map(({ suite, topic, lead, text }) => ({
    suite,
    topic,
    lead,
    text,
    basis: "measured",
  }));
}
