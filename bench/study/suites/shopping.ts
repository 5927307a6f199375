// An answer is `best`, `acceptable` if it fits but costs more, `wrong`, or `failed` if it recommends nothing. A
// task that still calls tools after 12 steps is a runaway.
import type { RunResult } from "../../../shared/agent/loop.ts";
import { repeatGuard } from "../../../shared/agent/repeat-guard.ts";
import { InputError } from "../../../shared/input-error.ts";
import {
  type Errand,
  goShopping,
  MAX_STEPS,
  type Setup,
} from "../../../shared/workloads/shopping/shopping.ts";
import { GRADES, gradeAnswer, wishesOf } from "../../../shared/workloads/shopping/wishes.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { LOOP, metric, param } from "../../core/columns.ts";
import {
  type MetricName,
  namesOf,
  RUN_METRICS,
  rounded,
  WIRE_METRICS,
} from "../../core/metrics.ts";
import { counted, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { mean, sum } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import type { Entry } from "../../gateway/ledger.ts";
import { problemsOf } from "../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { ON_PAR } from "../../runner/parity.ts";
import { conditions, parityFinding, rateText } from "../../suites/sentences.ts";
import { formOf, noRecordings, type Suite } from "../../suites/suite.ts";
import { GRADE_METRICS } from "./grades.ts";
import {
  errorsIn,
  failed,
  type Played,
  playTasks,
  type TaskOptions,
  taskWork,
  wireMetrics,
} from "./tasks.ts";

export const shoppingSuite: Suite = {
  name: "shopping",
  speaksResponses: true,
  question:
    "On an open-ended request, is the recommendation right, and does the agent know when to stop?",
  params: ["stopInstruction", "descriptions", "guard", "maxSteps", "stream"],
  metrics: namesOf(RUN_METRICS, GRADE_METRICS, WIRE_METRICS),
  check(options): void {
    noRecordings("shopping")(options);
    const hookless = options.loops?.find((loop) => /^langgraph-(default|stock)/.test(loop));
    if (hookless) {
      throw new InputError(
        `${hookless} has no hook before a tool, which the shopping suite's guard needs. Leave it out of --loops.`,
      );
    }
  },
  needs: (options) => [...formOf(options), "beforeTool"],
  run: runShopping,
  summary: (results) => [
    shoppingTable(results),
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: shoppingSection,
};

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

async function runShopping(options: SuiteOptions): Promise<Measured> {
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
    ...wireMetrics(trips),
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

export interface Waste {
  /** Tool calls with the name and the arguments of an earlier one, whether they ran or not. */
  readonly repeatedCalls: number;
  /** A runaway wastes all its tokens, and another run those of steps that only repeated calls. Null means not reported. */
  readonly wastedTokens: number | null;
}

export function wasteOf(run: Pick<RunResult, "stop" | "added">, entries: readonly Entry[]): Waste {
  const guard = repeatGuard();
  const steps = run.added
    .filter((message) => message.role === "assistant")
    .map(({ toolCalls }) =>
      toolCalls.map((call) => !guard(call, call.unreadable ?? JSON.parse(call.arguments)).allow),
    );
  const repeatedCalls = steps.flat().filter(Boolean).length;

  // A refused request has no usage, and the attempts at one call make one step.
  const billed = entries.filter(({ usage }) => usage.input !== null);
  const tokens = [...Map.groupBy(billed, ({ number }) => number).values()].map((attempts) =>
    sum(attempts.map(({ usage }) => (usage.input ?? 0) + (usage.output ?? 0))),
  );
  if (tokens.length < steps.length) return { repeatedCalls, wastedTokens: null };
  const wasted = tokens.filter(
    (_, step) => run.stop === "max_steps" || (steps[step]?.length && steps[step].every(Boolean)),
  );
  return { repeatedCalls, wastedTokens: sum(wasted) };
}

const SCRIPTED =
  "The script dictates every recommendation, and every difference between the setups: it checks prices twice when the descriptions are vague, " +
  "waits for ever for a sold-out offer when the instruction to stop is absent, and obeys the guard at once. " +
  "The rows show that the suite counts such habits, and are no evidence that a real model has them.";
const LIVE =
  "Each task is tried once in each setup, so a small gap between setups or loops may be chance.";

const SETUP = [
  param("Told to stop", "stopInstruction"),
  param("Descriptions", "descriptions"),
  param("Guard", "guard"),
  LOOP,
];

function shoppingTable({ rows }: Results): Table {
  const rate = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell: ({ metrics }) => rateText(metrics[name], metrics.runs),
  });
  return tableOf(rows, [
    ...SETUP,
    rate("Best", "best"),
    metric("Acceptable", "acceptable"),
    metric("Wrong", "wrong"),
    metric("Failed", "failed"),
    rate("Runaways", "runaways"),
    metric("Steps", "steps"),
    metric("Repeats", "repeatedCalls"),
    {
      title: "Tokens",
      cell: ({ metrics: { inputTokens: input, outputTokens: output } }) =>
        figure(input == null || output == null ? null : input + output),
    },
    metric("Wasted", "wastedTokens"),
  ]);
}

function shoppingSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  return {
    setting:
      "An agent looks for the cheapest offer that has no plastic, is in stock and is within a budget, and decides for itself when it has enough. " +
      "Its recommendation is graded against a model-written catalogue of invented shops. " +
      `The guard tells it when it repeats an identical call. ${conditions(results)}`,
    findings: parity.map((pair) => parityFinding(pair, "task")),
    details: [
      {
        title: "Each setup on each loop",
        blocks: [
          "Rates have Wilson's 95% interval. Steps, repeats and tokens are means per task. " +
            `A runaway was still calling tools after ${counted(Number(rows[0]?.params.maxSteps), "step")}. It has failed, as has an answer with no recommendation. ` +
            "Wasted are all tokens of a runaway, and in other runs those of the steps that only repeated earlier calls.",
          shoppingTable(results),
        ],
      },
      {
        title: "What fell short",
        blocks: [
          tableOf(
            rows.filter(({ note }) => note),
            [...SETUP, { title: "Tasks", align: "left", cell: ({ note }) => note ?? "" }],
          ),
        ],
      },
    ],
    limits: [live ? LIVE : SCRIPTED],
  };
}
