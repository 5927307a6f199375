// The columns and the sentence that most suites show.

import type { Parity, Results, Row } from "../results/format.ts";
import { type Estimate, estimate } from "../stats/interval.ts";
import { markdownCode } from "./markdown.ts";
import { counted, figure, percent } from "./numbers.ts";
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

/** `unit` names what was compared, such as "task", and `same` says what was found the same. */
export function parityFinding(
  { loops, required, runs, firstDifference }: Parity,
  unit: string,
  same = "sent the same prompts and reached the same transcript",
): string {
  const pair = loops.map(markdownCode).join(" and ");
  if (runs === 0) return `Parity of ${pair} is unproved: no ${unit} finished on both.`;
  if (firstDifference === null) return `Parity holds: in ${counted(runs, unit)}, ${pair} ${same}.`;
  const verdict = required
    ? `Parity of ${pair} is broken`
    : `Parity is not required of ${pair}, and does not hold`;
  return `${verdict}. They first differ at ${markdownCode(firstDifference)}`;
}

/** Of the pairs whose parity is required, or of the others. */
export function parityFindings(
  { parity }: Results,
  required: boolean,
  unit: string,
  same?: string,
): string[] {
  return parity
    .filter((pair) => pair.required === required)
    .map((pair) => parityFinding(pair, unit, same));
}
