// What the hand-written loop is tuned towards, judged by the interval and not by the point.

import { modeOf } from "../../core/columns.ts";
import type { Bound } from "../../core/comparison.ts";
import { comparisonText, targetText } from "../../core/comparison.ts";
import type { Row } from "../../core/results.ts";
import type { Estimate } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import { GROWTH_STEPS } from "./plan.ts";
import { cpuRatio, findRow, growthOf } from "./tables.ts";

interface Target extends Bound {
  readonly what: string;
  readonly estimate: Estimate | null;
}

export function targetTable(rows: readonly Row[]): Table {
  const targets = [false, true].flatMap((stream): Target[] => {
    const over = (a: string, b: string): Target => ({
      what: `${a} over ${b}, ${modeOf(stream)}`,
      estimate: cpuRatio(findRow(rows, a, stream), findRow(rows, b, stream)),
    });
    const own = findRow(rows, "handwritten", stream);
    return [
      { ...over("handwritten", "floor"), max: stream ? 4 : 2.5 },
      { ...over("langgraph-default", "handwritten"), min: 20 },
      over("langgraph", "handwritten"),
      {
        what: `handwritten at ${GROWTH_STEPS.at(-1)} steps over ${GROWTH_STEPS[0]}, ${modeOf(stream)}`,
        estimate: own ? growthOf(rows, own) : null,
        max: 3,
      },
    ];
  });
  const failed = rows.some(({ metrics }) => metrics.failures);
  return tableOf(
    targets.filter(({ estimate }) => estimate),
    [
      { title: "CPU per call", align: "left", cell: ({ what }) => what },
      { title: "Ratio", cell: ({ estimate }) => comparisonText(estimate) },
      { title: "Target", align: "left", cell: boundText },
      {
        title: "Verdict",
        align: "left",
        cell: (target) => (failed ? "runs failed" : verdict(target)),
      },
    ],
  );
}

function boundText({ max, min }: Target): string {
  if (max !== undefined) return `at most ${max}×`;
  return min === undefined ? "none" : `at least ${min}×`;
}

function verdict({ estimate, max, min }: Target): string {
  if (max === undefined && min === undefined) return "";
  return targetText([estimate], { min, max });
}
