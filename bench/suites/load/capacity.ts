// Which levels held, what ended them, and which level to try next. Pure functions of figures.
import { overRounds, TOLERANCE, type Verdict, verdictOn } from "../../core/comparison.ts";
import type { Metrics } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { SATURATED_SHARE } from "../../core/rows.ts";
import { type Estimate, estimate } from "../../core/statistics.ts";
import { MAX_CONCURRENCY } from "../../runner/options.ts";

export interface Level extends Pick<Row, "metrics" | "rounds"> {
  readonly concurrency: number;
}

export interface Bracket {
  /** The highest level that held, below any that missed. */
  readonly held: Level | undefined;
  /** The lowest level that missed. */
  readonly missed: Level | undefined;
}

/** A process that is this busy makes its callers queue. */
export const BUSY_INSTRUMENT_SHARE = 0.7;
const SLOWEST = 1 + TOLERANCE;
/** The search starts at this share of the predicted level, and moves by `STEP`. */
const START = 0.8;
const STEP = 1.6;
/** Two levels that are closer than this bracket the answer. It allows for rounding. */
const WIDEST = STEP * 1.1;
/** A level that the rounds left open is followed by one that is this much further out. */
const WIDER = 1.4;

export function levelsIn(rows: readonly Row[]): Level[] {
  return rows.map((row) => ({ ...row, concurrency: Number(row.params.concurrency) }));
}

/** A level holds or misses only if the whole interval of its slowdown says so, or if runs failed. */
export function verdictOnLevel(level: Omit<Level, "concurrency">): Verdict {
  if (hasFailures(level.metrics)) return "fail";
  return verdictOn(overRounds(level, "slowdown"), { max: SLOWEST });
}

/** One round has no interval, so the search goes by the bare figure. No result rests on this. */
export function guessOnLevel({ metrics }: Level): Verdict {
  return !hasFailures(metrics) && (metrics.slowdown ?? Infinity) <= SLOWEST ? "pass" : "fail";
}

export function hasFailures({ failures, untimedFailures }: Metrics): boolean {
  return Boolean(failures || untimedFailures);
}

/** The part of the instrument that may have caused a miss. None, if the service itself was full. */
export function strainedPart(metrics: Metrics): "gateway" | "generator" | undefined {
  // A service that waits for a core looks busy too, so it must also have had the CPU.
  const usedShare = Math.min(metrics.loopBusyShare ?? 0, metrics.loopCpuShare ?? 0);
  if (usedShare >= SATURATED_SHARE) return undefined;
  const allowanceMs = (metrics.unloadedP95Ms ?? Number.POSITIVE_INFINITY) * TOLERANCE;
  const strained = (cpuShare?: number | null, lateMs?: number | null): boolean =>
    (cpuShare ?? 0) >= BUSY_INSTRUMENT_SHARE || (lateMs ?? 0) > allowanceMs;
  const gatewayLateMs = (metrics.gatewayLateP95Ms ?? 0) * (metrics.modelCalls ?? 0);
  if (strained(metrics.gatewayCpuShare, gatewayLateMs)) return "gateway";
  return strained(metrics.generatorCpuShare, metrics.generatorLateP95Ms) ? "generator" : undefined;
}

export function capacityOf(
  levels: readonly Level[],
  judge: (level: Level) => Verdict = verdictOnLevel,
): Bracket {
  const all = rising(levels);
  const missed = all.find((level) => judge(level) === "fail");
  const below = all.filter(({ concurrency }) => concurrency < (missed?.concurrency ?? Infinity));
  return { held: below.findLast((level) => judge(level) === "pass"), missed };
}

/** The first round's next level, or undefined once two levels bracket the answer. */
export function nextLevel(levels: readonly Level[], predicted: number): number | undefined {
  const { held, missed } = capacityOf(levels, guessOnLevel);
  const [low, high] = [held?.concurrency ?? 0, missed?.concurrency ?? Infinity];
  if (high <= low * WIDEST) return undefined;
  const start = predicted * START;
  const isNews = start > low * WIDER && start < high / WIDER;
  // In a full process latency grows with the level, so a large miss tells how far down to go.
  const down = high / Math.max(STEP, (missed?.metrics.slowdown ?? 0) / START / SLOWEST);
  const level = tidy(isNews ? start : missed ? Math.max(down, low * WIDER) : low * STEP);
  return level > low && level < high ? level : undefined;
}

/** The levels that would close a bracket which all rounds together have left open or wide. */
export function widerLevels(levels: readonly Level[]): number[] {
  const repeated = rising(levels).filter(({ rounds = [] }) => rounds.length > 1);
  const { held, missed } = capacityOf(repeated);
  const low = held?.concurrency ?? 0;
  const above = repeated.find(({ concurrency }) => concurrency > low)?.concurrency ?? 0;
  const top = repeated.at(-1);
  return [
    ...(above > low * WIDEST ? [tidy(above / WIDER)] : []),
    ...(top && !missed && !strainedPart(top.metrics) ? [tidy(top.concurrency * WIDER)] : []),
  ].filter((level) => !repeated.some(({ concurrency }) => concurrency === level));
}

/**
 * The load at which the slowdown reaches its bound, from each round's levels on both sides of it.
 * It is null if a round never reached the bound, or if the instrument may have caused the miss.
 */
export function measuredBreakEven(levels: readonly Level[]): Estimate | null {
  const count = Math.max(0, ...levels.map(({ rounds = [] }) => rounds.length));
  const repeated = rising(levels).filter(({ rounds = [] }) => rounds.length === count);
  const { missed } = capacityOf(repeated, guessOnLevel);
  if (!missed || count === 0 || hasFailures(missed.metrics) || strainedPart(missed.metrics)) {
    return null;
  }
  const crossings = Array.from({ length: count }, (_, round) =>
    crossing(
      repeated.map(({ concurrency, rounds }) => ({
        concurrency,
        metrics: rounds?.[round]?.metrics ?? {},
      })),
    ),
  );
  return crossings.every(Number.isFinite) ? estimate(crossings) : null;
}

/** Added time grows by a steady factor between two near levels, and in proportion in a full process. */
function crossing(levels: readonly Level[]): number {
  const { held, missed } = capacityOf(levels, guessOnLevel);
  if (!missed) return Number.NaN;
  const [low, high] = [held?.concurrency ?? 0, missed.concurrency];
  if (!held || high > low * WIDEST * WIDER) {
    return Math.max(low, (high * SLOWEST) / Number(missed.metrics.slowdown));
  }
  // An added time of under a hundredth is noise, and may be negative.
  const added = ({ metrics }: Level): number =>
    Math.log(Math.max(0.01, Number(metrics.slowdown) - 1));
  const part = (Math.log(TOLERANCE) - added(held)) / (added(missed) - added(held));
  return low * (high / low) ** part;
}

function rising(levels: readonly Level[]): Level[] {
  return levels.toSorted((a, b) => a.concurrency - b.concurrency);
}

function tidy(level: number): number {
  return Math.min(Math.max(1, Math.round(Number(level.toPrecision(2)))), MAX_CONCURRENCY);
}
