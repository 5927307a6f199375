// The conditions that are swept, and the size of each load.
import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import type { Step } from "../../runner/progress.ts";
import { CALLS_PER_DEBATE, loopsOf } from "../debate/plan.ts";
import type { SuiteOptions } from "../suite.ts";

/** One model and one form of reply, under which every loop's capacity is sought. */
export interface Sweep {
  readonly profile: ProfileName;
  readonly stream: boolean;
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
/** Of a closed load's throughput. At all that a process can do, a queue of arrivals grows forever. */
export const OPEN_SHARE = 0.8;

/** What one process of the hand-written loop should hold, with plain replies. */
export const GOAL = { loop: "handwritten", profile: "hosted", concurrency: 1_000, maxRssMb: 500 };

export function planSweeps({ profile, stream, quick, concurrency }: SuiteOptions): Sweep[] {
  const profiles: ProfileName[] = profile ? [profile] : quick ? ["fast"] : ["fast", "hosted"];
  const forms = stream || quick ? [stream] : [false, true];
  return profiles.flatMap((profile, index) =>
    forms.map((stream) => ({
      profile,
      stream,
      shared: concurrency?.toSorted((a, b) => a - b) ?? [isSlow(profile) ? 100 : 10],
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
  const hasGoal = sweep.probes > 0 && isGoal(loop, sweep);
  return hasGoal ? [...sweep.shared, GOAL.concurrency] : sweep.shared;
}

/** The goal's level counts as one of its loop's probes, so that every loop gets as many levels. */
export function probesOf(sweep: Sweep, loop: string): number {
  return sweep.probes + sweep.shared.length - fixedLevels(sweep, loop).length;
}

export function isGoal(
  loop: string,
  { profile, stream }: Record<string, unknown> | Sweep,
): boolean {
  return loop === GOAL.loop && profile === GOAL.profile && !stream;
}

/** At no more than the level that follows, whose memory it would otherwise raise. */
export function warmUp(quick: boolean, level: number): Load {
  return {
    kind: "warm",
    concurrency: Math.min(level, 10),
    runs: quick ? 20 : 60,
    ...timing("instant"),
    rampMs: 0,
  };
}

/** Three debates. A slow model leaves the process so idle that they can run side by side. */
export function unloaded(profile: ProfileName): Load {
  const concurrency = isSlow(profile) ? 3 : 1;
  return { kind: "unloaded", concurrency, runs: 3, ...timing(profile), rampMs: 0 };
}

export function closedLoad(profile: ProfileName, concurrency: number): Load {
  // A long debate spans the whole window, so a part of the lanes sees all that happens in it.
  const wanted = Math.ceil(concurrency * (isSlow(profile) ? 0.25 : 2));
  const runs = Math.max(wanted, Math.min(MIN_RUNS, concurrency * (isSlow(profile) ? 1 : 4)));
  return { kind: "closed", concurrency, runs, ...timing(profile) };
}

/** By Little's law, a closed load finishes `concurrency` debates in every `debateMs`. */
export function openLoad(profile: ProfileName, concurrency: number, debateMs: number): Load {
  const arrivalsPerSec = Number(((OPEN_SHARE * concurrency * 1000) / debateMs).toPrecision(2));
  return { ...closedLoad(profile, concurrency), kind: "open", arrivalsPerSec };
}

export function progressSteps(options: SuiteOptions): Step[] {
  return planSweeps(options).flatMap((sweep) => {
    const stepsOf = (round: number): Step[] =>
      loopsOf(options).map((loop) => {
        const probes = round === 0 ? sweep.probes : Math.min(sweep.probes, 1);
        const loads = sweep.shared.length + probes + Number(sweep.open);
        const guessMs = 10_000 + loads * 2_000 + (1.3 + loads * 2.5) * modelMs(sweep.profile);
        return { kind: `${loop} ${sweep.profile} ${sweep.stream} ${probes}`, guessMs };
      });
    return Array.from({ length: roundsOf(options) }, (_, round) => stepsOf(round)).flat();
  });
}

function timing(profile: ProfileName): Pick<Size, "rampMs" | "timeoutMs"> {
  return { rampMs: modelMs(profile), timeoutMs: 120_000 };
}

/** The mean time that a debate waits for the model. */
function modelMs(profile: ProfileName): number {
  const { medianMs, sigma } = PROFILES[profile];
  return CALLS_PER_DEBATE * medianMs * Math.exp(sigma ** 2 / 2);
}

function isSlow(profile: ProfileName): boolean {
  return modelMs(profile) > 5_000;
}
