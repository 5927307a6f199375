import { FAILED, LOOP, metric, param } from "../../core/columns.ts";
import { ratioOf } from "../../core/comparison.ts";
import { figure, NO_FIGURE, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { latency, legendFor } from "../debate/tables.ts";
import { LADDER } from "./plan.ts";

/** The rows of one pattern under the same conditions, one for each loop. */
export type Group = readonly Row[];

export function groupsOf(rows: readonly Row[]): Group[] {
  return [...Map.groupBy(rows, ({ params }) => JSON.stringify(params)).values()];
}

export function rowOf(group: Group, loop: string): Row | undefined {
  return group.find((row) => row.loop === loop);
}

const PATTERN: Column<Group> = {
  title: "Pattern",
  align: "left",
  cell: ([row]) => String(row?.params.pattern),
};

export function rowsTable(rows: readonly Row[]): Table {
  const table = tableOf(rows, [
    param("Pattern", "pattern"),
    LOOP,
    { title: "p50 ms", cell: (row) => latency(row, 50, 1) },
    { title: "p95 ms", cell: (row) => latency(row, 95, 1) },
    metric("CPU ms/run", "cpuMsPerRun"),
    metric("Calls", "modelCalls", 1),
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    FAILED,
  ]);
  return { ...table, notes: legendFor(rows, 95) };
}

/** Undefined unless two rungs of the ladder were measured. */
export function ratioTable(groups: readonly Group[]): Table | undefined {
  const [hand, mixed, framework] = LADDER;
  const steps = [
    { title: "Engine", from: hand, to: mixed },
    { title: "Agents", from: mixed, to: framework },
    { title: "Both", from: hand, to: framework },
  ].filter(({ from, to }) => groups.some((group) => rowOf(group, from) && rowOf(group, to)));
  if (steps.length === 0) return undefined;
  const columns = Object.entries({ p50: "p50Ms", CPU: "cpuMsPerRun" } as const).flatMap(
    ([what, name]) =>
      steps.map(({ title, from, to }) => ({
        title: `${title}: ${what}`,
        cell(group: Group): string {
          const [base, other] = [rowOf(group, from), rowOf(group, to)];
          return base && other ? ratioText(ratioOf({ base, other }, name)) : NO_FIGURE;
        },
      })),
  );
  return tableOf(groups, [PATTERN, ...columns]);
}

const TEAMS: Readonly<Record<string, string>> = {
  "single-call": "A single call, with no tool",
  "single-agent": "A single agent",
  "sub-agents": "Several agents: gather, then summarise",
  orchestrator: "Several agents: orchestrator and workers",
};

/** Of one loop's rows. A failed run stops spending early, so a row with one gives no multiple. */
export function multiplesTable(rows: readonly Row[]): Table {
  const rowFor = (pattern: string): Row | undefined =>
    rows.find(({ params }) => params.pattern === pattern);
  const tokens = (row?: Row): number | null | undefined =>
    row?.metrics.failures ? null : row?.metrics.totalTokens;
  const against = (title: string, pattern: string): Column<Row> => ({
    title,
    cell(row): string {
      const multiple = ratio(tokens(row), tokens(rowFor(pattern)));
      return multiple === null ? NO_FIGURE : `${figure(multiple, 1)}×`;
    },
  });
  return tableOf(
    Object.keys(TEAMS).flatMap((pattern) => rowFor(pattern) ?? []),
    [
      { title: "Done by", align: "left", cell: ({ params }) => TEAMS[`${params.pattern}`] ?? "" },
      metric("Calls", "modelCalls", 1),
      metric("Tokens", "totalTokens"),
      against("Against a single call", "single-call"),
      against("Against a single agent", "single-agent"),
    ],
  );
}
