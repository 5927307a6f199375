// The metrics that any run has. A suite declares its own, and a name that nobody declares does not compile.
import { figure, percent } from "./numbers.ts";

export interface Metric {
  /** A share runs from 0 to 1, and is shown as a percentage. */
  readonly unit: Unit;
  /** A timing depends on the machine and varies between rounds. A count is the same at any speed. */
  readonly kind: "timing" | "count";
  readonly better: "lower" | "higher" | "neither";
  /** How many decimals a table shows, unless its column says otherwise. */
  readonly decimals: number;
}

type Unit =
  | "ms"
  | "perSec"
  | "bytes"
  | "kB"
  | "MB"
  | "tokens"
  | "calls"
  | "runs"
  | "items"
  | "money"
  | "share"
  | "ratio";

export function timing(unit: Unit, decimals = 0, better: Metric["better"] = "lower"): Metric {
  return { unit, kind: "timing", better, decimals };
}

export function count(unit: Unit, decimals = 0, better: Metric["better"] = "lower"): Metric {
  return { unit, kind: "count", better, decimals };
}

/** How many runs there were, and how many of them failed. */
export const RUN_METRICS = {
  runs: count("runs", 0, "neither"),
  failures: count("runs"),
};

/** What the gateway counted, as means per run. */
export const WIRE_METRICS = {
  modelCalls: count("calls"),
  inputTokens: count("tokens"),
  outputTokens: count("tokens"),
  cacheReadTokens: count("tokens", 0, "higher"),
  cacheWriteTokens: count("tokens", 0, "neither"),
  cacheHitRate: count("share", 1, "higher"),
  cost: count("money", 4),
};

/** The time, CPU and memory of timed runs, and the state of the instrument meanwhile. */
const TIMED_METRICS = {
  p50Ms: timing("ms", 1),
  p95Ms: timing("ms"),
  p99Ms: timing("ms"),
  firstTokenP50Ms: timing("ms"),
  firstTokenP95Ms: timing("ms"),
  firstTextP50Ms: timing("ms"),
  firstTextP95Ms: timing("ms"),
  turnP50Ms: timing("ms"),
  turnP95Ms: timing("ms"),
  unloadedP95Ms: timing("ms"),
  ownMsPerCall: timing("ms", 2),
  ownMsPerTurn: timing("ms", 1),
  cpuMsPerTurn: timing("ms", 1),
  allocatedBytesPerTurn: timing("bytes"),
  heldKbPerTurn: timing("kB"),
  modelMsPerCall: timing("ms", 2, "neither"),
  pausedMsPerCall: timing("ms", 0, "neither"),
  cpuMsPerCall: timing("ms", 2),
  allocatedBytesPerCall: timing("bytes"),
  latencyMargin: timing("share", 1),
  slowdown: timing("ratio", 2),
  debatesPerSec: timing("perSec", 2, "higher"),
  runsPerSec: timing("perSec", 2, "higher"),
  peakRssMb: timing("MB"),
  liveHeapMb: timing("MB", 1),
  untimedFailures: timing("runs"),
  timeouts: timing("runs"),
  meanConcurrency: timing("runs", 1, "neither"),
  loopCpuShare: timing("share"),
  loopBusyShare: timing("share"),
  gatewayCpuShare: timing("share"),
  unrehearsedShare: timing("share"),
  generatorCpuShare: timing("share"),
  gatewayLateP95Ms: timing("ms", 1),
  generatorLateP95Ms: timing("ms", 1),
  turns: count("items", 0, "neither"),
  uncachedInputTokens: count("tokens"),
  closingCalls: count("calls", 2, "neither"),
  unmatchedCalls: count("calls", 2),
  cacheReportShare: count("share", 0, "higher"),
};

/** What the gateway found in the calls, and how long they took. */
const GATEWAY_METRICS = {
  lostTokens: count("tokens"),
  avoidableMisses: count("calls"),
  failedCalls: count("calls"),
  callsWithoutUsage: count("calls"),
  unreconciledCalls: count("calls"),
  unreadCalls: count("calls"),
  otherCalls: count("calls"),
  otherTokens: count("tokens"),
  lostCost: count("money", 6),
  callP50Ms: timing("ms", 1),
  callP95Ms: timing("ms", 1),
  callP99Ms: timing("ms", 1),
};

const declared = new Map<string, Metric>();
const COMMON_METRICS = declareMetrics({
  ...RUN_METRICS,
  ...WIRE_METRICS,
  ...TIMED_METRICS,
  ...GATEWAY_METRICS,
});

/** A suite adds a member for its own metrics, with `declare module`. */
export interface DeclaredMetrics {
  common: typeof COMMON_METRICS;
}

/** From now on, tables and the gate know the unit and the kind of each. */
export function declareMetrics<Group extends Record<string, Metric>>(group: Group): Group {
  for (const [name, metric] of Object.entries(group)) declared.set(name, metric);
  return group;
}

/** These names hold a size, a package, a part of a prompt or of a turn, or the cause of a cache miss. */
type NameWithArgument =
  | `bytesAt${number}Steps`
  | `profileShare:${string}`
  | `turnMs:${string}`
  | `surplus${string}Tokens`
  | `${string}${"Misses" | "LostTokens" | "LostCost"}`;

export type MetricName =
  | { [Suite in keyof DeclaredMetrics]: keyof DeclaredMetrics[Suite] }[keyof DeclaredMetrics]
  | NameWithArgument;

/** Null means "not reported" or "not measured", never zero. */
export type Metrics = { [Name in MetricName]?: number | null };

/** Gives undefined for a name with an argument, and for one that only a user's file holds. */
export function metricNamed(name: string): Metric | undefined {
  return declared.get(name);
}

export function namesOf(...groups: readonly object[]): MetricName[] {
  return groups.flatMap(Object.keys) as MetricName[];
}

export function metricText(
  name: MetricName,
  value: Metrics[MetricName],
  decimals?: number,
): string {
  const metric = metricNamed(name);
  return (metric?.unit === "share" ? percent : figure)(value, decimals ?? metric?.decimals);
}

export function only(metrics: Metrics, names: readonly MetricName[]): Metrics {
  return Object.fromEntries(names.map((name) => [name, metrics[name] ?? null]));
}

export function rounded(metrics: Metrics): Metrics {
  return Object.fromEntries(
    Object.entries(metrics).map(([name, value]) => [
      name,
      Number.isNaN(value) ? null : value && Number(value.toFixed(/[cC]ost$/.test(name) ? 9 : 4)),
    ]),
  );
}
