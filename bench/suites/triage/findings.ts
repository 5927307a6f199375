// Where a gain comes from. Each comparison changes one thing, on the same tasks.
import { markdownCode } from "../../core/markdown.ts";
import { counted } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { grouped } from "./tables.ts";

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
  return `${quoted} Of our ${tasks}, ${scores.join("; ")}. The mix of classes sets the fixed script's score, so a match does not confirm the quoted one.`;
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
