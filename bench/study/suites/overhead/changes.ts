// What each change to the stock agent buys of the gap to the tuned loop.

import { modeOf } from "../../../core/columns.ts";
import { comparisonText } from "../../../core/comparison.ts";
import { figure, percent } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import { type Table, tableOf } from "../../../core/table.ts";
import { LADDER, STOCK, STOCK_CHANGES, TUNED } from "./plan.ts";
import { cpuRatio, findRow } from "./tables.ts";

interface Change {
  readonly text: string;
  readonly before: Row;
  readonly after: Row;
  /** The share of the gap between the stock and the tuned loop. A change that costs more has a negative one. */
  readonly share: number;
}

/** The last entry is all else that the tuned loop does. The list is empty if a rung is missing, or there is no gap. */
function changesOf(rows: readonly Row[], stream: boolean): Change[] {
  const names = [STOCK, ...STOCK_CHANGES, TUNED] as const;
  const found = names.map((name) => findRow(rows, name, stream));
  const costs = found.map((row) => row?.metrics.cpuMsPerCall ?? Number.NaN);
  const gapMs = Number(costs[0]) - Number(costs.at(-1));
  if (costs.some(Number.isNaN) || gapMs <= 0) return [];
  return names.slice(1).map((name, at) => {
    const savedMs = Number(costs[at]) - Number(costs[at + 1]);
    const [before, after] = found.slice(at) as [Row, Row];
    const text = name === TUNED ? "all else that the tuned loop does" : LADDER[name].change;
    return { text, before, after, share: savedMs / gapMs };
  });
}

export function changesTable(rows: readonly Row[]): Table {
  return tableOf(
    [false, true].flatMap((stream) => changesOf(rows, stream)),
    [
      { title: "Change", align: "left", cell: ({ text }) => text },
      { title: "Replies", align: "left", cell: ({ after }) => modeOf(after.params.stream) },
      { title: "CPU ms before", cell: ({ before }) => figure(before.metrics.cpuMsPerCall, 3) },
      { title: "CPU ms after", cell: ({ after }) => figure(after.metrics.cpuMsPerCall, 3) },
      {
        title: "After over before",
        cell: (one) => comparisonText(cpuRatio(one.after, one.before)),
      },
      { title: "Share of the gap", cell: ({ share }) => percent(share) },
    ],
  );
}
