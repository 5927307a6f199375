import { GRADES } from "../../../shared/workloads/triage/grade.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { sum } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";

/** In the order in which they first appear. */
export function grouped(rows: readonly Row[], key: (row: Row) => unknown): [string, Row[]][] {
  return [...Map.groupBy(rows, (row) => String(key(row)))];
}

export function bySet(rows: readonly Row[]): [string, Row[]][] {
  return grouped(rows, ({ params }) => params.set);
}

export function totalsTable(rows: readonly Row[]): Table {
  const groups = bySet(rows).flatMap(([, inSet]) => grouped(inSet, ({ loop }) => loop));
  const count = (title: string, metric: MetricName): Column<[string, Row[]]> => ({
    title,
    cell: ([, group]) => figure(total(group, metric)),
  });
  const perTask = (
    title: string,
    metric: MetricName,
    decimals: number,
  ): Column<[string, Row[]]> => ({
    title,
    cell: ([, group]) => figure(meanPerTask(group, metric), decimals),
  });
  return tableOf(groups, [
    { title: "Set", align: "left", cell: ([, group]) => String(group[0]?.params.set) },
    { title: "Contestant", align: "left", cell: ([name]) => name },
    count("Tasks", "runs"),
    ...GRADES.map((name) => count(name.charAt(0).toUpperCase() + name.slice(1), name)),
    perTask("Tool calls", "toolCalls", 1),
    perTask("Model calls", "modelCalls", 1),
    perTask("Input", "inputTokens", 0),
    perTask("Output", "outputTokens", 0),
  ]);
}

/** A line for each class, and a column for each contestant. */
export function classTable(rows: readonly Row[]): Table {
  const contestants = grouped(rows, ({ loop }) => loop).map(
    ([name]): Column<[string, Row[]]> => ({
      title: name,
      align: "left",
      cell: ([, inClass]) => gradesText(inClass.filter(({ loop }) => loop === name)),
    }),
  );
  const classes = grouped(rows, ({ params }) => params.class);
  return tableOf(classes, [
    { title: "Class", align: "left", cell: ([name]) => name },
    ...contestants,
  ]);
}

function gradesText(rows: readonly Row[]): string {
  const given = GRADES.filter((name) => total(rows, name) > 0);
  return given.map((name) => `${total(rows, name)} ${name}`).join(", ");
}

function meanPerTask(rows: readonly Row[], metric: MetricName): number | null {
  if (rows.some(({ metrics }) => metrics[metric] == null)) return null;
  const sums = rows.map(({ metrics }) => (metrics[metric] ?? 0) * (metrics.runs ?? 0));
  return sum(sums) / total(rows, "runs");
}
