// Where the slowdown reaches its bound, and which level to try next. Pure functions of figures.

import { TOLERANCE } from "../../core/comparison.ts";
import { MAX_CONCURRENCY } from "../../core/load.ts";
import type { Metrics } from "../../core/metrics.ts";
import { hasFailures } from "./capacity.ts";

/** One trial of a closed load. */
export interface Level {
  readonly concurrency: number;
  readonly metrics: Metrics;
}

/** Below the bound, the added time grows with about this power of the level. We have seen 3 to 11. */
const POWER = 5;
/** A trial that adds this much has from nine tenths to six fifths of the load at the bound. */
const NEAR = [0.06, 0.3] as const;
/** A level is tried a little above the expected one, since a full process shows best how far off it is. */
const AIM = 1.04;

/** The share that the load added to p95. Under a hundredth it is noise, and may be negative. */
function addedBy({ metrics }: Level): number {
  return hasFailures(metrics) ? Infinity : Math.max(0.01, Number(metrics.slowdown) - 1);
}

/** The lowest level that missed, and the highest below it that held. */
export function bracketOf<L extends Level>(tried: readonly L[]): { held?: L; missed?: L } {
  const rising = tried.toSorted((a, b) => a.concurrency - b.concurrency);
  const missed = rising.find((level) => !(addedBy(level) <= TOLERANCE));
  const held = rising.findLast(
    ({ concurrency }) => concurrency < (missed?.concurrency ?? Infinity),
  );
  return { held, missed };
}

/** The trial that shows what gave out: one near the bound, or else the one that missed. */
export function tellingOf<L extends Level>(tried: readonly L[]): L | undefined {
  const { held, missed } = bracketOf(tried);
  return tried.find(isNear) ?? missed ?? held;
}

function isNear(level: Level): boolean {
  return addedBy(level) >= NEAR[0] && addedBy(level) <= NEAR[1];
}

/** The load at the bound, by one trial. Beyond the bound, latency grows in proportion to the level. */
function fromOne(level: Level): number {
  const added = addedBy(level);
  const factor =
    added > TOLERANCE ? (1 + TOLERANCE) / (1 + added) : (TOLERANCE / added) ** (1 / POWER);
  return level.concurrency * factor;
}

/** The load at which p95 is `TOLERANCE` longer. It is undefined unless a trial was near that, or sound trials lay on both sides. */
export function crossingOf(tried: readonly Level[]): number | undefined {
  const near = tried.find(isNear);
  if (near) return fromOne(near);
  const { held, missed } = bracketOf(tried);
  if (!held || !missed || hasFailures(missed.metrics)) return undefined;
  const part = Math.log(TOLERANCE / addedBy(held)) / Math.log(addedBy(missed) / addedBy(held));
  return held.concurrency * (missed.concurrency / held.concurrency) ** part;
}

/** Gives undefined once the trials have found the crossing, or no level is left to try. */
export function nextLevel(tried: readonly Level[], start: number): number | undefined {
  if (tried.length === 0) return tidy(start * AIM);
  if (tried.some(isNear)) return undefined;
  const { held, missed } = bracketOf(tried);
  const [low, high] = [held?.concurrency ?? 0, missed?.concurrency ?? MAX_CONCURRENCY + 1];
  if (high - low <= 1) return undefined;
  const wanted = missed ? Math.max(below(missed), low * 1.1) : above(held as Level);
  return Math.min(Math.max(tidy(wanted), low + 1), high - 1);
}

function below(missed: Level): number {
  return hasFailures(missed.metrics) ? missed.concurrency / 2 : fromOne(missed) * AIM;
}

/** A process that has hardly slowed takes at least twice the load, and more if it was mostly idle. */
function above(held: Level): number {
  if (addedBy(held) > 0.02) return fromOne(held) * AIM;
  return held.concurrency * Math.min(4, Math.max(2, 1 / (held.metrics.loopBusyShare || 0.25)));
}

function tidy(level: number): number {
  return Math.min(Math.max(1, Math.round(Number(level.toPrecision(3)))), MAX_CONCURRENCY);
}
