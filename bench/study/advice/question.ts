import type { Finding } from "../answer/evidence.ts";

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

export interface Reason extends Finding {
  /** `documented` is for a feature that no suite measures. */
  readonly basis: "measured" | "estimate" | "documented";
}

/** What one matter, such as the load or a need, adds to the advice. */
export interface Weighed {
  /** These are the reasons that may decide the question. */
  readonly reasons: readonly Reason[];
  /** Figures worth knowing, which decide nothing. */
  readonly costs?: readonly Reason[];
  /** These say where the question lies outside what was measured. */
  readonly outside: readonly string[];
  /** What can be said where the results lack one of the two sides, such as for a user's own agent. */
  readonly alone?: { readonly because: string; readonly settled: boolean };
}

export function measured(findings: readonly Finding[]): Reason[] {
  return findings.map((finding) => ({ ...finding, basis: "measured" }));
}
