import { FAILED, LOOP, MEMORY, metric, param } from "../core/columns.ts";
import { overRounds, type Pair, ratioOf, saturationOf } from "../core/comparison.ts";
import { markdownCode } from "../core/markdown.ts";
import type { MetricName } from "../core/metrics.ts";
import { figure, listed, percent, ratioText } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import {
  BUSY_GATEWAY_SHARE,
  gatewayBound,
  hasFewCalls,
  LATE_GATEWAY_SHARE,
  loadText,
  MIN_CPU_CALLS,
} from "../core/rows.ts";
import { samplesNeededFor } from "../core/statistics.ts";
import { type Column, type Table, tableOf } from "../core/table.ts";
import { againstText, CPU, type Quantity } from "../core/wording.ts";
import { PROFILES } from "../gateway/profiles.ts";

type Percentile = 50 | 95 | 99;

export const FEW_SAMPLES = "†";
export const FEW_SAMPLES_NOTE = `${FEW_SAMPLES} Too few runs for this percentile: it is the slowest of each round.`;
export const GATEWAY_BOUND = "‡";
export function profileOf(name: unknown): { medianMs: number; description: string } | undefined {
  return Object.entries(PROFILES).find(([known]) => known === name)?.[1];
}

export function tooFewFor({ metrics: { runs, failures }, rounds }: Row, p: number): boolean {
  return ((runs ?? 0) - (failures ?? 0)) / (rounds?.length || 1) < samplesNeededFor(p);
}

/** Gives a percentile of latency, with the marks that `legendFor` explains. */
export function latency(row: Row, p: Percentile, decimals = 0): string {
  const marks = `${tooFewFor(row, p) ? FEW_SAMPLES : ""}${gatewayBound(row) ? GATEWAY_BOUND : ""}`;
  const ms = row.metrics[`p${p}Ms`];
  return figure(ms, decimals) + (ms == null ? "" : marks);
}

/** Explains the marks that these rows carry, up to the percentile `p`. */
export function legendFor(rows: readonly Row[], p: number): string[] {
  const bound =
    `${GATEWAY_BOUND} The gateway may have been the bottleneck: it used ${percent(BUSY_GATEWAY_SHARE)} of a core or more, ` +
    `or ran late by over ${percent(LATE_GATEWAY_SHARE)} of a call.`;
  return [
    ...(rows.some((row) => tooFewFor(row, p)) ? [FEW_SAMPLES_NOTE] : []),
    ...(rows.some(gatewayBound) ? [bound] : []),
  ];
}

function p95Interval(row: Row): string {
  const interval = overRounds(row, "p95Ms")?.interval;
  return interval?.map((end) => figure(end)).join(" to ") ?? figure(null);
}

function percentileColumn(p: Percentile): Column<Row> {
  return { title: `p${p} ms`, cell: (row) => latency(row, p) };
}

export const MODEL = param("Model", "profile");
export const AT_ONCE: Column<Row> = {
  title: "At once",
  cell: ({ params }) => String(params.concurrency ?? loadText(params)),
};
export const CONDITIONS: Column<Row>[] = [MODEL, AT_ONCE, LOOP];

export function summaryTable(rows: readonly Row[]): Table {
  const table = tableOf(rows, [
    ...CONDITIONS,
    percentileColumn(50),
    percentileColumn(95),
    metric("CPU ms/call", "cpuMsPerCall"),
    ...MEMORY,
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    metric("cached", "cacheHitRate", 0),
    FAILED,
  ]);
  return { ...table, notes: [...legendFor(rows, 95), ...fewCallsNote(rows)] };
}

export function fewCallsNote(rows: readonly Row[]): string[] {
  const few = rows.some(({ metrics }) => metrics.cpuMsPerCall === null && hasFewCalls(metrics));
  return few ? [`CPU n/a: too few calls for a figure, which needs ${MIN_CPU_CALLS}.`] : [];
}

export function latencyTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    ...([50, 95, 99] as const).map(percentileColumn),
    { title: "95% interval of p95", cell: p95Interval },
    metric("First token p50 ms", "firstTokenP50Ms"),
    metric("First token p95 ms", "firstTokenP95Ms"),
    metric("First text p95 ms", "firstTextP95Ms"),
    FAILED,
  ]);
}

export function tokenTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    metric("Calls", "modelCalls", 1),
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Cached", "cacheReadTokens"),
    metric("Hit rate", "cacheHitRate"),
    metric("Calls that report it", "cacheReportShare"),
  ]);
}

export function instrumentTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    { title: "Rounds", cell: ({ rounds }) => figure(rounds?.length) },
    metric("Mean in flight", "meanConcurrency"),
    metric("Gateway's share of a core", "gatewayCpuShare"),
    metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
    metric("Calls not rehearsed", "unrehearsedShare"),
  ]);
}

/**
 * Gives a line for each pair, and a column for each of `ratios`, whose keys are the titles. A pair
 * in which runs failed is left out, since the two then did different work.
 */
export function ratioTable(
  pairs: readonly Pair[],
  ratios: Readonly<Record<string, MetricName>>,
  conditions: readonly Column<Row>[] = [MODEL, AT_ONCE],
): Table {
  const sound = pairs.filter((pair) => failedLoops(pair).length === 0);
  return tableOf(sound, [
    ...conditions.map((column) => ({ ...column, cell: ({ base }: Pair) => column.cell(base) })),
    {
      title: "Ratio of",
      align: "left",
      cell: ({ base, other }) => `${other.loop} over ${base.loop}`,
    },
    ...Object.entries(ratios).map(([title, name]) => ({
      title,
      cell: (pair: Pair) =>
        ratioText(ratioOf(pair, name)) + (name === "cpuMsPerCall" ? "" : saturationOf(pair)),
    })),
  ]);
}

export const RATIO_METHOD =
  "A ratio is taken round by round. It is the geometric mean, with its 95% interval, and one that spans 1 shows no difference.";

/** Words a pair's latency and CPU time in one sentence of Markdown. */
export function pairFinding(pair: Pair, latency: Quantity): string {
  const { params } = pair.base;
  const where = `On ${markdownCode(String(params.profile))} with ${loadText(params)}`;
  const failed = failedLoops(pair).map(markdownCode);
  return failed.length > 0
    ? `${where}, no ratio is given, since runs failed on ${listed(failed)}.`
    : `${where}, ${againstText(pair, [latency, CPU], markdownCode)}`;
}

function failedLoops({ base, other }: Pair): string[] {
  return [base, other].flatMap(({ loop, metrics }) => (metrics.failures ? loop : []));
}
