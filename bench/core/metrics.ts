// Every metric that a suite can store. A name that is not declared here does not compile.
import { LAPSES, type Lapse } from "../../shared/debate/lapses.ts";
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
  | "µs"
  | "ms"
  | "s"
  | "perSec"
  | "bytes"
  | "MB"
  | "tokens"
  | "calls"
  | "runs"
  | "items"
  | "money"
  | "share"
  | "ratio";

function timing(unit: Unit, decimals = 0, better: Metric["better"] = "lower"): Metric {
  return { unit, kind: "timing", better, decimals };
}

function count(unit: Unit, decimals = 0, better: Metric["better"] = "lower"): Metric {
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
  coldStartMs: timing("ms"),
  ownMsPerCall: timing("ms", 2),
  modelMsPerCall: timing("ms", 2, "neither"),
  pausedMsPerCall: timing("ms", 0, "neither"),
  cpuMsPerCall: timing("ms", 2),
  allocatedBytesPerCall: timing("bytes"),
  cpuMsPerRun: timing("ms", 2),
  warmUpCpuMsPerCall: timing("ms", 2),
  latencyMargin: timing("share", 1),
  slowdown: timing("ratio", 2),
  debatesPerSec: timing("perSec", 2, "higher"),
  runsPerSec: timing("perSec", 2, "higher"),
  peakRssMb: timing("MB"),
  untimedFailures: timing("runs"),
  timeouts: timing("runs"),
  meanConcurrency: timing("runs", 1, "neither"),
  loopCpuShare: timing("share"),
  loopBusyShare: timing("share"),
  gatewayCpuShare: timing("share"),
  generatorCpuShare: timing("share"),
  gatewayLateP95Ms: timing("ms", 1),
  generatorLateP95Ms: timing("ms", 1),
  turns: count("items", 0, "neither"),
  unmatchedCalls: count("calls", 2),
  totalTokens: count("tokens"),
  cacheReportShare: count("share", 0, "higher"),
};

/** These say where tokens went under a cache, and what they cost. */
const CACHE_METRICS = {
  uncachedTokens: count("tokens"),
  costInInputTokens: count("tokens"),
  lostTokens: count("tokens"),
  bestHitRate: count("share", 1, "higher"),
  readPrice: count("ratio", 2, "neither"),
  writePrice: count("ratio", 2, "neither"),
  outputPrice: count("ratio", 2, "neither"),
  simulatorInputTokens: count("tokens", 0, "neither"),
  simulatorReadTokens: count("tokens", 0, "neither"),
  simulatorHitRate: count("share", 1, "neither"),
  llamaInputTokens: count("tokens", 0, "neither"),
  llamaReadTokens: count("tokens", 0, "neither"),
  avoidableMisses: count("calls"),
  failedCalls: count("calls"),
  callsWithoutUsage: count("calls"),
  unreconciledCalls: count("calls"),
  unreadCalls: count("calls"),
  otherCalls: count("calls"),
  otherTokens: count("tokens"),
  reportedInputTokens: count("tokens", 0, "neither"),
  reportedReadTokens: count("tokens", 0, "neither"),
  laterCalls: count("calls", 0, "neither"),
  agreeingCalls: count("calls", 0, "higher"),
  refusedCalls: count("calls"),
  worstError: count("share", 1),
  lostCost: count("money", 6),
  callP50Ms: timing("ms", 1),
  callP95Ms: timing("ms", 1),
  callP99Ms: timing("ms", 1),
};

/** How tasks were graded. */
export const GRADE_METRICS = {
  solved: count("runs", 0, "higher"),
  explained: count("runs", 0, "higher"),
  best: count("runs", 0, "higher"),
  acceptable: count("runs", 0, "neither"),
  wrong: count("runs"),
  failed: count("runs"),
  runaways: count("runs"),
  toolCalls: count("calls", 1),
  steps: count("calls", 1),
  repeatedCalls: count("calls", 1),
  wastedTokens: count("tokens"),
};

/** How often something happened in the trials of the quality suite. */
export const RATE_METRICS = {
  count: count("items", 0, "neither"),
  trials: count("items", 0, "neither"),
  ungradable: count("items"),
  rate: count("share", 0, "neither"),
  rateLow: count("share", 0, "neither"),
  rateHigh: count("share", 0, "neither"),
  caught: count("items", 0, "higher"),
};

/** A model's lapses, as totals over a row's debates. */
const LAPSE_METRICS = Object.fromEntries(LAPSES.map((lapse) => [lapse, count("items")])) as Record<
  Lapse,
  Metric
>;

/** What became of a task that outgrew the window. */
const CONTEXT_METRICS = {
  overflows: count("calls"),
  firstOverflowCall: count("calls", 0, "neither"),
  summaries: count("calls", 0, "neither"),
  compactions: count("items", 0, "neither"),
  factsPlanted: count("items", 0, "neither"),
  factsInFinalRequest: count("items", 0, "higher"),
  answerCorrect: count("items", 0, "higher"),
};

