// Reads one loop's figure from the rows of the faults, source and durability suites.

import type { MetricName } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total, type Where } from "../../core/rows.ts";
import { SIZES } from "../suites/durability/plan.ts";
import { recoveryOf } from "../suites/faults/view.ts";
import { type Part, SHARED } from "../suites/source/parts.ts";
import { HAND, rowsIn, STOCK, type Stored, TUNED } from "./evidence.ts";
import type { Measure, Reading } from "./findings.ts";

const CANNOT: Reading = { text: "not possible", score: 0 };

/** A fault that no loop can recover from is not counted. */
export function recoveries(rows: readonly Row[]): Reading | undefined {
  const { recovered, recoverable } = recoveryOf(rows);
  const text = `${figure(recovered)} of ${figure(recoverable)}`;
  return recoverable > 0 ? { text, score: recovered / recoverable } : undefined;
}

export function linesOf(stored: Stored, owner: string, ...parts: Part[]): number {
  return total(
    parts.flatMap((part) => rowsIn(stored, "source", owner, { part })),
    "lines",
  );
}

/** Counts the lines that a loop's author writes. The hand-written loop and tuned LangGraph share some. */
export function writtenLines(stored: Stored, loop: string, ...parts: Part[]): Reading | undefined {
  const own = linesOf(stored, loop, ...parts);
  const shared = loop === HAND || loop === TUNED ? linesOf(stored, SHARED, ...parts) : 0;
  const score = own + shared;
  const text =
    loop === TUNED && shared > 0
      ? `${figure(own)}, and ${figure(shared)} of the hand-written loop's`
      : figure(score);
  return own > 0 ? { text, score } : undefined;
}

export function linesMeasure(stored: Stored): Measure {
  return {
    title: "Lines written for an agent with tools",
    read: (loop) => writtenLines(stored, loop, "loop", "tools"),
  };
}

/** In these rows each step is on the disk before the next begins, which is the same promise on both sides. */
export function savingRows(stored: Stored, loop: string, where: Where): Row[] {
  return rowsIn(stored, "durability", loop, where).filter(
    ({ params: { store, fsync, durability = "sync" } }) =>
      store !== "none" && fsync !== false && durability === "sync",
  );
}

/** The loop's row for its store in a local file. */
export function localRow(
  stored: Stored,
  loop: string,
  where: Where = { part: "crash" },
): Row | undefined {
  return savingRows(stored, loop, where).find(
    ({ params }) => params.store !== "postgres" && !params.deltaMessages,
  );
}

/** A guarantee scores only if each of `counts` was right in every trial. A row without trials is of a loop that cannot try. */
export function guarantee(
  row: Row | undefined,
  trials: MetricName,
  ...counts: MetricName[]
): Reading | undefined {
  if (!row?.metrics[trials]) return row && CANNOT;
  const [right, tried] = [total([row], ...counts), total([row], trials) * counts.length];
  return { text: `${figure(right)} of ${figure(tried)}`, score: Number(right === tried) };
}

/** A side with no row for PostgreSQL cannot save there only if the other side has such a row. */
export function databaseRuns(stored: Stored, loop: string): Reading | undefined {
  const rowOf = (one: string): Row | undefined =>
    savingRows(stored, one, { part: "crash", store: "postgres" })[0];
  const isLacking = localRow(stored, loop) && (loop === HAND ? [STOCK, TUNED] : [HAND]).some(rowOf);
  return guarantee(rowOf(loop), "kills", "finished") ?? (isLacking ? CANNOT : undefined);
}

export function bytesAt(row: Row | undefined, steps: number): number {
  return row?.metrics[`bytesAt${steps}Steps`] ?? 0;
}

/** The shortest measured run that has at least `wanted` steps, or else the longest. */
export function measuredSteps(stored: Stored, wanted = Infinity): number | undefined {
  const sizes = SIZES.filter((steps) =>
    [HAND, STOCK, TUNED].some((loop) => bytesAt(localRow(stored, loop), steps)),
  );
  return sizes.find((steps) => steps >= wanted) ?? sizes.at(-1);
}
