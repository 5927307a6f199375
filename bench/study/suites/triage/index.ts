// A hedged answer counts as wrong, and is recognised by a list of English words. In the `rotated` tasks, the
// runbook's diagnostic script misses the cause and exits with 0. No tool writes or leaves the task's folder, and
// scripts run under Node's permission model.
import { clip } from "../../../../shared/text/strings.ts";
import { SCRIPT_CONTESTANTS } from "../../../../shared/workloads/triage/contestants.ts";
import { GRADES, grade } from "../../../../shared/workloads/triage/grade.ts";
import { type Attempt, playLoop, playScript } from "../../../../shared/workloads/triage/play.ts";
import { type TriageTask, triageTasks } from "../../../../shared/workloads/triage/tasks.ts";
import { namesOf, RUN_METRICS, rounded, WIRE_METRICS } from "../../../core/metrics.ts";
import { counted } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import { mean } from "../../../core/statistics.ts";
import { notify } from "../../../core/terminal.ts";
import type { Totals } from "../../../gateway/totals.ts";
import { problemsOf } from "../../../runner/experiment.ts";
import { causeOf } from "../../../runner/figures.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { ON_PAR } from "../../../runner/parity.ts";
import { noRecordings, type Suite } from "../../../suites/suite.ts";
import { GRADE_METRICS } from "../grades.ts";
import { errorsIn, failed, type Played, playTasks, taskWork, wireMetrics } from "../tasks.ts";
import { triageSection, triageSummary } from "./view.ts";

export const triageSuite: Suite = {
  name: "triage",
  speaksResponses: true,
  question:
    "Who should choose the next step, a script or the model, and does the framework matter to that?",
  params: ["set", "class", "stream"],
  metrics: namesOf(RUN_METRICS, GRADE_METRICS, WIRE_METRICS),
  check: noRecordings("triage"),
  run: runTriage,
  summary: triageSummary,
  section: triageSection,
};

/** A script is a contestant too, and makes no call. */
type Play = Pick<Played<TriageTask, Attempt>, "task" | "loop" | "result"> & {
  readonly wire?: Totals;
};

/** This guess serves only the plan that a live run prints. */
const USUAL_CALLS_PER_TASK = 6;
const NOTE_CHARS = 160;

/** The module exports the `prepare` that `triageWork` makes of the tasks. */
interface Plan {
  readonly module: string;
  readonly tasks: typeof triageTasks;
}

const ALL: Plan = { module: import.meta.url, tasks: triageTasks };

export function triageWork({ tasks }: Plan): ReturnType<typeof taskWork> {
  return taskWork(tasks, (task, loop, { stream }) => playLoop(task, loop, stream));
}

export const prepare = triageWork(ALL);

export async function runTriage(options: SuiteOptions, plan = ALL): Promise<Measured> {
  const { played, parity, problem } = await playLoops(options, plan);

  // A cap may have ended the run early. The scripts get the tasks that the loops got.
  const reached = new Set(played.map(({ task }) => task));
  notify(`Playing the scripts on ${counted(reached.size, "task")}.`);
  const plays: Play[] = [];
  for (const task of reached) {
    for (const [loop, procedure] of Object.entries(SCRIPT_CONTESTANTS)) {
      plays.push({ task, loop, result: await playScript(task, procedure) });
    }
  }

  return { rows: rowsOf([...plays, ...played], options), parity, problem };
}

/** Runs the loops, and leaves out the scripts that they are compared with. */
export async function runTriageLoops(options: SuiteOptions): Promise<Measured> {
  const { played, ...rest } = await playLoops(options);
  return { rows: rowsOf(played, options), ...rest };
}

async function playLoops(
  options: SuiteOptions,
  plan = ALL,
): Promise<Omit<Measured, "rows"> & { played: Played<TriageTask, Attempt>[] }> {
  const { loops = ON_PAR } = options;
  const tasks = plan.tasks(options);
  const completed = await playTasks<TriageTask, Attempt>(options, {
    module: plan.module,
    loops,
    tasks,
    plannedCalls: loops.length * tasks.length * USUAL_CALLS_PER_TASK,
    parity: "required",
  });
  const { played, parity, stopped } = completed;
  return { played, parity, problem: problemsOf(completed, stopped ?? errorsIn(played, "play")) };
}

function rowsOf(plays: readonly Play[], options: SuiteOptions): Row[] {
  const cells = Map.groupBy(plays, ({ loop, task }) => `${loop} ${task.class}`);
  return [...cells.values()].map((cell) => rowOf(cell, options));
}

function rowOf(plays: readonly Play[], options: SuiteOptions): Row {
  const { loop, task } = plays[0] as Play;
  const grades = plays.map(({ result, task }) => grade(result.answer, task.truth));
  const counts = GRADES.map((name) => [name, grades.filter((given) => given === name).length]);
  const metrics = {
    runs: plays.length,
    ...Object.fromEntries(counts),
    failures: plays.filter(failed).length,
    toolCalls: mean(plays.map(({ result }) => result.toolCalls)),
    ...wireMetrics(plays),
  };
  const miss = plays.find((_, i) => grades[i] === "failed" || grades[i] === "wrong");
  const params = { set: task.set, class: task.class, stream: options.stream };
  return { loop, params, metrics: rounded(metrics), note: miss && noteOn(miss) };
}

function noteOn({ task: { id, truth }, result }: Play): string {
  const lastLine = clip(result.answer.trim().split("\n").at(-1) ?? "", NOTE_CHARS);
  const ending = result.stop === "answer" ? `it ended with "${lastLine}".` : causeOf(result);
  return `${id}, planted ${"cause" in truth ? truth.cause : truth.obstacle}: ${ending}`;
}
