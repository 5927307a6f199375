// How many lines each part of an agent takes on each side. It runs no loop.
import { join } from "node:path";
import { LOOP, metric, param } from "../../core/columns.ts";
import { ROOT } from "../../core/paths.ts";
import type { Row } from "../../core/results.ts";
import { sum } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import { sourceLines } from "../source-lines.ts";
import type { Suite } from "../suite.ts";
import { PARTS } from "./parts.ts";

export function countLines(): Row[] {
  return Object.entries(PARTS).flatMap(([part, { files }]) =>
    Object.entries(files).map(([loop, paths]) => ({
      loop,
      params: { part },
      metrics: { lines: sum(paths.map((path) => sourceLines(join(ROOT, path)))) },
      note: paths.join(", "),
    })),
  );
}

function linesTable(rows: readonly Row[]): Table {
  return tableOf(rows, [param("Part", "part"), LOOP, metric("Lines", "lines")]);
}

export const sourceSuite: Suite = {
  question: "How many lines does each part of an agent take, on each side?",
  params: ["part"],
  metrics: ["lines"],
  needs: () => [],
  run: async () => ({ rows: countLines(), parity: [] }),
  summary: ({ rows }) => [linesTable(rows)],
  section: ({ rows }) => ({
    setting:
      "Formatted lines of this project that are neither blank nor a comment, without tests. " +
      "`shared` is what both `handwritten` and `langgraph` use.",
    findings: [],
    details: [
      {
        title: "The lines and files of each part",
        blocks: [
          tableOf(rows, [
            param("Part", "part"),
            LOOP,
            metric("Lines", "lines"),
            { title: "Files", align: "left", cell: ({ note }) => note ?? "" },
          ]),
        ],
      },
    ],
    limits: [
      "A file counts whole towards one part, though it may serve several. Libraries and general helpers do not count.",
      "Lines say nothing of how hard the code was to get right.",
    ],
  }),
};
