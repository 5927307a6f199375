// The conditions under which capacity is sought, and the size of each load.

import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { meanCallMs, PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { LoopName } from "../../registry.ts";
import type { WorkSize } from "../../runner/load/plan.ts";
import { loopsOf, pausedMsOf, rehearsalRuns, warmUpRuns } from "../../runner/load/plan.ts";
import type { SuiteOptions } from "../../runner/options.ts";

/** A search seeks the capacity of some loops under one model and one form of reply. */
export interface Search {
  readonly loops: readonly LoopName[];
  readonly profile: ProfileName | "recorded";
  readonly stream: boolean;
  /** Whether each step is saved before the next begins. */
  readonly saves?: boolean;
  readonly work: WorkSize;
  /** The mean time that a run waits for the model, and that its user spends between turns. */
  readonly modelMs: number;
  readonly pausedMs: number;
  /** How many times as fast the model is played. The first has the rounds, and the last is 1. */
  readonly speeds: readonly number[];
  /** The levels that the user chose. With them, nothing is searched. */
  readonly levels?: readonly number[];
  /** A level that every loop is given once, so that they can be compared under one load. */
  readonly shared?: number;
  /** The rate of the open load, where the user chose one. */
  readonly rate?: number;
}

export interface Load {
  readonly kind: "warm" | "unloaded" | "closed" | "open";
  /** For an open load, this is the closed level from which its rate was taken. */
  readonly concurrency: number;
  readonly arrivalsPerSec?: number;
  readonly speed: number;
  readonly runs: number;
  readonly rampMs: number;
  readonly timeoutMs: number;
  readonly timesRamp?: boolean;
}

const HEADLINE: LoopName[] = ["handwritten", "langgraph-default", "langgraph-stock", "langgraph"];
/** These stand for the two sides where not every loop is measured. */
const SIDES: LoopName[] = ["handwritten", "langgraph-stock"];
export const SHARED_LEVEL = 100;

const SPEEDS = [9, 3, 1];
/** On a faster model, the loop's own time is no longer a small part of a call. */
const MIN_PROBE_CALL_MS = 150;
/** With fewer runs, p95 is simply the slowest debate. */
const MIN_RUNS = 20;
/** A run that takes longer than this spans a whole window. */
const LONG_MS = 4_000;
/** An open load offers this share of a closed load's throughput. At the whole of it, the queue would grow forever. */
export const OPEN_SHARE = 0.8;

/** Whether the run is that of the report's headline, which no flag has narrowed. */
export function isHeadline({
  loops,
  profile,
  concurrency,
  quick,
  source,
  workload,
}: SuiteOptions): boolean {
  return !(loops ?? profile ?? concurrency ?? workload) && !quick && source.kind === "simulated";
}

export function planSearches(options: SuiteOptions, work: WorkSize, hasDatabase = false): Search[] {
  const { quick, concurrency, stream, rate, source } = options;
  function search(profile: Search["profile"], changes: Partial<Search> = {}): Search {
    const modelMs = modelMsOf(profile, work);
    const isProbed = (speed: number): boolean =>
      speed === 1 || (!concurrency && modelMs / work.calls / speed >= MIN_PROBE_CALL_MS);
    const levels = concurrency?.toSorted((a, b) => a - b);
    const sizes = { work, modelMs, pausedMs: pausedMsOf(options, work), levels, rate };
    const usual = { loops: loopsOf(options), profile, stream, speeds: SPEEDS.filter(isProbed) };
    return { ...usual, ...sizes, ...changes };
  }
  if (source.paceOf(options)) return [search("recorded")];
  if (!isHeadline(options)) {
    const usual: ProfileName[] = quick ? ["fast"] : concurrency ? ["fast", "hosted"] : ["chat"];
    return (options.profile ? [options.profile] : usual).map((profile) => search(profile));
  }
  return [
    search("chat", { loops: HEADLINE, stream: true, shared: SHARED_LEVEL }),
    ...(hasDatabase ? [search("chat", { loops: SIDES, stream: true, saves: true })] : []),
    ...(options.plain ? [search("chat", { loops: SIDES, stream: false })] : []),
  ];
}

export function roundsOf({ rounds, quick }: SuiteOptions): number {
  return rounds ?? (quick ? 1 : STEADY_ROUNDS);
}

/** A warm-up also rehearses the replies. It stays at or below the level that follows, whose peak memory it would otherwise raise. */
export function warmUp({ work, levels, saves }: Search, quick: boolean): Load {
  // Saved debates send what the search before them has rehearsed.
  const runs =
    quick || saves
      ? warmUpRuns(20, work.calls)
      : Math.max(warmUpRuns(60, work.calls), rehearsalRuns(work, Infinity));
  const concurrency = Math.min(levels?.[0] ?? 10, runs, 10);
  return { kind: "warm", concurrency, runs, speed: 1, ...timing(0) };
}

/** One run at a time, for a few seconds. Each task has its turn, if there is time for that. */
export function unloaded({ modelMs, work, speeds: [speed = 1] }: Search): Load {
  const fitting = Math.max(1, Math.floor((6_000 * speed) / modelMs));
  const runs = Math.min(Math.max(work.tasks, 3), 10, fitting);
  return { kind: "unloaded", concurrency: 1, runs, speed, ...timing(modelMs / speed), rampMs: 0 };
}

export function closedLoad(search: Search, concurrency: number, speed = 1): Load {
  const runMs = (search.modelMs + search.pausedMs) / speed;
  const isLong = runMs > LONG_MS;
  // A part of the lanes sees all that happens in the window of a long run.
  const wanted = Math.ceil(concurrency * (isLong ? 0.25 : 2));
  const runs = Math.max(wanted, Math.min(MIN_RUNS, concurrency * (isLong ? 1 : 4)));
  const load = { kind: "closed", concurrency, runs, speed, ...timing(runMs) } as const;
  // The last debates to start then have the whole load for all but a fortieth of their time.
  return isLong && !search.work.params ? { ...load, rampMs: runMs / 10, timesRamp: true } : load;
}

/** By Little's law, a closed load finishes `concurrency` runs in every `runMs`. */
export function openLoad(search: Search, concurrency: number, runMs: number): Load {
  const throughput = (concurrency * 1000) / (runMs + search.pausedMs);
  const arrivalsPerSec = search.rate ?? Number((OPEN_SHARE * throughput).toPrecision(2));
  const whole = timing(search.modelMs + search.pausedMs);
  return { ...closedLoad(search, concurrency), ...whole, kind: "open", arrivalsPerSec };
}

/** A conversation can be several times as long as the mean one. */
function timing(runMs: number): Pick<Load, "rampMs" | "timeoutMs"> {
  return { rampMs: runMs, timeoutMs: Math.max(120_000, Math.ceil(10 * runMs)) };
}

function modelMsOf(profile: Search["profile"], { calls, pacedMs, outputTokens }: WorkSize): number {
  if (profile === "recorded") return pacedMs ?? calls * PROFILES.hosted.medianMs;
  return calls * meanCallMs(profile, outputTokens);
}
