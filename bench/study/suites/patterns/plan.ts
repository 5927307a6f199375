// How many runs of each pattern are timed, and in which order. All is fixed beforehand.

import { idPrefixFor, PATTERNS, type Pattern } from "../../../../shared/patterns/patterns.ts";
import { sum } from "../../../core/statistics.ts";
import { PROFILES, type ProfileName } from "../../../gateway/profiles.ts";
import type { LoopName } from "../../../registry.ts";
import type { Conditions } from "../../../runner/load/closed-load.ts";
import { allRuns } from "../../../runner/load/plan.ts";
import type { SuiteOptions } from "../../../runner/options.ts";

/** Each loop differs from the one before in one thing: first the graph engine, then the agents. */
export const LADDER = ["handwritten", "handwritten-stategraph", "langgraph"] as const;

/** What the script takes: all calls, and those that wait for one another. Only the plan uses these counts. */
export const SCRIPTED_CALLS: Readonly<Record<Pattern, { all: number; inSeries: number }>> = {
  "single-call": { all: 1, inSeries: 1 },
  "single-agent": { all: 3, inSeries: 3 },
  chaining: { all: 3, inSeries: 3 },
  routing: { all: 3, inSeries: 3 },
  parallel: { all: 4, inSeries: 2 },
  orchestrator: { all: 8, inSeries: 4 },
  evaluator: { all: 4, inSeries: 4 },
  "plan-execute": { all: 8, inSeries: 8 },
  "sub-agents": { all: 4, inSeries: 4 },
};

export interface PatternConditions extends Conditions {
  readonly pattern: Pattern;
  readonly profile: ProfileName | "live";
}

export interface Plan {
  readonly loops: readonly LoopName[];
  readonly rounds: number;
  /** Each pattern has this many runs on the simulator before any is timed. */
  readonly warmUpRuns: number;
  /** What each process times, in order. */
  readonly conditions: readonly PatternConditions[];
}

export function planPatterns(options: SuiteOptions): Plan {
  const { quick, concurrency = [1] } = options;
  const live = options.source.kind === "live";
  const conditions = profilesOf(options).flatMap((profile) =>
    concurrency
      .toSorted((a, b) => a - b)
      .flatMap((level) => PATTERNS.map((pattern) => conditionsOf(pattern, profile, level, quick))),
  );
  return {
    // Splitting the CPU time is not worth a live model's money.
    loops: options.loops ?? (live ? ["handwritten", "langgraph"] : LADDER),
    rounds: options.rounds ?? (live ? (quick ? 1 : 2) : quick ? 2 : 5),
    warmUpRuns: quick ? 1 : 24,
    conditions,
  };
}

/** With no delay, the cost of a graph shows. With one, so does its share of the wait. */
function profilesOf({ source, profile, quick }: SuiteOptions): PatternConditions["profile"][] {
  if (source.kind === "live") return ["live"];
  if (profile) return [profile];
  return quick ? ["instant"] : ["instant", "fast"];
}

function conditionsOf(
  pattern: Pattern,
  profile: PatternConditions["profile"],
  concurrency: number,
  quick: boolean,
): PatternConditions {
  const runs = profile === "instant" ? (quick ? 3 : 24) : profile === "fast" && !quick ? 2 : 1;
  const { medianMs } = PROFILES[profile === "live" ? "hosted" : profile];
  const staggerMs = SCRIPTED_CALLS[pattern].inSeries * medianMs;
  const size = { concurrency, runs: Math.max(runs, concurrency), staggerMs };
  const idPrefix = (usual: string): string => idPrefixFor(pattern, usual);
  return { ...size, pattern, profile, params: { pattern }, idPrefix };
}

function callsOf(one: PatternConditions): number {
  return allRuns(one) * SCRIPTED_CALLS[one.pattern].all;
}

/** The calls that reach the model. The warm-up's never do. */
export function plannedCalls({ loops, rounds, conditions }: Plan): number {
  return loops.length * rounds * sum(conditions.map(callsOf));
}

/** Guesses the time of one process. The guess stands only until such a process has been timed. */
export function guessMs({ warmUpRuns, conditions }: Plan): number {
  const cpuMsPerCall = 2;
  const warmUpCalls = warmUpRuns * sum(Object.values(SCRIPTED_CALLS).map(({ all }) => all));
  const waitMs = sum(conditions.map((one) => (one.runs / one.concurrency) * one.staggerMs));
  return 1_000 + waitMs + (warmUpCalls + sum(conditions.map(callsOf))) * cpuMsPerCall;
}
