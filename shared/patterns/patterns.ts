// The contract of a graph engine. Every pattern does the same task: a briefing on a claim.
import type { Role } from "./roles.ts";

export const GRAPH_PATTERNS = [
  "chaining",
  "routing",
  "parallel",
  "orchestrator",
  "evaluator",
  "plan-execute",
  "sub-agents",
] as const;

/** The first two need no graph. They are what the others are measured against. */
export const PATTERNS = ["single-call", "single-agent", ...GRAPH_PATTERNS] as const;

export type GraphPattern = (typeof GRAPH_PATTERNS)[number];
export type Pattern = (typeof PATTERNS)[number];

/** One run of a pattern, as its nodes see it. */
export interface Task {
  /**
   * Runs the role's agent to its answer, on the claim and the prompt. Rejects when there is none.
   * A role that is asked more than once in a run needs another `turn` each time.
   */
  ask(role: Role, prompt: string, turn?: number | string): Promise<string>;
}

/** Each graph is built once, serves any number of tasks at a time, and gives the briefing. */
export type Graphs = Readonly<Record<GraphPattern, (task: Task) => Promise<string>>>;

/** The start of the ids of a pattern's runs. One process runs them all, and tells them by it. */
export function idPrefixFor(pattern: Pattern, batch: string): string {
  return `${batch}.${pattern}.`;
}

export function patternOf(id: string): Pattern {
  const pattern = PATTERNS.find((name) => name === id.split(".")[1]);
  if (!pattern) throw new Error(`the run id ${id} names no pattern.`);
  return pattern;
}
