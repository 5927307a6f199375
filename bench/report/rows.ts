// The columns and the sentence that most suites show.
import type { Parity, Row } from "../results/format.ts";
import { markdownCode } from "./markdown.ts";
import { counted, figure, percent } from "./numbers.ts";
import type { Column } from "./table.ts";

export const LOOP: Column<Row> = { title: "Loop", align: "left", cell: ({ loop }) => loop };

export function param(title: string, name: string): Column<Row> {
  return { title, align: "left", cell: ({ params }) => String(params[name]) };
}

export function metric(title: string, name: string, decimals = 0): Column<Row> {
  return { title, cell: ({ metrics }) => figure(metrics[name], decimals) };
}

export function share(title: string, name: string, decimals = 0): Column<Row> {
  return { title, cell: ({ metrics }) => percent(metrics[name], decimals) };
}

/** `unit` names what was compared, such as "task". */
export function parityFinding({ loops, runs, firstDifference }: Parity, unit: string): string {
  const pair = loops.map(markdownCode).join(" and ");
  if (runs === 0) return `Parity of ${pair} is unproved: no ${unit} finished on both.`;
  return firstDifference === null
    ? `Parity holds: in ${counted(runs, unit)}, ${pair} sent the same prompts and reached the same transcript.`
    : `Parity is not required of ${pair}, and does not hold. They first differ at ${markdownCode(firstDifference)}`;
}
