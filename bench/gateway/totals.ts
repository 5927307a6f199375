// What was counted of some model calls, and the one place where counts become metrics.

import { addUsage, NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import type { MetricName, Metrics } from "../core/metrics.ts";
import { ratio, sum } from "../core/statistics.ts";
import { CAUSE_NAMES, type Cause, SUMMARY } from "./diagnosis/causes.ts";

/** The cache misses that have one cause. */
export interface Loss {
  readonly cause: Cause;
  readonly count: number;
  readonly lostTokens: number;
  readonly lostCost?: number | null;
}

export interface Totals {
  /** Every request to a model, retries included. */
  readonly calls: number;
  /** The calls that were answered with no token counts. With any, `usage` and `cost` are only a part. */
  readonly callsWithoutUsage: number;
  /** The calls that had no place in the recording. */
  readonly unmatchedCalls: number;
  /** The calls that got a closing reply. They were never made when it was recorded, so they have no tokens here. */
  readonly closingCalls: number;
  readonly usage: Usage;
  /** It is NaN if a call had no price. */
  readonly cost: number | null;
  /** The calls that reported both input and cached tokens, even as zero, and the sums of those. */
  readonly cacheReports: Readonly<Record<"calls" | "input" | "cacheRead", number>>;
  /** The time that the replies and the outside responses were planned to take, which no loop could have avoided. */
  readonly plannedMs: number;
  /** The time spent waiting for replies. Calls that are known to be of one run count once where they overlap. */
  readonly servedMs: number;
  /** The calls in which `losses` were looked for. In a timed trial, they include the untimed ones. */
  readonly searchedCalls: number;
  /** The searched calls that the gateway could not read. */
  readonly unreadCalls: number;
  readonly losses: readonly Loss[];
}

export const NO_TOTALS: Totals = {
  calls: 0,
  callsWithoutUsage: 0,
  unmatchedCalls: 0,
  closingCalls: 0,
  usage: NO_USAGE,
  cost: null,
  cacheReports: { calls: 0, input: 0, cacheRead: 0 },
  plannedMs: 0,
  servedMs: 0,
  searchedCalls: 0,
  unreadCalls: 0,
  losses: [],
};

/** The metrics that every suite with a model stores. */
export const USAGE_METRICS: readonly MetricName[] = [
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "cacheHitRate",
  "cost",
];

export function totalsOfCall(usage: Usage): Totals {
  const { input, cacheRead } = usage;
  const cacheReports =
    input === null || cacheRead === null ? NO_TOTALS.cacheReports : { calls: 1, input, cacheRead };
  return { ...NO_TOTALS, calls: 1, usage, cacheReports };
}

/** Adds a share of `b` to `a`. A figure stays null only while neither has reported it. */
export function addTotals(a: Totals, b: Totals, share = 1): Totals {
  const part = (count: number | null): number | null => count && count * share;
  const plus = (of: (totals: Totals) => number): number => of(a) + of(b) * share;
  return {
    calls: plus(({ calls }) => calls),
    callsWithoutUsage: plus(({ callsWithoutUsage }) => callsWithoutUsage),
    unmatchedCalls: plus(({ unmatchedCalls }) => unmatchedCalls),
    closingCalls: plus(({ closingCalls }) => closingCalls),
    usage: addUsage(a.usage, {
      input: part(b.usage.input),
      output: part(b.usage.output),
      cacheRead: part(b.usage.cacheRead),
      cacheWrite: part(b.usage.cacheWrite),
    }),
    cost: a.cost === null && b.cost === null ? null : plus(({ cost }) => cost ?? 0),
    cacheReports: {
      calls: plus(({ cacheReports }) => cacheReports.calls),
      input: plus(({ cacheReports }) => cacheReports.input),
      cacheRead: plus(({ cacheReports }) => cacheReports.cacheRead),
    },
    plannedMs: plus(({ plannedMs }) => plannedMs),
    servedMs: plus(({ servedMs }) => servedMs),
    // Losses count in proportion to the calls that were searched, so a share changes neither.
    searchedCalls: a.searchedCalls + b.searchedCalls,
    unreadCalls: a.unreadCalls + b.unreadCalls,
    losses: [...a.losses, ...b.losses],
  };
}

export function sumTotals(all: readonly Totals[]): Totals {
  return all.reduce((a, b) => addTotals(a, b), NO_TOTALS);
}

/**
 * Gives calls, tokens, cost and misses as means over `runs`. Each suite takes the names that it stores.
 * What was not reported is null, and so are the tokens and the cost when any answered call lacks them.
 */
export function metricsOf(totals: Totals, runs: number): Metrics {
  const { calls, closingCalls, callsWithoutUsage, unreadCalls, cacheReports } = totals;
  const { usage, cost } = callsWithoutUsage > 0 ? NO_TOTALS : totals;
  const isPriced = Number.isFinite(totals.cost);
  // A miss shows only in cached counts, and a budget must not take "none seen" for "none".
  const share = totals.usage.cacheRead === null ? null : ratio(calls, totals.searchedCalls);
  const isWhole = callsWithoutUsage === 0 && unreadCalls === 0;
  const lost = (losses: readonly Loss[], isKnown: boolean): (number | null)[] => {
    const perRun = (of: (loss: Loss) => number): number | null =>
      isKnown && share !== null ? ratio(share * sum(losses.map(of)), runs) : null;
    return [
      perRun(({ count }) => count),
      perRun(({ lostTokens }) => lostTokens),
      isPriced ? perRun(({ lostCost }) => lostCost ?? 0) : null,
    ];
  };
  const metrics: Metrics = {
    modelCalls: ratio(calls - closingCalls, runs),
    closingCalls: ratio(closingCalls, runs),
    unmatchedCalls: ratio(totals.unmatchedCalls, runs),
    callsWithoutUsage,
    unreadCalls,
    inputTokens: ratio(usage.input, runs),
    outputTokens: ratio(usage.output, runs),
    cacheReadTokens: ratio(usage.cacheRead, runs),
    cacheWriteTokens: ratio(usage.cacheWrite, runs),
    cacheHitRate: ratio(cacheReports.cacheRead, cacheReports.input),
    cacheReportShare: ratio(cacheReports.calls, calls - closingCalls),
    cost: isPriced ? ratio(cost, runs) : null,
    modelMsPerCall: ratio(totals.servedMs, calls),
  };
  const avoidable = totals.losses.filter(({ cause }) => cause !== SUMMARY);
  [metrics.avoidableMisses, metrics.lostTokens, metrics.lostCost] = lost(avoidable, isWhole);
  for (const cause of CAUSE_NAMES) {
    const found = totals.losses.filter((loss) => loss.cause === cause);
    // A cause that was found is given even if other calls could not be searched.
    [metrics[`${cause}Misses`], metrics[`${cause}LostTokens`], metrics[`${cause}LostCost`]] = lost(
      found,
      isWhole || found.length > 0,
    );
  }
  return metrics;
}

/** The names of the metrics of all avoidable misses, and of each cause that was found. */
export function missMetricsOf({ losses }: Totals): MetricName[] {
  const byCause = losses.flatMap(({ cause }) => [`${cause}Misses`, `${cause}LostTokens`] as const);
  return ["avoidableMisses", "lostTokens", ...byCause];
}
