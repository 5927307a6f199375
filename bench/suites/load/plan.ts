// The conditions that are swept, and the size of each load.
import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { keepsPace } from "../../runner/options.ts";
import type { Step } from "../../runner/progress.ts";
import { CALLS_PER_DEBATE, loopsOf, type Work, warmUpRuns } from "../debate/plan.ts";

/** One model and one form of reply, under which every loop's capacity is sought. */
export interface Sweep {
  readonly profile: ProfileName | "recorded";
  readonly stream: boolean;
  readonly work: Work;
  /** The mean time that a run waits for the model. */
  readonly modelMs: number;
  /** Levels that every loop is given, from the lowest up. */
  readonly shared: readonly number[];
  /** How many further levels are chosen from what was measured. */
  readonly probes: number;
  /** Whether an open load follows. */
  readonly open: boolean;
}

interface Size {
  /** Of an open load, the closed level from which its rate was taken. */
  readonly concurrency: number;
  readonly runs: number;
  readonly rampMs: number;
  readonly timeoutMs: number;
}

export type Load =
  | (Size & { readonly kind: "warm" | "unloaded" | "closed" })
  | (Size & { readonly kind: "open"; readonly arrivalsPerSec: number });

/** With fewer, p95 is simply the slowest debate. */
const MIN_RUNS = 20;
/** A run that waits longer than this for its model leaves the process mostly idle. */
const SLOW_MS = 5_000;
/** Of a closed load's throughput. At all that a process can do, a queue of arrivals grows forever. */
export const OPEN_SHARE = 0.8;

/** What one process of the hand-written loop should hold, with plain replies. */
export const GOAL = { loop: "handwritten", profile: "hosted", concurrency: 1_000, maxRssMb: 500 };

export const DEBATES: Work = { calls: CALLS_PER_DEBATE, tasks: 1 };

export function planSweeps(options: SuiteOptions, work = DEBATES): Sweep[] {
  const { source, profile, stream, quick, concurrency } = options;
  const simulated: ProfileName[] = profile ? [profile] : quick ? ["fast"] : ["fast", "hosted"];
  const profiles = keepsPace(options) ? (["recorded"] as const) : simulated;
  // A recording of runs has only the form in which it was made.
  const oneForm =
    stream || quick || (source.kind === "recorded" && source.recording.holds === "runs");
  return profiles.flatMap((profile, index) =>
    (oneForm ? [stream] : [false, true]).map((stream) => ({
      profile,
      stream,
      work,
      modelMs: modelMsOf(profile, work),
      shared: concurrency?.toSorted((a, b) => a - b) ?? [
        modelMsOf(profile, work) > SLOW_MS ? 100 : 10,
      ],
      probes: concurrency ? 0 : quick ? 1 : 3,
      open: index === 0,
    })),
  );
}

export function roundsOf({ rounds, quick }: SuiteOptions): number {
  return rounds ?? (quick ? 1 : 3);
}

/** Levels that this loop is given, whatever was measured. */
export function fixedLevels(sweep: Sweep, loop: string): readonly number[] {
  const hasGoal = sweep.probes > 0 && isGoal(loop, { ...sweep, ...sweep.work.params });
  return hasGoal ? [...sweep.shared, GOAL.concurrency] : sweep.shared;
}

/** The goal's level counts as one of its loop's probes, so that every loop gets as many levels. */
export function probesOf(sweep: Sweep, loop: string): number {
  return sweep.probes + sweep.shared.length - fixedLevels(sweep, loop).length;
}

export function isGoal(
  loop: string,
  { profile, stream, workload }: Record<string, unknown>,
): boolean {
  return loop === GOAL.loop && profile === GOAL.profile && !stream && !workload;
}

/** At no more than the level that follows, whose memory it would otherwise raise. */
export function warmUp({ calls }: Work, debates: number, level: number): Load {
  const runs = warmUpRuns(debates, calls);
  return { kind: "warm", concurrency: Math.min(level, runs, 10), runs, ...timing(0) };
}

/** Three runs, or up to ten where they differ. On a slow model they can run side by side. */
export function unloaded({ modelMs, work }: Sweep): Load {
  const runs = Math.min(Math.max(work.tasks, 3), 10);
  const concurrency = modelMs > SLOW_MS ? runs : 1;
  return { kind: "unloaded", concurrency, runs, ...timing(modelMs), rampMs: 0 };
}

export function closedLoad({ modelMs }: Sweep, concurrency: number): Load {
  const isSlow = modelMs > SLOW_MS;
  // A long run spans the whole window, so a part of the lanes sees all that happens in it.
  const wanted = Math.ceil(concurrency * (isSlow ? 0.25 : 2));
  const runs = Math.max(wanted, Math.min(MIN_RUNS, concurrency * (isSlow ? 1 : 4)));
  return { kind: "closed", concurrency, runs, ...timing(modelMs) };
}

/** By Little's law, a closed load finishes `concurrency` runs in every `runMs`. */
export function openLoad(sweep: Sweep, concurrency: number, runMs: number): Load {
  const arrivalsPerSec = Number(((OPEN_SHARE * concurrency * 1000) / runMs).toPrecision(2));
  return { ...closedLoad(sweep, concurrency), kind: "open", arrivalsPerSec };
}

export function progressSteps(options: SuiteOptions, work: Work): Step[] {
  return planSweeps(options, work).flatMap((sweep) => {
    const stepsOf = (round: number): Step[] =>
      loopsOf(options).map((loop) => {
        const probes = round === 0 ? sweep.probes : Math.min(sweep.probes, 1);
        const loads = sweep.shared.length + probes + Number(sweep.open);
        const guessMs = 10_000 + loads * 2_000 + (1.3 + loads * 2.5) * sweep.modelMs;
        return { kind: `${loop} ${sweep.profile} ${sweep.stream} ${probes}`, guessMs };
      });
    return Array.from({ length: roundsOf(options) }, (_, round) => stepsOf(round)).flat();
  });
}

/** A conversation can be several times as long as the mean one. */
function timing(modelMs: number): Pick<Size, "rampMs" | "timeoutMs"> {
  return { rampMs: modelMs, timeoutMs: Math.max(120_000, Math.ceil(10 * modelMs)) };
}

function modelMsOf(profile: Sweep["profile"], { calls, pacedMs }: Work): number {
  if (profile === "recorded") return pacedMs ?? calls * PROFILES.hosted.medianMs;
  const { medianMs, sigma } = PROFILES[profile];
  return calls * medianMs * Math.exp(sigma ** 2 / 2);
}
