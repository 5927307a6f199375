import { equalJson } from "../../../shared/text/strings.ts";
import { LOOP, metric, param } from "../../core/columns.ts";
import { figure, NO_FIGURE } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";

const CACHE: Column<Row> = {
  title: "Cache",
  align: "left",
  cell: cacheName,
};
const COST = metric("Cost", "costInInputTokens");
const RATES: Column<Row>[] = [
  metric("Hit rate", "cacheHitRate"),
  metric("Best possible", "bestHitRate"),
];
const TOKENS: Column<Row>[] = [
  metric("Input", "inputTokens"),
  metric("Uncached", "uncachedTokens"),
  metric("Written", "cacheWriteTokens"),
  metric("Read", "cacheReadTokens"),
  metric("Output", "outputTokens"),
];

export function cacheName({ params: { cache, breakpoints } }: Row): string {
  return cache === "explicit"
    ? `${cache}, breakpoints ${breakpoints ? "on" : "off"}`
    : String(cache);
}

export function lowestConcurrency(rows: readonly Row[]): number {
  return Math.min(...rows.map(({ params }) => Number(params.concurrency)));
}

/** The clean conversation from a cold start, at the lowest concurrency. */
export function headlineRows(rows: readonly Row[]): Row[] {
  const concurrency = lowestConcurrency(rows);
  return where(rows, { workload: "conversation", mistake: "none", start: "cold", concurrency });
}

export function headlineTable(rows: readonly Row[]): Table {
  return tableOf(merged(headlineRows(rows)), [CACHE, LOOP, ...TOKENS, ...RATES, COST]);
}

export function fullTable(rows: readonly Row[]): Table {
  const conditions = [CACHE, param("At once", "concurrency"), param("Start", "start"), LOOP];
  const failed = rows.some(({ metrics }) => metrics.failures) ? [metric("Failed", "failures")] : [];
  return tableOf(merged(rows), [...conditions, ...TOKENS, ...RATES, COST, ...failed]);
}

/** Holds each of `shown` against the same row without the mistake, which is in `all`. */
export function mistakesTable(shown: readonly Row[], all: readonly Row[]): Table {
  function against({ loop, params, metrics }: Row): string {
    const clean = where(all, { ...params, mistake: "none" }).find((row) =>
      loop.split(", ").includes(row.loop),
    );
    const [cost, base] = [metrics.costInInputTokens, clean?.metrics.costInInputTokens];
    return cost && base ? `${figure(cost / base, 2)}×` : NO_FIGURE;
  }
  const relative = { title: "Cost against no mistake", cell: against };
  const columns = [CACHE, param("Mistake", "mistake"), LOOP, ...TOKENS, ...RATES, COST, relative];
  return tableOf(merged(shown), columns);
}

/** Loops with the same figures under the same conditions share a line. */
export function merged(rows: readonly Row[]): Row[] {
  const groups = Map.groupBy(rows, ({ params }) => JSON.stringify(params));
  return [...groups.values()].flatMap((group) =>
    group.flatMap((row) => {
      const same = group.filter(({ metrics }) => equalJson(metrics, row.metrics));
      return same[0] === row ? { ...row, loop: same.map(({ loop }) => loop).join(", ") } : [];
    }),
  );
}
