import { LOOP, metric } from "../../core/columns.ts";
import type { MetricName, Metrics } from "../../core/metrics.ts";
import { figure, NO_FIGURE, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { SIZES, setUpName } from "./plan.ts";
import { added } from "./timing.ts";

const STATE: Column<Row> = {
  title: "State",
  align: "left",
  cell: ({ params }) => setUpName(params),
};

function outOf(title: string, name: MetricName, whole: MetricName): Column<Row> {
  return { title, cell: ({ metrics }) => `${figure(metrics[name])}/${figure(metrics[whole])}` };
}

export function killTable(rows: readonly Row[]): Table {
  return tableOf(
    where(rows, { part: "crash" }).filter(({ metrics }) => metrics.kills),
    [
      LOOP,
      STATE,
      outOf("Finished", "finished", "kills"),
      metric("Distinct points", "killPoints"),
      metric("Model calls repeated", "repeatedModelCalls"),
      metric("Tool effects repeated", "repeatedToolEffects"),
      metric("Kills that repeated more than one", "beyondInFlight"),
      metric("Model calls saved per kill", "modelCallsSavedPerKill"),
    ],
  );
}

export function costTable(rows: readonly Row[]): Table {
  const all = where(rows, { part: "crash" });
  const addedColumn = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell(row): string {
      const baseline = all.find(({ loop, params }) => loop === row.loop && params.store === "none");
      if (!baseline?.rounds || !row.rounds || row === baseline) return NO_FIGURE;
      const { value, interval } = added(row.rounds, baseline.rounds, name);
      return `${figure(value, 2)} (${interval?.map((end) => figure(end, 2)).join(" to ") ?? "one round"})`;
    },
  });
  return tableOf(all, [
    LOOP,
    STATE,
    metric("Step ms", "msPerStep"),
    addedColumn("Added ms", "msPerStep"),
    addedColumn("Added CPU ms", "cpuMsPerStep"),
    metric("Start ms", "startMs"),
    metric("Resume ms", "resumeMs"),
    {
      title: "Break-even",
      cell: ({ metrics: { breakEvenCrashRate: rate } }) =>
        rate === null ? "never" : percent(rate, 2),
    },
  ]);
}

/** The exponent between the two largest sizes that were measured: 1 is linear. */
export function growth(metrics: Metrics): number | null {
  const bytes = (steps: number): number => metrics[`bytesAt${steps}Steps`] ?? 0;
  const [from, to] = SIZES.filter(bytes).slice(-2);
  return from && to ? Math.log(bytes(to) / bytes(from)) / Math.log(to / from) : null;
}

export function sizeTable(rows: readonly Row[]): Table {
  const saved = where(rows, { part: "crash" }).filter(({ params }) => params.store !== "none");
  const sizes = SIZES.filter((steps) =>
    saved.some(({ metrics }) => metrics[`bytesAt${steps}Steps`]),
  );
  const kB = (row: Row, steps: number): number | null =>
    ratio(row.metrics[`bytesAt${steps}Steps`], 1000);
  return tableOf(saved, [
    LOOP,
    STATE,
    ...sizes.map((steps) => ({
      title: `kB at ${steps} steps`,
      cell: (row: Row) => figure(kB(row, steps)),
    })),
    { title: "Growth", cell: ({ metrics }) => figure(growth(metrics), 2) },
  ]);
}

export function approvalTable(rows: readonly Row[]): Table {
  return tableOf(where(rows, { part: "approval" }), [
    LOOP,
    STATE,
    outOf("Approved, and ran once", "approved", "verdicts"),
    outOf("Rejected, and never ran", "rejected", "verdicts"),
  ]);
}

export function raceTable(rows: readonly Row[]): Table {
  return tableOf(where(rows, { part: "race" }), [
    LOOP,
    STATE,
    { title: "Lease", align: "left", cell: ({ params }) => (params.lease ? "yes" : "no") },
    outOf("Tool ran once", "exactlyOnce", "races"),
    metric("One was refused", "refused"),
    metric("Model calls repeated", "repeatedModelCalls"),
    outOf("State right afterwards", "readableAfter", "races"),
  ]);
}
