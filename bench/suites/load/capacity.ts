// What stored rows say of each loop's capacity, and of what ended it.
import { overRounds, TOLERANCE, type Verdict, verdictOn } from "../../core/comparison.ts";
import { declareMetrics, type Metrics, timing } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { SATURATED_SHARE, where } from "../../core/rows.ts";
import { profileOf } from "../tables.ts";

export const CAPACITY_METRICS = declareMetrics({
  /** The runs at once at which p95 is `TOLERANCE` longer. It is null where only a bound was found. */
  capacity: timing("runs", 0, "higher"),
  capacityLow: timing("runs", 0, "higher"),
  capacityHigh: timing("runs", 0, "higher"),
  /** The level that the probes on a faster model pointed to. */
  probedCapacity: timing("runs", 0, "neither"),
  coresPer1000: timing("items", 1),
});

declare module "../../core/metrics.ts" {
  interface DeclaredMetrics {
    load: typeof CAPACITY_METRICS;
  }
}

/** What is known of one loop under one model. The limit lies between `low` and `high`. */
export interface Capacity extends Row {
  /** It is undefined where the trials gave only bounds. */
  readonly value: number | undefined;
  readonly low: number;
  readonly high: number;
  /** The time of a model call. */
  readonly callMs: number;
}

/** A process that is this busy makes its callers queue. */
export const BUSY_INSTRUMENT_SHARE = 0.7;

/** Levels that the user chose give bounds: the highest that held, and the lowest at which the service gave out. */
export function capacitiesIn(rows: readonly Row[]): Capacity[] {
  const searched = where(rows, { load: "capacity" });
  if (searched.length > 0) {
    return searched.map((row) => {
      const { capacity, capacityLow: low, capacityHigh: high } = row.metrics;
      // A level that the instrument may have spoiled is no limit of the loop's.
      const bounds = { low: low ?? 0, high: (!strainedPart(row.metrics) && high) || Infinity };
      return { ...row, value: capacity ?? undefined, ...bounds, callMs: callMsOf(row) };
    });
  }
  return seriesOf(where(rows, { load: "closed" })).map((series) => {
    const missed = series.find((row) => verdictOnLevel(row) === "fail");
    const below = missed ? series.slice(0, series.indexOf(missed)) : series;
    const held = below.findLast((row) => verdictOnLevel(row) === "pass");
    const row = missed ?? (series.at(-1) as Row);
    const high = missed && !strainedPart(missed.metrics) ? missed.params.concurrency : Infinity;
    const bounds = { low: Number(held?.params.concurrency ?? 0), high: Number(high) };
    return { ...row, value: undefined, ...bounds, callMs: callMsOf(row) };
  });
}

/** Gives the rows of each loop under the same conditions, by rising level. */
export function seriesOf(rows: readonly Row[]): Row[][] {
  const key = ({ loop, params: { profile, speed, stream, store } }: Row): string =>
    [profile, speed, stream, store, loop].join();
  return [...Map.groupBy(rows, key).values()].map((series) =>
    series.toSorted((a, b) => Number(a.params.concurrency) - Number(b.params.concurrency)),
  );
}

/** The profiles were sized on the debate. Other work has replies, and so delays, of its own. */
function callMsOf({ params, metrics }: Row): number {
  const profile = params.workload ? undefined : profileOf(params.profile);
  return profile ? profile.medianMs / Number(params.speed ?? 1) : Number(metrics.modelMsPerCall);
}

/** A capacity has two significant digits at best. */
export function roughly(count: number): string {
  return figure(Number(count.toPrecision(2)));
}

/** Such as "330 (300 to 360)", or "at least 450" for a bound. */
export function capacityText({
  value,
  low,
  high,
}: Pick<Capacity, "value" | "low" | "high">): string {
  const ends = low > 0 && high < Infinity && `${roughly(low)} to ${roughly(high)}`;
  if (value) return roughly(value) + (ends ? ` (${ends})` : "");
  if (ends) return ends;
  return low > 0
    ? `at least ${roughly(low)}`
    : high < Infinity
      ? `under ${roughly(high)}`
      : "unknown";
}

/** A level holds or misses only if the whole interval of its slowdown says so, or if runs failed. */
export function verdictOnLevel(level: Pick<Row, "metrics" | "rounds">): Verdict {
  if (hasFailures(level.metrics)) return "fail";
  return verdictOn(overRounds(level, "slowdown"), { max: 1 + TOLERANCE });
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
