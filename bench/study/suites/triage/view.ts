import { GRADES } from "../../../../shared/workloads/triage/grade.ts";
import { bulletList, markdownCode, markdownText } from "../../../core/markdown.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { capital, counted, figure } from "../../../core/numbers.ts";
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
const SCRIPTED_SCORES = " Our loops' scores are scripted.";
const LIVE =
  "Each task is played once on each loop, so a small difference may be chance. The tasks of a class are variations of one fault.";

const SETS: Readonly<Record<string, string>> = {
  known: "The faults that the branching script and the scripted model were written for.",
  unseen: "Faults that were added after the scripts and the scripted model were fixed.",
};

export function triageSummary({ rows, provenance }: Results): Block[] {
  const live = provenance.source === "live";
  return [totalsTable(rows), BY_CONSTRUCTION, ...setFindings(rows, live), live ? LIVE : SCRIPTED];
}

/** Only a live model decides anything, so a scripted run is given no gain. */
function setFindings(rows: readonly Row[], live: boolean): string[] {
  return bySet(rows).map(
    ([set, inSet]) =>
      `On the ${markdownText(set)} faults, ${live ? `in this sample, ${gainFindings(inSet).conclusion}` : `as scripted, ${scriptedFinding(inSet)}`}`,
  );
}

function scriptedFinding(rows: readonly Row[]): string {
  const scores = grouped(rows, ({ loop }) => loop).map(
    ([name, own]) =>
      `${markdownCode(name)} ${figure(total(own, "solved", "explained"))} of ${figure(total(own, "runs"))}`,
  );
  return `the right answers are: ${scores.join(", ")}.`;
}

export function triageSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  return {
    setting: `${TASK} ${conditions(results)}`,
    findings: [
      BY_CONSTRUCTION,
      ...setFindings(rows, live),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    table: { ...totalsTable(rows), notes: [GRADING] },
    details: bySet(rows).map(([set, inSet]) => ({
      title: `The ${set} faults`,
      blocks: [
        SETS[set] ?? [],
        classTable(inSet),
        (live && bulletList(gainFindings(inSet).steps)) || [],
        set === "known" ? `${quotedFinding(inSet)}${live ? "" : SCRIPTED_SCORES}` : [],
      ].flat(),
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
    { title: "Participant", align: "left", cell: ([name]) => name },
    count("Tasks", "runs"),
    ...GRADES.map((name) => count(capital(name), name)),
    perTask("Tool calls", "toolCalls", 1),
    perTask("Model calls", "modelCalls", 1),
    perTask("Input", "inputTokens", 0),
    perTask("Output", "outputTokens", 0),
  ]);
}

/** A line for each class, and a column for each contestant. */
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

function meanPerTask(rows: readonly Row[], metric: MetricName): number | null {
  if (rows.some(({ metrics }) => metrics[metric] == null)) return null;
  const sums = rows.map(({ metrics }) => (metrics[metric] ?? 0) * (metrics.runs ?? 0));
  return sum(sums) / total(rows, "runs");
}

// Where a gain comes from. Each comparison changes one thing, on the same tasks.

const FIXED = "fixed-script";
const BRANCHING = "branching-script";
const PLAIN = "handwritten";
/** Someone else's figures, and the only ones here that no run gave. */
const QUOTED = { tasks: 30, script: 6, loop: 25 };

/** The rows are those of one set. */
export function gainFindings(rows: readonly Row[]): { steps: string[]; conclusion: string } {
  if (total(rows, "failures") > 0) {
    return {
      steps: [],
      conclusion: "no gain is computed, since the provider or the cap ended some plays.",
    };
  }
  const loops = loopsIn(rows);
  const base = loops.includes(PLAIN) ? PLAIN : (loops[0] as string);
  const frameworks = base === PLAIN ? loops.filter((loop) => loop !== PLAIN) : [];
  const right = (name: string): number =>
    total(of(rows, name), "solved") + total(of(rows, name), "explained");
  const wrong = (name: string): number => total(of(rows, name), "wrong");
  const step = (label: string, to: string, from: string): string =>
    `${label}: ${signed(right(to) - right(from))} right and ${signed(wrong(to) - wrong(from))} wrong, ` +
    `for ${markdownCode(to)} against ${markdownCode(from)}.`;
  const steps = [
    step("Letting the model decide", base, FIXED),
    step("Writing branches instead", BRANCHING, FIXED),
    step("The model beyond those branches", base, BRANCHING),
    ...frameworks.map((loop) => step("The framework", loop, PLAIN)),
  ];
  if (frameworks.length === 0) {
    return {
      steps,
      conclusion: `the framework's part is not measured: that takes ${PLAIN} and another loop.`,
    };
  }
  const byModel = right(base) - right(FIXED);
  const byFramework = Math.max(...frameworks.map(right)) - right(base);
  const beyondBranches = right(base) - right(BRANCHING);
  const misled = wrong(base) - wrong(FIXED);
  const price =
    misled > 0
      ? ` The plain loop is wrong in ${counted(misled, "more task")} than the fixed script.`
      : "";
  return { steps, conclusion: conclusion({ byModel, byFramework, beyondBranches }) + price };
}

function conclusion(gain: Record<"byModel" | "byFramework" | "beyondBranches", number>): string {
  const { byModel, byFramework, beyondBranches } = gain;
  if (byModel + Math.max(byFramework, 0) <= 0) return "no loop gains on the fixed script.";
  if (byModel <= 0) return "the gain shows only with the framework.";
  const source =
    byFramework > 0
      ? `${byModel} of the gain comes from letting the model decide, and ${byFramework} shows only with the framework.`
      : "the gain comes from letting the model decide, and none of it from the framework.";
  if (beyondBranches > 0) return source;
  return `${source} A script with branches gets ${beyondBranches < 0 ? "more right than" : "as many right as"} the plain loop, with no model.`;
}

/** The rows are those of the known set. */
export function quotedFinding(rows: readonly Row[]): string {
  const quoted =
    `A quoted result for this experiment is ${QUOTED.script} of ${QUOTED.tasks} for a fixed script, against ${QUOTED.loop} for a loop. ` +
    "We have no source for it, and do not know how it was graded.";
  const tasks = total(of(rows, FIXED), "runs");
  if (tasks !== QUOTED.tasks || total(rows, "failures") > 0) {
    return `${quoted} Only a run that finishes all ${QUOTED.tasks} tasks can be set beside it.`;
  }
  const scores = grouped(rows, ({ loop }) => loop).map(
    ([name, own]) =>
      `${markdownCode(name)} solves ${total(own, "solved")} and explains ${total(own, "explained")}`,
  );
  return `${quoted} Of our ${tasks}, ${scores.join("; ")}. Our mix of classes sets these scores, so a match does not confirm the quoted one.`;
}

function loopsIn(rows: readonly Row[]): string[] {
  const names = new Set(rows.map(({ loop }) => loop));
  return [...names].filter((name) => name !== FIXED && name !== BRANCHING);
}

function of(rows: readonly Row[], name: string): Row[] {
  return rows.filter(({ loop }) => loop === name);
}

function signed(difference: number): string {
  return difference < 0 ? `−${-difference}` : `+${difference}`;
}
