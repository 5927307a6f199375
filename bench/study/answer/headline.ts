// The table that leads the report and the README: each loop on streamed replies, at a real model's pace.

import { MARGIN, TOLERANCE } from "../../core/comparison.ts";
import { counted, figure, percent, timeText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { Table } from "../../core/table.ts";
import { SHARED_LEVEL } from "../../suites/load/plan.ts";
import { capacityMeasure, coresMeasure, mainGroups } from "./capacity.ts";
import { HAND, loadOf, modelWords, STOCK, type Stored, soundRun } from "./evidence.ts";
import { measureOf, measureTable, type Rule } from "./findings.ts";
import { linesMeasure } from "./readings.ts";
import { cpuText } from "./speed.ts";

/** The rows of the level that every loop was given, under the conditions of the main capacities. */
export function sharedRows(stored: Stored): Row[] {
  const [group = []] = mainGroups(stored);
  const { profile, stream } = group[0]?.params ?? {};
  const level = { load: "closed", concurrency: SHARED_LEVEL, speed: undefined, store: undefined };
  const rows = where(soundRun(stored, "load")?.rows ?? [], { ...level, profile, stream });
  return group.some(({ value }) => value) && rows.length === group.length ? rows : [];
}

function p95Text({ metrics }: Row): string {
  return timeText(metrics.p95Ms);
}

/** It is undefined without a search for capacity in which all loops shared a level. */
export function headlineTable(stored: Stored): Table | undefined {
  const rows = sharedRows(stored);
  const [first] = rows;
  if (!first) return undefined;
  const [group = [], ...others] = mainGroups(stored);
  const saving = others.find(([one]) => one?.params.store);
  const saved = saving && capacityMeasure(saving, "Capacity with each step saved");
  const measures = [
    measureOf(rows, `p95 of a debate, ${SHARED_LEVEL} at once`, p95Text),
    measureOf(rows, "Input tokens of a debate", ({ metrics }) => figure(metrics.inputTokens)),
    measureOf(rows, "Cache hits", ({ metrics }) => percent(metrics.cacheHitRate)),
    measureOf(rows, `CPU per call, ${SHARED_LEVEL} at once`, cpuText),
    capacityMeasure(group, "Capacity of one process"),
    coresMeasure(group),
    ...(saved
      ? [measureOf(rows, saved.title, ({ loop }) => saved.read(loop)?.text ?? "not measured")]
      : []),
    linesMeasure(stored),
  ].filter(({ read }) => rows.every(({ loop }) => read(loop)));
  const { cores } = soundRun(stored, "load")?.provenance ?? {};
  const notes = [
    `A debate takes ${figure(first.metrics.modelCalls)} calls to ${modelWords(first)}, and its replies are ${first.params.stream ? "" : "not "}streamed. ` +
      `p95 is the time within which 95% of debates finish. Capacity is the number of debates at once at which p95 has risen by ${MARGIN}, with its 95% interval in brackets. ` +
      "A call costs less CPU at that load, since its chunks are then read together. " +
      `We measured on ${counted(cores ?? 0, "core")}${saved ? ", which the database shared" : ""}.`,
  ];
  return { ...measureTable(measures), notes };
}

/** Users wait equally long if their times are within the margin, and the load is below the whole interval of each capacity. */
export function waitRule(stored: Stored): Rule | undefined {
  const rows = sharedRows(stored);
  const [base, other] = [HAND, STOCK].map((name) => rows.find(({ loop }) => loop === name));
  if (!base || !other) return undefined;
  const [group = []] = mainGroups(stored);
  const holds = (name: string): boolean =>
    group.some(({ loop, low }) => loop === name && low >= SHARED_LEVEL);
  const gap = Math.abs(Math.log(Number(other.metrics.p95Ms) / Number(base.metrics.p95Ms)));
  return {
    ...measureOf(rows, `p95 of a debate, ${loadOf(base)}`, p95Text),
    suite: "load",
    topic: "latency below capacity",
    lead: holds(HAND) && holds(STOCK) && gap <= Math.log(1 + TOLERANCE) ? "tie" : "open",
  };
}
