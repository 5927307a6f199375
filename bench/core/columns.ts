// The columns that most suites show.

import type { MetricName } from "./metrics.ts";
import { metricText } from "./metrics.ts";
import { figure } from "./numbers.ts";
import type { Row } from "./results.ts";
import type { Column } from "./table.ts";

export const LOOP: Column<Row> = { title: "Loop", align: "left", cell: ({ loop }) => loop };

export const REPLIES: Column<Row> = {
  title: "Replies",
  align: "left",
  cell: ({ params }) => modeOf(params.stream),
};

export const FAILED: Column<Row> = {
  title: "Failed",
  cell: ({ metrics: { failures, runs, untimedFailures, timeouts } }) =>
    `${figure(failures)}/${figure(runs)}` +
    (untimedFailures ? ` and ${figure(untimedFailures)} untimed` : "") +
    (timeouts ? `, ${figure(timeouts)} by timeout` : ""),
};

/** Resident memory is mostly the room that V8 keeps free, so what is in use stands beside it. */
export const MEMORY: Column<Row>[] = [
  metric("Peak MB", "peakRssMb"),
  metric("Live MB", "liveHeapMb", 0),
];

export function modeOf(stream: unknown): string {
  return stream ? "streamed" : "plain";
}

export function param(title: string, name: string): Column<Row> {
  return { title, align: "left", cell: ({ params }) => String(params[name]) };
}

export function metric(title: string, name: MetricName, decimals?: number): Column<Row> {
  return { title, cell: ({ metrics }) => metricText(name, metrics[name], decimals) };
}
