import { FAILED, LOOP, metric, param, REPLIES } from "../../core/columns.ts";
import { perRound } from "../../core/comparison.ts";
import { figure, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { estimateRatio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { FEW_SAMPLES, tooFewFor } from "../debate/tables.ts";
import { type Bracket, capacityOf, holds, type Level, strainedPart } from "./capacity.ts";

type Finding = Row & Bracket<Level>;

export const STRAINED = "‡";

export function rowsOf(rows: readonly Row[], load: "closed" | "open"): Row[] {
  return seriesOf(rows.filter(({ params }) => params.load === load)).flatMap((series) =>
    series.toSorted((a, b) => Number(a.params.concurrency) - Number(b.params.concurrency)),
  );
}

function seriesOf(rows: readonly Row[]): Row[][] {
  const key = ({ loop, params }: Row): string => `${params.profile} ${params.stream} ${loop}`;
  return [...Map.groupBy(rows, key).values()];
}

const CONDITIONS: Column<Row>[] = [param("Model", "profile"), REPLIES, LOOP];

const OUTCOME: Column<Row>[] = [
  metric("Mean in flight", "meanConcurrency"),
  {
    title: "p95 ms",
    cell: (row) =>
      figure(row.metrics.p95Ms) +
      (tooFewFor(row, 95) ? FEW_SAMPLES : "") +
      (strainedPart(row.metrics) ? STRAINED : ""),
  },
  {
    title: "Over unloaded",
    cell: (row) => ratioText(estimateRatio(perRound(row, "p95Ms"), perRound(row, "unloadedP95Ms"))),
  },
  { title: "Held", align: "left", cell: ({ metrics }) => (holds(metrics) ? "yes" : "no") },
  FAILED,
  metric("Peak MB", "peakRssMb"),
  metric("Service busy", "loopBusyShare"),
  metric("Gateway CPU", "gatewayCpuShare"),
  metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
];

export function capacityTable(rows: readonly Row[]): Table {
  const findings = seriesOf(rowsOf(rows, "closed")).map((series) => ({
    ...(series[0] as Row),
    ...capacityOf(
      series.map(({ params, metrics }) => ({ concurrency: Number(params.concurrency), metrics })),
    ),
  }));
  return tableOf<Finding>(findings, [
    ...CONDITIONS,
    { title: "Capacity", cell: capacityText },
    { title: "Peak MB there", cell: ({ held }) => figure(held?.metrics.peakRssMb) },
    { title: "Did not hold", cell: ({ missed }) => figure(missed?.concurrency) },
    { title: "What gave out", align: "left", cell: limitText },
  ]);
}

function capacityText({ held, missed }: Finding): string {
  if (!held) return "no level held";
  const openEnded = !missed || strainedPart(missed.metrics);
  return `${openEnded ? "at least " : ""}${figure(held.concurrency)}`;
}

function limitText({ missed }: Finding): string {
  if (!missed) return "nothing";
  const part = strainedPart(missed.metrics);
  if (part) return `perhaps the ${part}`;
  const { failures, untimedFailures } = missed.metrics;
  return failures || untimedFailures ? "runs failed" : "the service";
}

export function closedTable(rows: readonly Row[]): Table {
  return tableOf(rowsOf(rows, "closed"), [
    ...CONDITIONS,
    { title: "At once", cell: ({ params }) => figure(Number(params.concurrency)) },
    ...OUTCOME,
    metric("Generator CPU", "generatorCpuShare"),
  ]);
}

export function openTable(rows: readonly Row[]): Table {
  return tableOf(rowsOf(rows, "open"), [
    ...CONDITIONS,
    { title: "Arrivals/s", cell: ({ params }) => figure(Number(params.arrivalsPerSec), 1) },
    ...OUTCOME,
    metric("Generator late, p95 ms", "generatorLateP95Ms"),
  ]);
}