/** How runs ended under faults, and whether the heap stayed flat. */
const FAULT_METRICS = {
  recovered: count("runs", 0, "higher"),
  stopAnswer: count("runs", 0, "higher"),
  stopped: count("runs", 0, "neither"),
  debates: count("runs", 0, "neither"),
  streamedDebates: count("runs", 0, "neither"),
  hung: count("runs"),
  silentlyWrong: count("runs"),
  thrown: count("runs"),
  neverEnded: count("runs"),
  stopError: count("runs"),
  stopMaxSteps: count("runs"),
  stopMaxCost: count("runs"),
  stopTimeout: count("runs"),
  stopAborted: count("runs"),
  stopTruncated: count("runs"),
  extraCalls: count("calls"),
  requests: count("calls", 0, "neither"),
  faultsInjected: count("calls", 0, "neither"),
  heapMb: timing("MB", 2),
  heapGrowthMb: timing("MB", 2),
  maxHeapGrowthMb: count("MB", 1, "neither"),
  heapGrowthBytesPerDebate: timing("bytes"),
};

/** What saved state buys and costs. */
export const DURABILITY_METRICS = {
  kills: count("runs", 0, "neither"),
  races: count("runs", 0, "neither"),
  forks: count("runs", 0, "neither"),
  forked: count("runs", 0, "higher"),
  verdicts: count("runs", 0, "neither"),
  refused: count("runs", 0, "neither"),
  killPoints: count("items", 0, "neither"),
  finished: count("runs", 0, "higher"),
  approved: count("runs", 0, "higher"),
  rejected: count("runs", 0, "higher"),
  exactlyOnce: count("runs", 0, "higher"),
  readableAfter: count("runs", 0, "higher"),
  repeatedModelCalls: count("calls"),
  repeatedToolEffects: count("calls"),
  beyondInFlight: count("runs"),
  modelCallsSavedPerKill: count("calls", 1, "higher"),
  breakEvenCrashRate: timing("share", 2),
  startMs: timing("ms"),
  resumeMs: timing("ms"),
  msPerStep: timing("ms", 2),
  cpuMsPerStep: timing("ms", 2),
  addedMsPerStep: timing("ms", 2),
  addedCpuMsPerStep: timing("ms", 2),
};

/** How much code a loop takes, and how much it adds to a prompt. */
const SIZE_METRICS = {
  lines: count("items"),
  ownLines: count("items"),
  sharedLines: count("items"),
  packages: count("items"),
  installedMb: count("MB", 1),
  surplusTokens: count("tokens"),
  surplusShare: count("share", 1),
};

/** The benchmarks of the gateway, of recordings and of the gate. */
const INSTRUMENT_METRICS = {
  calls: count("calls", 0, "neither"),
  cpuUsPerKb: timing("µs"),
  usPerRequest: timing("µs"),
  addedP50Ms: timing("ms", 2),
  addedP99Ms: timing("ms", 2),
  firstByteP50Ms: timing("ms", 2),
  firstByteP99Ms: timing("ms", 2),
  liveHeapMb: timing("MB", 1),
  ms: timing("ms"),
  msPerMb: timing("ms", 1),
  fileMb: count("MB", 0, "neither"),
  conversations: count("items", 0, "neither"),
  foundShare: count("share", 1, "higher"),
  passed: timing("runs", 0, "neither"),
  inconclusive: timing("runs", 0, "neither"),
  meanSec: timing("s"),
  longestSec: timing("s"),
  earlierCpuMsPerCall: timing("ms", 3, "neither"),
  earlierBytesPerCall: timing("bytes", 0, "neither"),
  cpuRatio: timing("ratio", 2, "neither"),
  bytesRatio: timing("ratio", 2, "neither"),
  addedOwnMsPerCall: timing("ms", 1, "neither"),
};

const METRICS = {
  ...RUN_METRICS,
  ...WIRE_METRICS,
  ...TIMED_METRICS,
  ...CACHE_METRICS,
  ...GRADE_METRICS,
  ...RATE_METRICS,
  ...LAPSE_METRICS,
  ...CONTEXT_METRICS,
  ...FAULT_METRICS,
  ...DURABILITY_METRICS,
  ...SIZE_METRICS,
  ...INSTRUMENT_METRICS,
};

/** These names hold a size, a package, a part of a prompt or the cause of a cache miss. */
type NameWithArgument =
  | `bytesAt${number}Steps`
  | `profileShare:${string}`
  | `surplus${string}Tokens`
  | `${string}${"Misses" | "LostTokens" | "LostCost"}`;

export type MetricName = keyof typeof METRICS | NameWithArgument;

/** Null means "not reported" or "not measured", never zero. */
export type Metrics = { [Name in MetricName]?: number | null };

/** Gives undefined for a name with an argument, and for one that only a user's file holds. */
export function metricNamed(name: string): Metric | undefined {
  return Object.hasOwn(METRICS, name) ? METRICS[name as keyof typeof METRICS] : undefined;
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
      Number.isNaN(value) ? null : value && Number(value.toFixed(4)),
    ]),
  );
}
