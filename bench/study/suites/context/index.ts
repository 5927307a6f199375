// With the strategy `none`, our two loops still halve the history after each refusal. On a live model, each result
// is a single task, and a code can survive trimming because the model repeated it.
import type { Loop } from "../../../../shared/agent/loop.ts";
import { keepWatch, plantedFacts } from "../../../../shared/workloads/context.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import { Refusal } from "../../../core/http.ts";
import { rounded } from "../../../core/metrics.ts";
import { counted } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import type { Backend } from "../../../gateway/call.ts";
import type { LoopName } from "../../../registry.ts";
import { problemsOf } from "../../../runner/experiment.ts";
import { causeOf } from "../../../runner/figures.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { cacheOf } from "../../../runner/options.ts";
import { formOf, noRecordings, type Suite } from "../../../suites/suite.ts";
import { type Played, playTasks, type TaskOptions, taskWork, wireMetrics } from "../tasks.ts";
import { contextSection, contextTable, isUnrecovered, NO_BUDGET, STOCK } from "./view.ts";
import "./metrics.ts";

const SCRIPTED = "A script dictates the reasoning, and what a summary keeps.";

export const contextSuite: Suite = {
  name: "context",
  question:
    "When a task outgrows the window, what does each way of making room cost, and what does it lose?",
  check: noRecordings("context"),
  needs: (options) => [...formOf(options), "context"],
  run: runContext,
  summary: (results) => [
    contextTable(results),
    NO_BUDGET,
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: contextSection,
};

interface Task extends Strategy {
  readonly id: string;
}

/** What the window saw of one task. */
interface Seen {
  overflows: number;
  firstOverflowCall: number | null;
  /** The body of the last request that fitted. */
  lastRequest: string;
}

interface Watched extends Outcome {
  /** The answer, if the task came that far. */
  readonly transcript: string | undefined;
  readonly compactions: number;
  readonly summaries: number;
}

/** A turn has steps for a tool call, the reply and a summary before either, and room for a model that calls again. */
const STEPS_PER_TURN = 6;

export const prepare = taskWork(tasksOf, watch);

function tasksOf(options: TaskOptions): Task[] {
  return planOf(options).strategies.map((one) => ({
    ...one,
    id: `s${options.seed}-${one.strategy}-${one.reasoning}`,
  }));
}

async function runContext(options: SuiteOptions): Promise<Measured> {
  const plan = planOf(options);
  const completed = await playTasks<Task, Watched, Seen>(options, {
    module: import.meta.url,
    loops: plan.loops,
    tasks: tasksOf(options),
    plannedCalls: plannedCalls(plan),
    parity: "reported",
    around(_task, model): { backend: Backend; seen: Seen } {
      const seen = { overflows: 0, firstOverflowCall: null, lastRequest: "" };
      return { backend: withWindow(model, seen), seen };
    },
  });
  const { played, parity, stopped } = completed;
  const rows = played
    .filter(({ loop, task }) => loop !== STOCK || task.strategy !== "trim")
    .map((one) => rowOf(one, options));
  const notes = rows.filter((row) => !isUnrecovered(row)).flatMap(({ note }) => note ?? []);
  const failures = notes[0] && `${counted(notes.length, "task")} failed. The first: ${notes[0]}`;
  return { rows, parity, problem: problemsOf(completed, stopped ?? failures) };
}

async function watch(
  { id, strategy, reasoning }: Task,
  loop: Loop,
  options: TaskOptions,
): Promise<Watched> {
  const done = { compactions: 0, summaries: 0 };
  const { answer, ...ending } = await keepWatch(loop, {
    id,
    seed: options.seed,
    days: planOf(options).days,
    stream: options.stream,
    keepReasoning: reasoning === "kept",
    limits: { maxSteps: STEPS_PER_TURN },
    context: strategy === "none" ? undefined : { strategy, maxTokens: BUDGET_TOKENS },
    onEvent(event): void {
      if (event.type !== "compaction") return;
      done.compactions++;
      if (event.strategy === "summarise") done.summaries++;
    },
  });
  return { ...ending, ...done, transcript: answer };
}

function rowOf(played: Played<Task, Watched, Seen>, options: SuiteOptions): Row {
  const { source, seed, stream } = options;
  const { transcript: answer, compactions, summaries } = played.result;
  const { overflows, firstOverflowCall, lastRequest } = played.seen;
  const facts = plantedFacts(seed);
  const factsIn = (text: string): number => facts.filter(({ code }) => text.includes(code)).length;
  const finished = answer !== undefined;
  const live = source.kind === "live";
  const metrics = {
    runs: 1,
    failures: Number(!finished),
    ...wireMetrics([played]),
    overflows,
    firstOverflowCall,
    compactions,
    summaries,
    factsPlanted: facts.length,
    factsInFinalRequest: finished ? factsIn(lastRequest) : null,
    answerCorrect: finished && live ? Number(factsIn(answer) === facts.length) : null,
  };
  const params = {
    strategy: played.task.strategy,
    reasoning: played.task.reasoning,
    days: planOf(options).days,
    windowTokens: WINDOW_TOKENS,
    cache: live ? "live" : cacheOf(options).name,
    stream,
  };
  const note = finished ? undefined : causeOf(played.result);
  return { loop: played.loop, params, metrics: rounded(metrics), note };
}

/** A model with a small window. It refuses in OpenAI's words, which every loop knows. */
function withWindow(model: Backend, seen: Seen): Backend {
  return async (call, response) => {
    const { tokenCount } = call.prompt;
    if (tokenCount > WINDOW_TOKENS) {
      seen.overflows++;
      seen.firstOverflowCall ??= call.number;
      const message = `The maximum context length is ${WINDOW_TOKENS} tokens, and this prompt has ${tokenCount}.`;
      throw new Refusal(400, "context_length_exceeded", message);
    }
    seen.lastRequest = call.body.toString();
    return model(call, response);
  };
}

/** The gateway refuses a longer prompt, whatever the model could take, so that a run stays cheap. */
const WINDOW_TOKENS = 6_000;
/** The history's budget leaves room for the system prompt, the tool and the error of the estimate. */
const BUDGET_TOKENS = 4_800;

const STRATEGIES = ["none", "trim", "summarise"] as const;

interface Strategy {
  readonly strategy: (typeof STRATEGIES)[number];
  readonly reasoning: "kept" | "dropped";
}

interface Plan {
  readonly loops: readonly LoopName[];
  readonly strategies: readonly Strategy[];
  /** The days are enough to overflow the window under every strategy: several times, or in a quick run once. */
  readonly days: number;
}

function planOf({ loops = ["handwritten", "langgraph", STOCK], quick }: TaskOptions): Plan {
  const strategies = STRATEGIES.flatMap((strategy) =>
    (["kept", "dropped"] as const).map((reasoning) => ({ strategy, reasoning })),
  );
  return { loops, strategies, days: quick ? 14 : 40 };
}

/** A task makes two calls for each day, and one for the question. Summaries come on top. */
function plannedCalls({ loops, strategies, days }: Plan): number {
  return loops.length * strategies.length * (2 * days + 1);
}
