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

/** Near the bound, the added time grows with about this power of the level. We have seen 3 to 11. */
const POWER = 5;
/** A trial that adds this much is within about 6% of the level at the bound. */
const NEAR = [0.075, 0.135] as const;
/** A level that held and one that missed are close enough if they are this far apart. */
const CLOSE = 1.35;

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

/** The trial whose slowdown was nearest to the bound. */
export function nearestOf<L extends Level>(tried: readonly L[]): L | undefined {
  const distance = (level: L): number => Math.abs(Math.log(addedBy(level) / TOLERANCE));
  return tried.toSorted((a, b) => distance(a) - distance(b))[0];
}

function isNear(level: Level | undefined): level is Level {
  return level !== undefined && addedBy(level) >= NEAR[0] && addedBy(level) <= NEAR[1];
}

function fromOne(level: Level): number {
  return level.concurrency * (TOLERANCE / addedBy(level)) ** (1 / POWER);
}

/** The load at which p95 is `TOLERANCE` longer. It is undefined unless a trial was near that, or trials lay on both sides. */
export function crossingOf(tried: readonly Level[]): number | undefined {
  const nearest = nearestOf(tried);
  if (isNear(nearest)) return fromOne(nearest);
  const { held, missed } = bracketOf(tried);
  if (!held || !missed) return undefined;
  const part = Math.log(TOLERANCE / addedBy(held)) / Math.log(addedBy(missed) / addedBy(held));
  return held.concurrency * (missed.concurrency / held.concurrency) ** part;
}

/** Gives undefined once the trials have found the crossing, or no level is left to try. */
export function nextLevel(tried: readonly Level[], start: number): number | undefined {
  if (tried.length === 0) return tidy(start);
  if (isNear(nearestOf(tried))) return undefined;
  const { held, missed } = bracketOf(tried);
  const [low, high] = [held?.concurrency ?? 0, missed?.concurrency ?? MAX_CONCURRENCY + 1];
  if (high - low <= 1 || (missed && high <= low * CLOSE)) return undefined;
  const wanted = missed ? Math.max(below(missed), low * 1.15) : above(held as Level);
  return Math.min(Math.max(tidy(wanted), low + 1), high - 1);
}

/** In a full process, latency grows in proportion to the level. */
function below(missed: Level): number {
  const { concurrency, metrics } = missed;
  if (hasFailures(metrics)) return concurrency / 2;
  return Math.min(fromOne(missed), (concurrency * (1 + TOLERANCE)) / Number(metrics.slowdown));
}

/** A process with time to spare takes at least the load that would fill that time. */
function above(held: Level): number {
  const spare = Math.min(4, 0.9 / (held.metrics.loopBusyShare || 0.3));
  return Math.max(fromOne(held), addedBy(held) < 0.03 ? held.concurrency * spare : 0);
}

function tidy(level: number): number {
  return Math.min(Math.max(1, Math.round(Number(level.toPrecision(3)))), MAX_CONCURRENCY);
}
