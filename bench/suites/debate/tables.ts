import { FAILED, LOOP, metric, param } from "../../core/columns.ts";
import type { Pair } from "../../core/comparison.ts";
import { overRounds, ratioOf } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure, percent, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { BUSY_GATEWAY_SHARE, gatewayBound, LATE_GATEWAY_SHARE } from "../../core/rows.ts";
import { samplesNeededFor } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { PROFILES } from "../../gateway/profiles.ts";

type Percentile = 50 | 95 | 99;

export const FEW_SAMPLES = "†";
export const FEW_SAMPLES_NOTE = `${FEW_SAMPLES} Too few runs for this percentile: it is the slowest one.`;
export const GATEWAY_BOUND = "‡";
export function profileOf(name: unknown): { medianMs: number; description: string } | undefined {
  return Object.entries(PROFILES).find(([known]) => known === name)?.[1];
}

export function tooFewFor({ metrics: { runs, failures } }: Row, p: number): boolean {
  return (runs ?? 0) - (failures ?? 0) < samplesNeededFor(p);
}

export function hasSmallRounds({ base }: Pair): boolean {
  return (base.rounds?.[0]?.samplesMs.length ?? 0) < samplesNeededFor(95);
}

/** A percentile, with the marks that `legendFor` explains. */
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
  const { value, interval } = overRounds(row, "p95Ms") ?? {};
  if (!interval) return figure(null);
  return `${figure(value)} (${interval.map((end) => figure(end)).join(" to ")})`;
}

function percentileColumn(p: Percentile): Column<Row> {
  return { title: `p${p} ms`, cell: (row) => latency(row, p) };
}

export const CONDITIONS: Column<Row>[] = [
  param("Model", "profile"),
  { title: "At once", cell: ({ params }) => String(params.concurrency) },
  LOOP,
];

export function summaryTable(rows: readonly Row[]): Table {
  const table = tableOf(rows, [
    ...CONDITIONS,
    percentileColumn(50),
    percentileColumn(95),
    metric("CPU ms/call", "cpuMsPerCall"),
    metric("Peak MB", "peakRssMb"),
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    metric("cached", "cacheHitRate", 0),
    FAILED,
  ]);
  return { ...table, notes: legendFor(rows, 95) };
}

export function comparisonTable(pairs: readonly Pair[]): Table {
  const { base, other } = pairs[0] as Pair;
  const column = (title: string, name: MetricName): Column<Pair> => ({
    title,
    cell: (pair) => ratioText(ratioOf(pair, name)),
  });
  return tableOf(pairs, [
    { title: "Model", align: "left", cell: (pair) => String(pair.base.params.profile) },
    { title: "At once", cell: (pair) => String(pair.base.params.concurrency) },
    { title: `${base.loop} p95 ms`, cell: (pair) => latency(pair.base, 95) },
    { title: `${other.loop} p95 ms`, cell: (pair) => latency(pair.other, 95) },
    column("p95 ratio", "p95Ms"),
    column("CPU per call ratio", "cpuMsPerCall"),
  ]);
}

export function latencyTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    ...([50, 95, 99] as const).map(percentileColumn),
    { title: "p95 of a round (95% interval)", cell: p95Interval },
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

export function resourceTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    metric("Debates/s", "debatesPerSec"),
    metric("CPU ms per call", "cpuMsPerCall"),
    metric("Share of a core", "loopCpuShare"),
    metric("Peak MB", "peakRssMb"),
  ]);
}

export function instrumentTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    { title: "Rounds", cell: ({ rounds }) => figure(rounds?.length) },
    metric("Mean in flight", "meanConcurrency"),
    metric("Gateway's share of a core", "gatewayCpuShare"),
    metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
  ]);
}
