// How many lines each part of an agent takes on each side. It runs no loop.

import { join } from "node:path";
import { InputError } from "../../../../shared/input-error.ts";
import { LOOP, metric, param } from "../../../core/columns.ts";
import { counted } from "../../../core/numbers.ts";
import { INSTALLED, ROOT } from "../../../core/paths.ts";
import type { Row } from "../../../core/results.ts";
import { sum } from "../../../core/statistics.ts";
import { tableOf } from "../../../core/table.ts";
import type { Suite } from "../../../suites/suite.ts";
import { sourceLines, statementLines } from "./lines.ts";
import { ALL_CODE, type Code, PARTS } from "./parts.ts";
import "./metrics.ts";

export const LINES_RULE =
  "The lines of an agent with tools are those that its author writes for the loop, the model client and the error policy, " +
  "without blank lines, comments and the tools themselves. Code that serves this benchmark's contract, its measuring or parity is left out.";

export function countLines(): Row[] {
  return Object.entries(PARTS).flatMap(([part, { files }]) =>
    Object.entries(files).map(([loop, code]) => ({
      loop,
      params: { part },
      metrics: { lines: sum(code.map(linesIn)) },
      note: code.map(nameOf).join(", "),
    })),
  );
}

/** Each line counts once: a file gives up the statements that are named apart. */
function linesIn({ path, statements }: Code): number {
  const file = join(ROOT, path);
  if (statements) return sum(statements.map((opening) => statementLines(file, opening)));
  return sourceLines(file) - sum(takenFrom(path).map(linesIn));
}

function takenFrom(path: string): Code[] {
  return ALL_CODE.filter((code) => code.path === path && code.statements);
}

function nameOf({ path, statements }: Code): string {
  if (statements) return `${counted(statements.length, "statement")} of ${path}`;
  return takenFrom(path).length > 0 ? `the rest of ${path}` : path;
}

/** Results from before the rule count whole files, and have no such row. */
export function followsRule(rows: readonly Row[]): boolean {
  return rows.some(({ loop, params }) => loop === "handwritten" && params.part === "adapter");
}

const COLUMNS = [param("Part", "part"), LOOP, metric("Lines", "lines")];

export const sourceSuite: Suite = {
  name: "source",
  question: "How many lines does each part of an agent take, on each side?",
  params: ["part"],
  metrics: ["lines"],
  needs: () => [],
  leftOut: () => (INSTALLED ? "an installed package has no source" : undefined),
  check(): void {
    if (INSTALLED)
      throw new InputError(
        "an installed package has no source to count. Run this suite in a clone.",
      );
  },
  run: async () => ({ rows: countLines(), parity: [] }),
  summary: ({ rows }) => [tableOf(rows, COLUMNS)],
  section: ({ rows }) => ({
    setting:
      "Formatted lines of this project that are neither blank nor a comment, without tests. " +
      "`shared` is what both `handwritten` and `langgraph` use.",
    findings: followsRule(rows)
      ? [
          `${LINES_RULE} They are the parts \`loop\` and \`tools\`, with \`shared\` for the two loops that use it.`,
        ]
      : [],
    details: [
      {
        title: "The lines and files of each part",
        blocks: [
          tableOf(rows, [
            ...COLUMNS,
            { title: "Files", align: "left", cell: ({ note }) => note ?? "" },
          ]),
        ],
      },
    ],
    limits: [
      followsRule(rows)
        ? "A file or a statement counts whole towards one part, though it may serve several. Single lines that measure or mark a request thus remain in the hand-written and tuned counts."
        : "A file counts whole towards one part, though it may serve several.",
      "Libraries and general helpers do not count. The sides differ in what their lines do, which the `faults` suite shows.",
      "Lines say nothing of how hard the code was to get right.",
    ],
  }),
};
