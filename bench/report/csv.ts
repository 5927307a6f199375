// Every stored figure, a line each, for a spreadsheet or a data frame.
import { stringify } from "csv-stringify/sync";
import type { Results } from "../core/results.ts";
import { terminalLine } from "../core/terminal.ts";

export function resultsCsv(stored: readonly Results[]): string {
  const params = [
    ...new Set(stored.flatMap(({ rows }) => rows.flatMap((row) => Object.keys(row.params)))),
  ];
  const header = [
    "suite",
    "source",
    "loop",
    "metric",
    "value",
    ...params.map((name) => `params.${name}`),
  ];
  const records = stored.flatMap(({ suite, provenance, rows }) =>
    rows.flatMap((row) =>
      Object.entries(row.metrics).map(([metric, value]) => [
        suite,
        provenance.source,
        row.loop,
        metric,
        value,
        ...params.map((name) => row.params[name]),
      ]),
    ),
  );
  return stringify([header, ...records], {
    escape_formulas: true,
    // A minus sign begins a formula only in text.
    cast: {
      string: terminalLine,
      boolean: String,
      number: (n) => ({ value: String(n), escape_formulas: false }),
    },
  });
}
