// Stored results with the view that shows them, and the view that serves any suite.
import type { Results, Row } from "../core/results.ts";
import { paramsText } from "../core/rows.ts";
import { type Column, type Table, tableOf } from "../core/table.ts";
import type { Suite } from "../suites/suite.ts";

export type View = Pick<Suite, "question" | "summary" | "section" | "charts">;

export interface Entry extends Results {
  readonly view: View;
}

/** This view shows the results of a suite that this release does not have. */
export function plainView(suite: string): View {
  return {
    question: `What did the ${suite} suite measure?`,
    summary: ({ rows }) => [plainTable(rows)],
    section: ({ rows }) => ({
      setting:
        "This release does not have this suite, so its figures are shown as they are stored.",
      findings: [],
      table: plainTable(rows),
      details: [],
      limits: [],
    }),
  };
}

function plainTable(rows: readonly Row[]): Table {
  const figures = (row: Row): Record<string, number | null | undefined> => row.metrics;
  const names = [...new Set(rows.flatMap(({ metrics }) => Object.keys(metrics)))];
  const note: Column<Row> = { title: "Note", align: "left", cell: (row) => row.note ?? "" };
  return tableOf(rows, [
    { title: "Contestant", align: "left", cell: ({ loop }) => loop },
    { title: "Conditions", align: "left", cell: ({ params }) => paramsText(params) },
    ...names.map((name) => ({ title: name, cell: (row: Row) => String(figures(row)[name] ?? "") })),
    ...(rows.some((row) => row.note) ? [note] : []),
  ]);
}

/** The user's own results come first, and of those the latest. */
export function usersFirst(entries: readonly Entry[]): Entry[] {
  const rank = ({ owner }: Entry): number => Number(owner === "user");
  return entries.toSorted(
    (a, b) => rank(b) - rank(a) || b.provenance.date.localeCompare(a.provenance.date),
  );
}
