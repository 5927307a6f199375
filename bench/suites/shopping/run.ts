import type { RunResult } from "../../../shared/agent/loop.ts";
import {
  type Errand,
  goShopping,
  MAX_STEPS,
  type Setup,
} from "../../../shared/workloads/shopping/shopping.ts";
import { GRADES, gradeAnswer, wishesOf } from "../../../shared/workloads/shopping/wishes.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { mean } from "../../core/statistics.ts";
import type { TaskOptions } from "../../runner/drivers/tasks.ts";
import {
  errorsIn,
  failed,
  type Played,
  playTasks,
  taskWork,
  wireMetrics,
} from "../../runner/drivers/tasks.ts";
import { problemsOf } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { ON_PAR } from "../../runner/parity.ts";
import { wasteOf } from "./waste.ts";

type Trip = Played<Errand, RunResult & Outcome>;

const SETUPS: readonly Setup[] = (["present", "absent"] as const).flatMap((stopInstruction) =>
  (["clear", "vague"] as const).flatMap((descriptions) =>
    (["off", "on"] as const).map((guard) => ({ stopInstruction, descriptions, guard })),
  ),
);
const QUICK_SURPRISES = ["mostly-plastic", "all-three"];
const USUAL_STEPS = 6;

export const prepare = taskWork(errandsOf, async (errand, loop, { stream }) => {
  const run = await goShopping(loop, errand, { stream });
  return { ...run, transcript: [run.stop, run.added] };
});

function errandsOf({ seed, quick }: TaskOptions): Errand[] {
  const wishes = wishesOf(seed).filter(
    ({ surprise }) => !quick || QUICK_SURPRISES.includes(surprise),
  );
  // Wish by wish, so that a run which meets its cap has tried every setup about as often.
  return wishes.flatMap((wish) =>
    SETUPS.map((setup) => ({ ...setup, wish, id: `${wish.surprise}-${nameOf(setup)}` })),
  );
}

export async function runShopping(options: SuiteOptions): Promise<Measured> {
  const { loops = ON_PAR } = options;
  const tasks = errandsOf(options);
  const completed = await playTasks<Errand, Trip["result"]>(options, {
    module: import.meta.url,
    loops,
    tasks,
    plannedCalls: loops.length * tasks.length * USUAL_STEPS,
    parity: "required",
  });
  const { played, parity, stopped } = completed;
  const groups = Map.groupBy(played, ({ task, loop }) => `${nameOf(task)} ${loop}`);
  const rows = [...groups.values()].map((trips) => rowOf(trips, options));
  return { rows, parity, problem: problemsOf(completed, stopped ?? errorsIn(played, "task")) };
}

function nameOf({ stopInstruction, descriptions, guard }: Setup): string {
  return `${stopInstruction}-${descriptions}-${guard}`;
}

function rowOf(trips: readonly Trip[], options: SuiteOptions): Row {
  const { loop, task } = trips[0] as Trip;
  const graded = trips.map(({ task: { wish }, result: { stop, text } }) => ({
    surprise: wish.surprise,
    ...(stop === "answer" ? gradeAnswer(wish, text) : { grade: "failed", fault: stop }),
  }));
  const wastes = trips.map(({ result, entries }) => wasteOf(result, entries));
  const wasted = wastes.flatMap(({ wastedTokens }) => wastedTokens ?? []);
  const metrics = {
    runs: trips.length,
    failures: trips.filter(failed).length,
    ...Object.fromEntries(
      GRADES.map((name) => [name, graded.filter(({ grade }) => grade === name).length]),
    ),
    runaways: trips.filter(({ result }) => result.stop === "max_steps").length,
    steps: mean(trips.map(({ result }) => result.modelCalls)),
    repeatedCalls: mean(wastes.map(({ repeatedCalls }) => repeatedCalls)),
    wastedTokens: wasted.length === trips.length ? mean(wasted) : null,
    ...wireMetrics(options, trips),
  };
  const { stopInstruction, descriptions, guard } = task;
  const faults = graded.flatMap(({ surprise, fault }) => (fault ? `${surprise}: ${fault}` : []));
  return {
    loop,
    params: { stopInstruction, descriptions, guard, maxSteps: MAX_STEPS, stream: options.stream },
    metrics: rounded(metrics),
    note: faults.join("; ") || undefined,
  };
}
