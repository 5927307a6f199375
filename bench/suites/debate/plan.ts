// How many debates are run, under which conditions and in which order. All is fixed beforehand.

import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { LoopName } from "../../registry.ts";
import { orderIn } from "../../runner/order.ts";
import type { Step } from "../../runner/progress.ts";
import type { SuiteOptions } from "../suite.ts";

/** What the scripted debate takes. A live one takes about as many. */
export const CALLS_PER_DEBATE = 20;

export interface Cell {
  readonly concurrency: number;
  /** The timed debates of one round. */
  readonly runs: number;
  /** About one debate, so that the lanes are spread evenly over its turns. */
  readonly staggerMs: number;
}

/** Each loop once, each in a fresh process. */
export interface Round {
  readonly profile: ProfileName | "live" | "recorded";
  readonly index: number;
  readonly of: number;
  /** In the order in which they run. */
  readonly loops: readonly LoopName[];
  /** Untimed debates on the simulator, before the cells. */
  readonly warmUp: Cell;
  /** By rising concurrency, since a process keeps the memory that it once needed. */
  readonly cells: readonly Cell[];
}

export function loopsOf({ loops }: SuiteOptions): readonly LoopName[] {
  return loops ?? ["handwritten", "langgraph"];
}

export function planRounds(options: SuiteOptions): Round[] {
  const { source, quick, profile, rounds } = options;
  const asked = options.concurrency?.toSorted((a, b) => a - b);
  // Real calls take seconds, and live ones cost money, so these start small.
  if (source.kind !== "simulated") {
    return series(options, source.kind, asked ?? [1], rounds ?? (quick ? 1 : 2));
  }
  const levels = asked ?? (quick ? [1, 10] : [1, 10, 100]);
  const slowRounds = rounds ?? 2;
  if (profile === "hosted") return series(options, profile, levels, slowRounds);
  const main = series(options, profile ?? "fast", levels, rounds ?? (quick ? 2 : 5));
  // A slow model hides most of a loop's cost, so the fast one alone would mislead.
  return profile || quick
    ? main
    : [...main, ...series(options, "hosted", levels.slice(-1), slowRounds)];
}

function series(
  options: SuiteOptions,
  profile: Round["profile"],
  levels: readonly number[],
  rounds: number,
): Round[] {
  const loops = loopsOf(options);
  const cells = levels.map((concurrency) => ({
    concurrency,
    runs: timedRuns(profile, concurrency, options.quick && !options.countsOnly),
    staggerMs: debateMs(profile),
  }));
  const concurrency = Math.min(...levels, 10);
  const warmUp = {
    concurrency,
    runs: options.countsOnly ? 1 : options.quick ? 15 : 60,
    staggerMs: 0,
  };
  return Array.from({ length: rounds }, (_, index) => {
    return { profile, index, of: rounds, loops: orderIn(index, loops), warmUp, cells };
  });
}

function timedRuns(profile: Round["profile"], concurrency: number, quick: boolean): number {
  if (profile === "live") return concurrency;
  if (quick || debateMs(profile) > 5_000) return Math.max(2, concurrency);
  return Math.max(5, 2 * concurrency);
}

/** The time that a debate spends waiting for the model. */
function debateMs(profile: Round["profile"]): number {
  const real = profile === "live" || profile === "recorded";
  return CALLS_PER_DEBATE * PROFILES[real ? "hosted" : profile].medianMs;
}

/** With the ramp-up, and with fillers that are cut off halfway on average. */
function allDebates({ concurrency, runs }: Cell): number {
  return concurrency === 1 ? runs : runs + concurrency + concurrency / 2;
}

/** The calls that reach the model. The warm-up's never do. */
export function plannedCalls(rounds: readonly Round[]): number {
  const cells = rounds.flatMap(({ loops, cells }) => loops.flatMap(() => cells));
  return cells.reduce((calls, cell) => calls + allDebates(cell) * CALLS_PER_DEBATE, 0);
}

/** One step for each warm-up and each cell. A guess stands only until such a step has been timed. */
export function progressSteps(rounds: readonly Round[]): Step[] {
  const cpuMsPerDebate = 40;
  return rounds.flatMap(({ profile, loops, warmUp, cells }) =>
    loops.flatMap((loop) => [
      { kind: `${loop} warm-up`, guessMs: 1_500 + warmUp.runs * cpuMsPerDebate },
      ...cells.map((cell) => {
        const waves = cell.runs / cell.concurrency + (cell.concurrency > 1 ? 2 : 0);
        const guessMs = Math.max(waves * debateMs(profile), allDebates(cell) * cpuMsPerDebate);
        return { kind: `${loop} ${profile} ${cell.concurrency}`, guessMs };
      }),
    ]),
  );
}
