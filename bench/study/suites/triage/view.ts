import { GRADES } from "../../../../shared/workloads/triage/grade.ts";
import { LOOP, metric, param } from "../../../core/columns.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { capital } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import type { Block, Section } from "../../../core/section.ts";
import { sum } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";

const TASK =
  "Each contestant must find the planted cause of an outage in a real folder, with the same tools to list, read and run. " +
  "`fixed-script` runs one entry point and knows its exit codes. `branching-script` has a branch for each known fault. In a loop, the model chooses each step.";
const GRADING =
  "An answer is right if it names the cause (solved), or the true reason why none can be found (explained). " +
  "It is wrong if it names another cause, or hedges on one. All else has failed. Calls and tokens are means per task.";
const SCRIPTED =
  "A script plays the model, and dictates the loops' scores. They test the machinery, and are no evidence about real models.";
export const BY_CONSTRUCTION =
  "The gap between the fixed script and a loop follows from how the tasks were built: that script can solve one class of them, " +
  "and we chose the size of each class. It is no evidence of what a loop buys.";
const QUOTED =
  "A quoted result for this experiment is 6 of 30 for a fixed script, against 25 for a loop. We have no source for it, " +
  "and do not know how it was graded. Our mix of classes sets our scores, so a match does not confirm the quoted one.";
const LIVE =
  "Each task is played once on each loop, so a small difference may be chance. The tasks of a class are variations of one fault.";

const PER_TASK = ["toolCalls", "modelCalls", "inputTokens", "outputTokens"] as const;

const SETS: Readonly<Record<string, string>> = {
  known: "The faults that the branching script and the scripted model were written for.",
  unseen: "Faults that were added after the scripts and the scripted model were fixed.",
};

export function triageSummary({ rows, provenance }: Results): Block[] {
  const live = provenance.source === "live";
  return [totalsTable(rows), BY_CONSTRUCTION, live ? LIVE : SCRIPTED];
}

export function triageSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  return {
    setting: `${TASK} ${conditions(results)}`,
    findings: [BY_CONSTRUCTION, ...parity.map((pair) => parityFinding(pair, "task"))],
    table: { ...totalsTable(rows), notes: [GRADING] },
    details: bySet(rows).map(([set, inSet]) => ({
      title: `The ${set} faults`,
      blocks: [SETS[set] ?? [], classTable(inSet), set === "known" ? QUOTED : []].flat(),
    })),
    limits: [
      live ? LIVE : SCRIPTED,
      "One model wrote both the contestants and the unseen faults, so those are no blind test.",
    ],
  };
}

/** The groups are in the order in which they first appear. */
function grouped(rows: readonly Row[], key: (row: Row) => unknown): [string, Row[]][] {
  return [...Map.groupBy(rows, (row) => String(key(row)))];
}

function bySet(rows: readonly Row[]): [string, Row[]][] {
  return grouped(rows, ({ params }) => params.set);
}

function totalsTable(rows: readonly Row[]): Table {
  const groups = bySet(rows).flatMap(([, inSet]) => grouped(inSet, ({ loop }) => loop));
  return tableOf(
    groups.map(([, own]) => totalOf(own)),
    [
      param("Set", "set"),
      { ...LOOP, title: "Contestant" },
      metric("Tasks", "runs"),
      ...GRADES.map((name) => metric(capital(name), name)),
      metric("Tool calls", "toolCalls", 1),
      metric("Model calls", "modelCalls", 1),
      metric("Input", "inputTokens"),
      metric("Output", "outputTokens"),
    ],
  );
}

/** Makes one row of a contestant's classes, with sums of the grades and means per task of the rest. */
function totalOf(own: readonly Row[]): Row {
  const sums = (["runs", ...GRADES] as const).map((name) => [name, total(own, name)]);
  const means = PER_TASK.map((name) => [name, meanPerTask(own, name)]);
  return { ...(own[0] as Row), metrics: Object.fromEntries([...sums, ...means]) };
}

/** Gives a line for each class, and a column for each contestant. */
function classTable(rows: readonly Row[]): Table {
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

function meanPerTask(rows: readonly Row[], name: MetricName): number | null {
  if (rows.some(({ metrics }) => metrics[name] == null)) return null;
  const sums = rows.map(({ metrics }) => (metrics[name] ?? 0) * (metrics.runs ?? 0));
  return sum(sums) / total(rows, "runs");
}
