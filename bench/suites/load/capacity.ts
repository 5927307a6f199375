// Which levels held, what ended them, and which level to try next. Pure functions of metrics.
import { TOLERANCE } from "../../core/comparison.ts";
import type { Metrics } from "../../core/metrics.ts";
import { ratio } from "../../core/statistics.ts";
import { MAX_CONCURRENCY } from "../../runner/options.ts";

export interface Level {
  readonly concurrency: number;
  readonly metrics: Metrics;
}

export interface Bracket<L extends Level> {
  /** The highest level that held, below any that did not. */
  readonly held: L | undefined;
  /** The lowest level that did not hold. */
  readonly missed: L | undefined;
}

/** A process that is this busy makes its callers queue. */
export const BUSY_INSTRUMENT_SHARE = 0.7;
export const FULL_SERVICE_SHARE = 0.9;
/** Levels that are closer than this differ by less than one round can tell. */
const RESOLUTION = 1.15;

export function holds({ slowdown, failures, untimedFailures }: Metrics): boolean {
  return slowdown != null && slowdown <= 1 + TOLERANCE && !failures && !untimedFailures;
}

/** The part of the instrument that may have caused a miss. None, if the service itself was full. */
export function strainedPart(metrics: Metrics): "gateway" | "generator" | undefined {
  // A service that waits for a core looks busy too, so it must also have had the CPU.
  const usedShare = Math.min(metrics.loopBusyShare ?? 0, metrics.loopCpuShare ?? 0);
  if (usedShare >= FULL_SERVICE_SHARE) return undefined;
  const allowanceMs = (metrics.unloadedP95Ms ?? Number.POSITIVE_INFINITY) * TOLERANCE;
  const strained = (cpuShare?: number | null, lateMs?: number | null): boolean =>
    (cpuShare ?? 0) >= BUSY_INSTRUMENT_SHARE || (lateMs ?? 0) > allowanceMs;
  const gatewayLateMs = (metrics.gatewayLateP95Ms ?? 0) * (metrics.modelCalls ?? 0);
  if (strained(metrics.gatewayCpuShare, gatewayLateMs)) return "gateway";
  return strained(metrics.generatorCpuShare, metrics.generatorLateP95Ms) ? "generator" : undefined;
}

export function capacityOf<L extends Level>(levels: readonly L[]): Bracket<L> {
  const rising = levels.toSorted((a, b) => a.concurrency - b.concurrency);
  const firstMiss = rising.findIndex(({ metrics }) => !holds(metrics));
  if (firstMiss < 0) return { held: rising.at(-1), missed: undefined };
  return { held: rising[firstMiss - 1], missed: rising[firstMiss] };
}

/** Gives undefined when another level would tell no more. */
export function nextLevel(levels: readonly Level[]): number | undefined {
  const { held, missed } = capacityOf(levels);
  const low = held?.concurrency ?? 0;
  const high = missed?.concurrency ?? MAX_CONCURRENCY + 1;
  if (missed && high <= low * RESOLUTION) return undefined;
  const aim = missed ? aimBelow(missed, low) : held && aimAbove(held);
  const level = Math.min(Math.round(Number((aim ?? 0).toPrecision(2))), MAX_CONCURRENCY);
  return level > low && level < high ? level : undefined;
}

/** Gives the level at which the busier of the service and the gateway would be full. */
function aimAbove({ concurrency, metrics }: Level): number {
  const share = Math.max(metrics.loopBusyShare ?? 0, metrics.gatewayCpuShare ?? 0);
  return concurrency * clamp(ratio(1, share) ?? 2, 1.3, 8);
}

/** In a full process latency grows with the level, so the level divided by the slowdown is where it filled. */
function aimBelow({ concurrency: high, metrics }: Level, low: number): number {
  const filled = high / (metrics.slowdown ?? 2);
  if (low === 0) return Math.max(1, filled * 0.6);
  const between = (part: number): number => low * (high / low) ** part;
  return clamp(filled * 0.9, between(0.3), between(0.7));
}

function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}
