// The evaluator of the rules, which names a winner for each, and the tables that show the findings.

import { exactly } from "../../core/comparison.ts";
import { capital, NO_FIGURE, ratioText } from "../../core/numbers.ts";
import type { Estimate } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { columnTitle, HAND, type Lead, LOOPS, nameOf, STOCK, TUNED } from "./evidence.ts";
import { leadOf } from "./speed.ts";

/** One loop's figure. The score is what a rule compares. */
export interface Reading {
  readonly text: string;
  readonly score?: number;
}

/** One line of a table with a column for each loop. All its text is plain. */
export interface Measure {
  /** Says what was measured, and under which conditions. */
  readonly title: string;
  /** Gives undefined where the loop was not measured. */
  read(loop: string): Reading | undefined;
  /** What a reader must know to weigh the figures. */
  readonly note?: string;
}

/** A measure that reads each loop's text from its row among `rows`. */
export function measureOf<T extends { readonly loop: string }>(
  rows: readonly T[],
  title: string,
  text: (row: T) => string,
): Measure {
  return {
    title,
    read: (name) => rows.filter(({ loop }) => loop === name).map((row) => ({ text: text(row) }))[0],
  };
}

export interface Rule extends Measure {
  readonly suite: string;
  readonly topic: string;
  /** The forms of LangGraph that may stand for its side. The first with a reading does. */
  readonly rivals?: readonly string[];
  /** The lower score wins unless this is set. */
  readonly higherWins?: boolean;
  /** The share by which the scores must differ. */
  readonly margin?: number;
  /** The winner, where scores cannot name it. A timing has its `ratio` too. */
  readonly lead?: Lead;
  readonly ratio?: Estimate | null;
  /** Why no winner can be named, whatever the figures. */
  readonly doubt?: string;
}

export interface Finding extends Rule {
  readonly lead: Lead;
  readonly rival: string;
  /** The finding in whole sentences. */
  readonly text: string;
}

/** Gives a finding for each rule that has a reading of both sides. Two scores of zero settle nothing. */
export function findingsOf(...rules: readonly (Rule | undefined)[]): Finding[] {
  return rules.flatMap((rule) => {
    const rival = rule && (rule.rivals ?? [STOCK, TUNED]).find(rule.read);
    const [ours, theirs] = rival ? [HAND, rival].map(rule.read) : [];
    if (!rule || !rival || !ours || !theirs) return [];
    const ratio = Number(theirs.score) / Number(ours.score);
    const scored = leadOf(exactly(rule.higherWins ? 1 / ratio : ratio), rule.margin ?? 0);
    const figures = `${ours.text} on ${nameOf(HAND)} and ${theirs.text} on ${nameOf(rival)}`;
    const sentence = `${rule.title}: ${figures}${rule.ratio ? `, a ratio of ${ratioText(rule.ratio)}` : ""}.`;
    const note = [rule.doubt && `No side wins, since ${rule.doubt}.`, rule.note]
      .filter(Boolean)
      .join(" ");
    const lead = rule.doubt ? "open" : (rule.lead ?? scored);
    return { ...rule, rival, lead, note, text: `${sentence} ${note}`.trim() };
  });
}

const WINNERS = { [HAND]: "Hand-written", [TUNED]: "LangGraph", tie: "Tie", open: "Not settled" };
const MEASURE: Column<Measure> = { title: "Measure", align: "left", cell: ({ title }) => title };
const WINNER: Column<Finding> = {
  title: "Winner",
  align: "left",
  cell: ({ lead }) => WINNERS[lead],
};

function loopColumn(loop: string): Column<Measure> {
  return { title: columnTitle(loop), cell: ({ read }) => read(loop)?.text ?? NO_FIGURE };
}

/** The table has a column for each of `loops` that has a figure, and then the columns in `more`. */
export function measureTable<T extends Measure>(
  measures: readonly T[],
  loops: readonly string[] = LOOPS,
  more: readonly Column<T>[] = [],
): Table {
  const measured = loops.filter((loop) => measures.some(({ read }) => read(loop)));
  return tableOf(measures, [MEASURE, ...measured.map(loopColumn), ...more]);
}

function notesOf(findings: readonly Finding[]): string[] {
  return [
    ...new Set(findings.flatMap(({ topic, note }) => (note ? `${capital(topic)}: ${note}` : []))),
  ];
}

/** Who wins where, with a column for each side. */
export function winnerTable(findings: readonly Finding[]): Table {
  const usual = findings[0]?.rival ?? STOCK;
  const langGraph: Column<Finding> = {
    title: columnTitle(usual),
    cell: ({ read, rival }) =>
      `${read(rival)?.text}${rival === usual ? "" : ` on ${nameOf(rival)}`}`,
  };
  const sorted = Object.keys(WINNERS).flatMap((side) =>
    findings.filter(({ lead }) => lead === side),
  );
  return { ...measureTable(sorted, [HAND], [langGraph, WINNER]), notes: notesOf(sorted) };
}

/** Every form of LangGraph, with the ratio of each timing. */
export function findingTable(findings: readonly Finding[]): Table {
  const ratio: Column<Finding> = {
    title: "Ratio",
    cell: ({ ratio }) => (ratio ? ratioText(ratio) : ""),
  };
  return { ...measureTable(findings, undefined, [ratio, WINNER]), notes: notesOf(findings) };
}
