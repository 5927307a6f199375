// The columns that most suites show.

import { figure, percent } from "./numbers.ts";
import type { Row } from "./results.ts";
import { type Estimate, estimate } from "./statistics.ts";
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

export function modeOf(stream: unknown): string {
  return stream ? "streamed" : "plain";
}

export function perRound(row: Row | undefined, name: string): (number | null | undefined)[] {
  return row?.rounds?.map(({ metrics }) => metrics[name]) ?? [];
}

/** The geometric mean of the rounds. Null if none has a figure above zero. */
export function overRounds(row: Row, name: string): Estimate | null {
  const values = perRound(row, name).flatMap((value) => (value && value > 0 ? value : []));
  return values.length > 0 ? estimate(values) : null;
}

export function param(title: string, name: string): Column<Row> {
  return { title, align: "left", cell: ({ params }) => String(params[name]) };
}

export function metric(title: string, name: string, decimals = 0): Column<Row> {
  return { title, cell: ({ metrics }) => figure(metrics[name], decimals) };
}

export function share(title: string, name: string, decimals = 0): Column<Row> {
  return { title, cell: ({ metrics }) => percent(metrics[name], decimals) };
}
