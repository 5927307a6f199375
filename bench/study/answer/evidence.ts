// Finding rows in stored results, and the words for what was found.

import { markdownCode } from "../../core/markdown.ts";
import { capital, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Where } from "../../core/rows.ts";
import { where } from "../../core/rows.ts";
import { profileOf } from "../../suites/tables.ts";

export type Stored = readonly Results[];

export const HAND = "handwritten";
export const STOCK = "langgraph-stock";
export const TUNED = "langgraph";
export const DEFAULT = "langgraph-default";
export const EARLIER = "langgraph-0.2";
export const LOOPS = [HAND, DEFAULT, STOCK, TUNED];

const NAMES = new Map([
  [HAND, "the hand-written loop"],
  [STOCK, "stock LangGraph"],
  [TUNED, "tuned LangGraph"],
  [DEFAULT, "plain createAgent"],
  [EARLIER, "LangGraph 0.2"],
]);

/** Every form of LangGraph is on the side that has the tuned one's name. */
export type Winner = typeof HAND | typeof TUNED;

/** Who wins. `open` is for figures that show neither a win nor a tie. */
export type Lead = Winner | "tie" | "open";

/**
 * A run that failed counts as absent. So does work that conclusions do not speak of, which is a load
 * of anything but debates, and a workload that is not a recording of conversations.
 */
export function soundRun(stored: Stored, suite: string): Results | undefined {
  const run = stored.find((results) => results.suite === suite && !results.problem);
  if (suite === "workload") return run?.recording && run;
  return suite === "load" && run?.rows.some(({ params }) => params.workload) ? undefined : run;
}

/** The suite that tokens and memory are quoted from, and the name of one of its runs. */
export function mainWork(stored: Stored): { suite: string; unit: string } {
  return soundRun(stored, "workload") && !soundRun(stored, "debate")
    ? { suite: "workload", unit: "conversation" }
    : { suite: "debate", unit: "debate" };
}

export function isLive(stored: Stored, suite: string): boolean {
  return soundRun(stored, suite)?.provenance.source === "live";
}

export function rowsIn(stored: Stored, suite: string, loop: string, params: Where = {}): Row[] {
  return where(soundRun(stored, suite)?.rows ?? [], params).filter((row) => row.loop === loop);
}

/** The loop's row under the same conditions as `like`. */
export function rowLike(stored: Stored, suite: string, loop: string, like: Row): Row | undefined {
  return rowsIn(stored, suite, loop, {
    steps: undefined,
    speed: undefined,
    store: undefined,
    ...like.params,
  })[0];
}

export function nameOf(loop: string): string {
  return NAMES.get(loop) ?? markdownCode(loop);
}

/** As `nameOf`, for plain text. */
export function plainName(loop: string): string {
  return NAMES.get(loop) ?? loop;
}

/** The LangGraph that a suite's findings speak of: the one that people ship, where it was run. */
export function langGraphIn(stored: Stored, suite: string): string {
  return [STOCK, TUNED].find((loop) => rowsIn(stored, suite, loop).length > 0) ?? DEFAULT;
}

/** Such as "Stock LangGraph". A user's own contestant keeps its name. */
export function columnTitle(loop: string): string {
  return loop === HAND ? "Hand-written" : NAMES.has(loop) ? capital(nameOf(loop)) : loop;
}

/** The hand-written loop, then LangGraph as it is most often used, and then the rest as they come. */
export function inOrder<T>(items: readonly T[], loopOf: (item: T) => string): T[] {
  const known = [...NAMES.keys()];
  const rank = (item: T): number =>
    NAMES.has(loopOf(item)) ? known.indexOf(loopOf(item)) : known.length;
  return items.toSorted((a, b) => rank(a) - rank(b));
}

export function command(suites: string, flags = ""): string {
  return `\`${`loop-bench run --suite ${suites} ${flags}`.trim()}\``;
}

/** What a call of this row's simulated model takes. Undefined for a real model. */
export function modelMs({ params }: Row): number | undefined {
  return profileOf(params.profile)?.medianMs;
}

export function speedOf(callMs: number): string {
  if (callMs === 0) return "zero-delay";
  return callMs < 1000 ? `${figure(callMs)} ms` : `${figure(callMs / 1000, 1)} s`;
}

/** Such as "500 ms model, streamed". */
export function modelOf(row: Row): string {
  const ms = modelMs(row);
  const real = row.params.profile === "recorded" ? "recorded" : "live";
  const speed = ms === undefined ? real : speedOf(ms);
  return `${speed} model${row.params.stream ? ", streamed" : ""}`;
}

/** Such as "a model that takes 500 ms a call". */
export function modelWords(row: Row): string {
  const ms = modelMs(row);
  if (ms === undefined) return `a ${modelOf(row).replace(", streamed", "")}`;
  return `a model that ${ms === 0 ? "answers at once" : `takes ${speedOf(ms)} a call`}`;
}

/** Such as "100 at once, 500 ms model". */
export function loadOf(row: Row): string {
  return `${figure(Number(row.params.concurrency))} at once, ${modelOf(row)}`;
}

/** Such as ", 2 of 100 failed". It is empty if no run failed. */
export function failedText({ metrics: { failures, runs } }: Row): string {
  return failures ? `, ${figure(failures)} of ${figure(runs)} failed` : "";
}
