// The conditions under which capacity is sought, and the size of each load.

import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { meanCallMs, PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import { kindOf } from "../../registry.ts";
import type { WorkSize } from "../../runner/load/plan.ts";
import { CALLS_PER_DEBATE, loopsOf, pausedMsOf, warmUpRuns } from "../../runner/load/plan.ts";
import type { SuiteOptions } from "../../runner/options.ts";

/** A search seeks every loop's capacity under one model and one form of reply. */
export interface Search {
  readonly profile: ProfileName | "recorded";
  readonly stream: boolean;
  readonly work: WorkSize;
  /** The mean time that a run waits for the model. */
  readonly modelMs: number;
  /** The mean time that its user spends between turns. */
  readonly pausedMs: number;
  /** The rate of the open load, where the user chose one. */
  readonly rate?: number;
  /** Levels that every loop is given, from the lowest up. */
  readonly shared: readonly number[];
  /** How many further levels are chosen from what was measured. */
  readonly probes: number;
  /** Whether an open load follows. */
  readonly open: boolean;
  /** Whether the search tries only the hand-written loop, and only at its level in `GOALS`. */
  readonly onlyGoal?: boolean;
}

interface Size {
  /** For an open load, this is the closed level from which its rate was taken. */
  readonly concurrency: number;
  readonly runs: number;
  readonly rampMs: number;
  readonly timeoutMs: number;
  readonly timesRamp?: boolean;
}

export type Load =
  | (Size & { readonly kind: "warm" | "saturated" | "unloaded" | "closed" })
  | (Size & { readonly kind: "open"; readonly arrivalsPerSec: number });

/** With fewer runs, p95 is simply the slowest debate. */
const MIN_RUNS = 20;
/** A run that waits longer than this for its model leaves the process mostly idle. */
export const SLOW_MS = 5_000;
/** A debate that waits longer than this gets a short ramp-up, or a level would take two minutes. */
const LONG_MS = 30_000;
/** An open load offers this share of a closed load's throughput. At the whole of it, the queue would grow forever. */
export const OPEN_SHARE = 0.8;

export const GOAL_LOOP = "handwritten";

/** The hand-written loop is also tried with this many plain debates at once, on each of these models. */
const GOALS: Partial<Record<string, number>> = { hosted: 1_000, chat: 2_500 };

export const DEBATES: WorkSize = { calls: CALLS_PER_DEBATE, tasks: 1 };

export function planSearches(options: SuiteOptions, work = DEBATES): Search[] {
  const { profile, quick, concurrency } = options;
  const search = (profile: Search["profile"], stream: boolean, open: boolean): Search => ({
    profile,
    stream,
    work,
    modelMs: modelMsOf(profile, work),
    pausedMs: pausedMsOf(options, work),
    rate: options.rate,
    shared: concurrency?.toSorted((a, b) => a - b) ?? [
      modelMsOf(profile, work) > SLOW_MS ? 100 : 10,
    ],
    probes: concurrency ? 0 : quick ? 2 : 4,
    open,
  });
  const forms = formsOf(options);
  if (options.source.paceOf(options))
    return forms.map((stream) => search("recorded", stream, true));
  if (profile || quick || concurrency) {
    const profiles: ProfileName[] = profile ? [profile] : quick ? ["fast"] : ["fast", "hosted"];
    return profiles.flatMap((one, at) => forms.map((stream) => search(one, stream, at === 0)));
  }
  // A level on `chat` takes a minute, so the prediction is checked on the two quicker models.
  const [first = false, last = first] = forms;
  const checked = [search("fast", first, true), { ...search("hosted", first, false), shared: [] }];
  if (work.params) return checked;
  const goal = { ...search("chat", false, false), probes: 0, shared: [], onlyGoal: true };
  const hasGoal = !first && loopsOf(options).includes(GOAL_LOOP);
  return [...checked, { ...search("chat", last, false), probes: 0 }, ...(hasGoal ? [goal] : [])];
}

/** Gives true for streamed replies and false for plain ones. */
export function formsOf({ source, stream, quick, loops }: SuiteOptions): boolean[] {
  // A recording of runs has only the form in which it was made.
  // An agent chooses its own form, so a second search would repeat the first.
  return stream || quick || source.runs || loops?.some((loop) => kindOf(loop) === "agent")
    ? [stream]
    : [false, true];
}

export function roundsOf({ rounds, quick }: SuiteOptions): number {
  return rounds ?? (quick ? 1 : STEADY_ROUNDS);
}

/** Levels that this loop is given, whatever was measured. */
export function fixedLevels(search: Search, loop: string): readonly number[] {
  const goal = goalOf(loop, { ...search, ...search.work.params });
  const isTried = goal && (search.probes > 0 || search.onlyGoal);
  return isTried ? [...search.shared, goal] : search.shared;
}

function goalOf(
  loop: string,
  { profile, stream, workload }: Record<string, unknown>,
): number | undefined {
  return loop === GOAL_LOOP && !stream && !workload ? GOALS[String(profile)] : undefined;
}

/** The warm-up stays at or below the level that follows, whose peak memory it would otherwise raise. */
export function warmUp({ calls }: WorkSize, debates: number, level: number): Load {
  const runs = warmUpRuns(debates, calls);
  return { kind: "warm", concurrency: Math.min(level, runs, 10), runs, ...timing(0) };
}

/** The model answers at once, which keeps the process full. The cheapest loop needs more runs to fill a window. */
export function saturated({ calls }: WorkSize, loop: string, quick: boolean): Load {
  const runs = warmUpRuns((quick ? 20 : 40) * (loop === GOAL_LOOP ? 10 : 1), calls);
  return { kind: "saturated", concurrency: Math.min(runs, 10), runs, ...timing(0) };
}

/** The unloaded trial has three runs, or up to ten if the tasks differ. On a slow model they run side by side. */
export function unloaded({ modelMs, work }: Search): Load {
  const runs = Math.min(Math.max(work.tasks, 3), 10);
  const concurrency = modelMs > SLOW_MS ? runs : 1;
  return { kind: "unloaded", concurrency, runs, ...timing(modelMs), rampMs: 0 };
}

export function closedLoad({ modelMs, pausedMs, work }: Search, concurrency: number): Load {
  const isSlow = modelMs + pausedMs > SLOW_MS;
  // A long run spans the whole window, so a part of the lanes sees all that happens in it.
  const wanted = Math.ceil(concurrency * (isSlow ? 0.25 : 2));
  const runs = Math.max(wanted, Math.min(MIN_RUNS, concurrency * (isSlow ? 1 : 4)));
  const load = { kind: "closed", concurrency, runs, ...timing(modelMs + pausedMs) } as const;
  // The last lanes to start then have the whole load for all but a twentieth of their run.
  const isLong = !work.params && modelMs > LONG_MS;
  return isLong ? { ...load, rampMs: modelMs / 5, timesRamp: true } : load;
}

/** By Little's law, a closed load finishes `concurrency` runs in every `runMs`. */
export function openLoad(search: Search, concurrency: number, runMs: number): Load {
  const throughput = (concurrency * 1000) / (runMs + search.pausedMs);
  const arrivalsPerSec = search.rate ?? Number((OPEN_SHARE * throughput).toPrecision(2));
  const whole = timing(search.modelMs + search.pausedMs);
  return { ...closedLoad(search, concurrency), ...whole, kind: "open", arrivalsPerSec };
}

/** How long one loop may take in a round, until such a round has been timed. */
export function guessMs(
  { probes, shared, open, modelMs, onlyGoal }: Search,
  round: number,
): number {
  const fixed = onlyGoal ? 1 : shared.length;
  const loads = fixed + Math.min(probes, round === 0 ? 3 : 2) + Number(open);
  const unloadedRuns = round === 0 || modelMs <= SLOW_MS ? 1.3 : 0;
  return (
    10_000 + loads * 2_000 + (unloadedRuns + loads * (modelMs > LONG_MS ? 1.5 : 2.5)) * modelMs
  );
}

/** A conversation can be several times as long as the mean one. */
function timing(modelMs: number): Pick<Size, "rampMs" | "timeoutMs"> {
  return { rampMs: modelMs, timeoutMs: Math.max(120_000, Math.ceil(10 * modelMs)) };
}

function modelMsOf(profile: Search["profile"], { calls, pacedMs, outputTokens }: WorkSize): number {
  if (profile === "recorded") return pacedMs ?? calls * PROFILES.hosted.medianMs;
  return calls * meanCallMs(profile, outputTokens);
}
