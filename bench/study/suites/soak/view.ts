import { LOOP, metric } from "../../../core/columns.ts";
import { figure, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { where } from "../../../core/rows.ts";
import type { Section } from "../../../core/section.ts";
import { ratio } from "../../../core/statistics.ts";
import { type Table, tableOf } from "../../../core/table.ts";

export function soakSection({ rows }: Results): Section {
  const totals = where(rows, { part: "totals" });
  const { params = {}, metrics = {} } = totals[0] ?? {};
  const faults = where(rows, { part: "fault" }).toSorted((a, b) =>
    String(a.params.fault) < String(b.params.fault) ? -1 : 1,
  );
  return {
    setting:
      `One process holds debate after debate, ${figure(Number(params.concurrency))} at once, on a model that answers at once. ` +
      `Each request has a ${percent(Number(params.faultShare))} chance of a seeded fault. ` +
      "One of the faults is an empty account, which no retry cures, so some debates must end with an error. **Simulated.**",
    findings: [],
    table: totalsTable(rows),
    details: [
      {
        title: "The heap",
        blocks: [
          "Megabytes that survive a forced collection, buffers included. Growth is the rise of a straight line " +
            `fitted to the checkpoints, leaving out the first ${percent(Number(params.warmUpShare))} of the debates.`,
          byLoop(where(rows, { part: "checkpoint" }), "Debates", "debates", ({ metrics }) =>
            figure(metrics.heapMb, 2),
          ),
        ],
      },
      {
        title: "The faults injected, as the gateway counted them",
        blocks: [
          tableOf(totals, [
            LOOP,
            metric("Requests", "requests"),
            metric("Faults", "faultsInjected"),
            {
              title: "Share",
              cell: ({ metrics }) =>
                percent(ratio(metrics.faultsInjected ?? 0, metrics.requests ?? 0), 2),
            },
          ]),
          byLoop(faults, "Fault", "fault", ({ metrics }) => figure(metrics.faultsInjected)),
        ],
      },
    ],
    limits: [
      "A stop is the loop's own word: the faults suite judges whether an answer is right.",
      `The heap counts as flat up to ${figure(metrics.maxHeapGrowthMb, 1)} MB of growth, so a shorter soak can miss a smaller leak.`,
    ],
  };
}

/** A named stop has a column only if some debate ended with it. */
export function totalsTable(rows: readonly Row[]): Table {
  const totals = where(rows, { part: "totals" });
  const stops = Object.entries(STOP_METRICS).filter(([, name]) =>
    totals.some(({ metrics }) => metrics[name]),
  );
  return tableOf(totals, [
    LOOP,
    metric("Debates", "debates"),
    metric("Streamed", "streamedDebates"),
    ...stops.map(([stop, name]) => metric(`Stop: ${stop}`, name)),
    metric("Thrown", "thrown"),
    metric("Never ended", "neverEnded"),
    metric("Heap growth, MB", "heapGrowthMb"),
    metric("Bytes per debate", "heapGrowthBytesPerDebate"),
  ]);
}

/** Gives a line for each value of a param, and a column for each loop. */
function byLoop(
  rows: readonly Row[],
  title: string,
  param: string,
  cell: (row: Row) => string,
): Table {
  const loops = [...new Set(rows.map(({ loop }) => loop))];
  return tableOf(
    [...Map.groupBy(rows, ({ params }) => params[param])],
    [
      {
        title,
        align: "left",
        cell: ([value]) => (typeof value === "number" ? figure(value) : String(value)),
      },
      ...loops.map((loop) => ({
        title: loop,
        cell: ([, own]: [unknown, Row[]]) =>
          own
            .filter((row) => row.loop === loop)
            .map(cell)
            .join(),
      })),
    ],
  );
}

/** The metric that counts each named stop. */
export const STOP_METRICS = {
  answer: "stopAnswer",
  error: "stopError",
  max_steps: "stopMaxSteps",
  max_cost: "stopMaxCost",
  timeout: "stopTimeout",
  aborted: "stopAborted",
  truncated: "stopTruncated",
} as const;
