import { FAILED, LOOP, MEMORY, metric, param } from "../core/columns.ts";
import { overRounds } from "../core/comparison.ts";
import { figure, percent } from "../core/numbers.ts";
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
  const interval = overRounds(row, "p95Ms")?.interval;
  return interval?.map((end) => figure(end)).join(" to ") ?? figure(null);
}

function percentileColumn(p: Percentile): Column<Row> {
  return { title: `p${p} ms`, cell: (row) => latency(row, p) };
}

export const CONDITIONS: Column<Row>[] = [
  param("Model", "profile"),
  { title: "At once", cell: ({ params }) => String(params.concurrency ?? loadText(params)) },
  LOOP,
];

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
  ]);
}
