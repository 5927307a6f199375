// How many runs are timed, under which conditions and in which order. All is fixed beforehand.

import { BUNDLED_MOTIONS } from "../../../shared/debate/motions.ts";
import { PERSONAS } from "../../../shared/debate/personas.ts";
import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { MIN_CPU_CALLS } from "../../core/rows.ts";
import { sum } from "../../core/statistics.ts";
import { meanCallMs, PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { LoopName } from "../../registry.ts";
import { agentsAmong } from "../contestants/contestant.ts";
import { guessedCallMs } from "../model-source.ts";
import type { SuiteOptions } from "../options.ts";
import { ON_PAR, parityPairs } from "../parity.ts";
import type { ClosedPlan, ClosedRound, Conditions, Size } from "./closed-load.ts";

/** What the scripted debate takes. A live one takes about as many. */
export const CALLS_PER_DEBATE = 20;

/** What a plan must know of the work. */
export interface WorkSize {
  /** One run makes roughly this many calls. */
  readonly calls: number;
  /** The timed runs of a trial are a multiple of this, so that each task has the same weight. */
  readonly tasks: number;
  /** After this many runs, the requests repeat. By default, that is `tasks`. */
  readonly distinct?: number;
  /** How long one run waits for the model at the recorded pace, where that is known. */
  readonly pacedMs?: number;
  /** The mean tokens of a reply, where they are known. */
  readonly outputTokens?: number;
  /** The mean turns of a conversation. */
  readonly turns?: number;
  readonly params?: Conditions["params"];
}

/** The debates repeat once each motion has had each pair of personas. */
export function debateSize({ motions = BUNDLED_MOTIONS }: Pick<SuiteOptions, "motions">): WorkSize {
  const castings = PERSONAS.length * (PERSONAS.length - 1);
  return { calls: CALLS_PER_DEBATE, tasks: 1, distinct: motions.length * castings };
}

/** Any further requests are rehearsed by the first trial that sends them. */
const MAX_REHEARSED_CALLS = 5_000;

/** A warm-up of this many runs rehearses every request of a trial that has `runs`. */
export function rehearsalRuns({ calls, tasks, distinct = tasks }: WorkSize, runs: number): number {
  return Math.ceil(Math.min(distinct, runs, MAX_REHEARSED_CALLS / calls));
}

/** The time that the user of one run spends between its turns. */
export function pausedMsOf({ thinkMs = 0 }: SuiteOptions, { turns = 1 }: WorkSize): number {
  return thinkMs * (turns - 1);
}

type Profile = ProfileName | "live" | "recorded";

/** A third loop would raise what a live run spends, so live runs and their recordings have two. */
export function loopsOf({
  loops,
  source,
}: Pick<SuiteOptions, "loops" | "source">): readonly LoopName[] {
  return loops ?? (source.live || source.runs ? ON_PAR : [...ON_PAR, "langgraph-stock"]);
}

export function planLoad(
  options: SuiteOptions,
  work: WorkSize,
): Omit<ClosedPlan, "work" | "unit" | "figures"> {
  const loops = loopsOf(options);
  const rounds = planRounds(options, work);
  const runs = warmUpRuns(options.quick ? 40 : 400, work.calls);
  const crowd = { idPrefix: "warm", concurrency: Math.min(runs, 20), runs, staggerMs: 0 };
  const conditions = rounds.flatMap((round) => round.conditions);
  return {
    loops,
    rounds,
    primer: options.countsOnly ? undefined : [crowd],
    // The calls that reach the model. The warm-up's never do.
    plannedCalls: loops.length * sum(conditions.map(allRuns)) * work.calls,
    needsEveryTrial: true,
    pairs: parityPairs(loops, { ...options, onlyReported: options.source.kind === "live" }),
  };
}

function planRounds(options: SuiteOptions, work: WorkSize): ClosedRound[] {
  const { source, quick, profile, rounds } = options;
  // By rising concurrency, since a process keeps the memory that it once needed.
  const asked = options.concurrency?.toSorted((a, b) => a - b);
  // A command has a process for each turn under way, and a hundred of those would fill the memory.
  const isSmall = quick || agentsAmong(options.loops).some(({ kind }) => kind === "command");
  const levels = asked ?? (options.rate ? [] : isSmall ? [1, 10] : [1, 10, 100]);
  // Real calls take seconds, and live ones cost money, so these start small.
  const real = source.paceOf(options);
  if (real) {
    const few = rounds ?? (quick ? 1 : 2);
    return roundsOn(
      options,
      work,
      real,
      source.conversations ? levels : (asked ?? levels.slice(0, 1)),
      few,
    );
  }
  return roundsOn(options, work, profile ?? "fast", levels, rounds ?? (quick ? 2 : STEADY_ROUNDS));
}

function roundsOn(
  options: SuiteOptions,
  work: WorkSize,
  profile: Profile,
  levels: readonly number[],
  rounds: number,
): ClosedRound[] {
  const { quick, countsOnly, judged, rate } = options;
  const { calls, tasks, pacedMs, params } = work;
  const real = profile === "live" || profile === "recorded";
  const { live } = options.source;
  const modelMs = real
    ? (pacedMs ?? calls * (live?.isLocal ? guessedCallMs(live) : PROFILES.hosted.medianMs))
    : calls * meanCallMs(profile, work.outputTokens);
  const runMs = modelMs + pausedMsOf(options, work);
  const fewestRuns = judged ? MIN_CPU_CALLS / calls : 0;
  const under = (concurrency: number): Conditions => {
    const runs = Math.max(fewestRuns, timedRuns(profile, concurrency, quick && !countsOnly));
    // The ramp-up takes about one run, so that the lanes are spread evenly over its turns.
    const staggerMs = countsOnly ? 0 : runMs;
    return { profile, params, concurrency, runs: tasks * Math.ceil(runs / tasks), staggerMs };
  };
  // By Little's law, this many are in flight at that rate.
  const open = rate && {
    ...under(Math.max(1, Math.ceil((rate * runMs) / 1000))),
    arrivalsPerSec: rate,
  };
  const conditions = [...levels.map(under), ...(open ? [open] : [])];
  const concurrency = Math.min(...conditions.map((one) => one.concurrency), 10);
  const runs = countsOnly ? 1 : warmUpRuns(quick ? 15 : 60, calls);
  const most = countsOnly || live ? 0 : Math.max(...conditions.map(allRuns));
  return Array.from({ length: rounds }, (_, index) => {
    // The gateway keeps a rehearsal for the rounds that follow.
    const own = Math.max(runs, index === 0 ? rehearsalRuns(work, most) : 0);
    const warmUps = [{ idPrefix: "warm", concurrency, runs: own, staggerMs: 0 }];
    const title = `${profile}, round ${index + 1} of ${rounds}`;
    return {
      title,
      index,
      kind: profile,
      guessMs: guessMs(warmUps, conditions, calls),
      warmUps,
      conditions,
    };
  });
}

/** Runs that are longer than a debate warm a process up in fewer of them. */
export function warmUpRuns(debates: number, callsPerRun: number): number {
  return Math.min(debates, Math.ceil((debates * CALLS_PER_DEBATE) / callsPerRun));
}

function timedRuns(profile: Profile, concurrency: number, quick: boolean): number {
  if (profile === "live") return concurrency;
  if (quick || (profile !== "fast" && profile !== "instant")) return Math.max(2, concurrency);
  return Math.max(5, Math.min(2 * concurrency, 100), concurrency);
}

/** Counts the ramp-up too, and the fillers, which are cut off halfway on average. */
export function allRuns({ concurrency, runs }: Size): number {
  return concurrency === 1 ? runs : runs + 1.5 * concurrency;
}

/** How long one process may take. The guess stands only until such a process has been timed. */
function guessMs(warmUps: readonly Size[], conditions: readonly Size[], calls: number): number {
  const times = [...warmUps, ...conditions].map((size) => {
    const runsInSeries = size.runs / size.concurrency + (size.concurrency > 1 ? 2 : 0);
    return Math.max(runsInSeries * size.staggerMs, allRuns(size) * 2 * calls);
  });
  return 1_500 + sum(times);
}
