import { LOOP, metric, param } from "../../core/columns.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { sum } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";

export function gateTable(rows: readonly Row[]): Table {
  const columns = {
    Runs: "runs",
    Pass: "passed",
    Fail: "failed",
    Inconclusive: "inconclusive",
    "Seconds a run": "meanSec",
  } as const;
  return tableOf(rows, [
    {
      title: "Gate",
      align: "left",
      cell: ({ params }) => (params.against ? "--against" : "shipped budgets"),
    },
    param("Planted", "planted"),
    { ...LOOP, title: "In" },
    ...Object.entries(columns).map(([title, name]) => metric(title, name)),
    metric("Median CPU ratio", "cpuRatio"),
    { title: "Failed on", align: "left", cell: ({ note }) => note ?? "" },
  ]);
}

export function gateSection({ rows }: Results): Section {
  const outcomes = (planted: boolean, name: MetricName): string =>
    figure(
      sum(
        rows.flatMap(({ params, metrics }) =>
          (params.planted !== "nothing") === planted ? (metrics[name] ?? 0) : [],
        ),
      ),
    );
  const tallied = (planted: boolean): string =>
    `${outcomes(planted, "failed")} of ${outcomes(planted, "runs")} runs, and was inconclusive in ${outcomes(planted, "inconclusive")}`;
  return {
    setting: "`loop-bench check`, run again and again on a copy of the project. **Simulated.**",
    findings: [
      `With nothing planted, the gate gave a false alarm in ${tallied(false)}.`,
      `It caught a planted regression in ${tallied(true)}.`,
    ],
    details: [
      {
        title: "Each plant",
        blocks: [
          "With a plant, only a fail is a catch. The `--against` rows keep one count budget, so that the comparison with the commit decides.",
          gateTable(rows),
        ],
      },
    ],
    limits: [
      "The rates hold for these plants, on this machine.",
      "The CPU plant is a fixed busy wait, sized from the unchanged runs, and the median ratio shows what it came to.",
    ],
  };
}
