import type { Loop } from "../../shared/agent/loop.ts";
import { keepWatch, plantedFacts } from "../../shared/workloads/context.ts";
import type { Outcome } from "../../shared/workloads/workload.ts";
import { LOOP, metric, param } from "../core/columns.ts";
import { Refusal } from "../core/http.ts";
import { markdownCode, markdownText } from "../core/markdown.ts";
import { rounded } from "../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../core/numbers.ts";
import type { Results, Row } from "../core/results.ts";
import { where } from "../core/rows.ts";
import type { Section } from "../core/section.ts";
import { type Column, type Table, tableOf } from "../core/table.ts";
import type { Backend } from "../gateway/call.ts";
import type { LoopName } from "../registry.ts";
import {
  type Played,
  playTasks,
  type TaskOptions,
  taskWork,
  wireMetrics,
} from "../runner/drivers/tasks.ts";
import { problemsOf } from "../runner/experiment.ts";
import { causeOf } from "../runner/figures.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";
import { cacheOf } from "../runner/options.ts";
import { conditions, parityFinding } from "./sentences.ts";
import { formOf, noRecordings, type Suite } from "./suite.ts";

const STOCK = "langgraph-stock";
const SCRIPTED = "A script dictates the reasoning, and what a summary keeps.";

export const contextSuite: Suite = {
  question:
    "When a task outgrows the window, what does each way of making room cost, and what does it lose?",
  check: noRecordings("context"),
  needs: (options) => [...formOf(options), "context"],
  run: runContext,
  summary: (results) => [
    contextTable(results),
    unmanaged(results.rows),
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

/** A call, the reply, a summary before either, and room for a model that calls again. */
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

/** Without a budget, the stock loop ends at the first refusal. That is a result, and no fault of the run. */
function isUnrecovered({ loop, params, metrics }: Row): boolean {
  return (
    loop === STOCK && params.strategy === "none" && Boolean(metrics.failures && metrics.overflows)
  );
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
    ...wireMetrics(options, [played]),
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
  /** Enough to overflow the window under every strategy: several times, or in a quick run once. */
  readonly days: number;
}

function planOf({ loops = ["handwritten", "langgraph", STOCK], quick }: TaskOptions): Plan {
  const strategies = STRATEGIES.flatMap((strategy) =>
    (["kept", "dropped"] as const).map((reasoning) => ({ strategy, reasoning })),
  );
  return { loops, strategies, days: quick ? 14 : 40 };
}

/** Two a day and the question. Summaries come on top. */
function plannedCalls({ loops, strategies, days }: Plan): number {
  return loops.length * strategies.length * (2 * days + 1);
}

const SIMULATED =
  "A script dictates the replies, the length of the reasoning and the quality of a " +
  "summary: it keeps every fact that it is shown, in very few words. That is no evidence about real " +
  "models, and no answer is graded. Costs are at the cache model's example prices.";
const LIVE =
  "Each row is one task, so an answer is one sample. It is right if it holds every code. " +
  "A provider's cache cannot be emptied: the loop that goes second may read what the first wrote.";

const OWN_SUMMARISER =
  "`langgraph-stock` summarises with LangChain's `summarizationMiddleware`, at the same budget, and has no `trim`. " +
  "`ChatOpenAI` never sends reasoning back, so only its rows with reasoning dropped are like for like.";

function contextTable({ rows, provenance }: Results): Table {
  const answer: Column<Row> = {
    title: "Answer",
    cell: ({ metrics }) => ["wrong", "right"][metrics.answerCorrect ?? -1] ?? NO_FIGURE,
  };
  return tableOf(rows, [
    param("Strategy", "strategy"),
    param("Reasoning", "reasoning"),
    LOOP,
    metric("Calls", "modelCalls"),
    metric("Refused", "overflows"),
    metric("Summaries", "summaries"),
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Hit rate", "cacheHitRate"),
    metric("Cost", "cost"),
    {
      title: "Facts left",
      cell: ({ metrics: { failures, factsInFinalRequest: left, factsPlanted } }) =>
        failures ? "failed" : `${figure(left)}/${figure(factsPlanted)}`,
    },
    ...(provenance.source === "live" ? [answer] : []),
  ]);
}

function contextSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const { days, windowTokens, cache } = rows[0]?.params ?? {};
  const live = provenance.source === "live";
  return {
    setting:
      `An agent reads a report on each of ${counted(Number(days), "day")}, and is then asked for facts from the first ones. ` +
      `The gateway refuses a prompt over ${counted(Number(windowTokens), "token")}. ${conditions(results)}` +
      (live ? "" : ` The cache is ${markdownCode(String(cache))}.`),
    findings: [
      ...strategyFindings(rows).map(
        (text) => `${live ? "In this sample" : "As scripted"}, ${text}`,
      ),
      ...summariserFindings(rows),
      unmanaged(rows),
      ...rows.filter((row) => !isUnrecovered(row)).flatMap(failure),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    details: [
      {
        title: "Each strategy on each loop",
        blocks: [
          "Facts left are those in the final request, as the gateway saw it. `trim` and `summarise` act before the window is full. " +
            "Dropped reasoning is removed from the history when its turn is over.",
          contextTable(results),
        ],
      },
    ],
    limits: [
      live ? LIVE : SIMULATED,
      "The strategies of `handwritten` and `langgraph` are shared code, which each loop calls by its own means.",
      ...(rows.some(({ loop }) => loop === STOCK) ? [OWN_SUMMARISER] : []),
    ],
  };
}

/** Compares the strategies on the first loop, with its reasoning kept. */
function strategyFindings(rows: readonly Row[]): string[] {
  const own = rows.filter(
    ({ loop, params, metrics }) =>
      loop === rows[0]?.loop && params.reasoning === "kept" && !metrics.failures,
  );
  const outcomes = own.map(
    ({ params, metrics }) =>
      `${markdownCode(String(params.strategy))} keeps ${figure(metrics.factsInFinalRequest)} of ${counted(metrics.factsPlanted ?? 0, "fact")} for ${figure(metrics.inputTokens)} input tokens`,
  );
  return own[0]
    ? [`on ${markdownCode(own[0].loop)} with reasoning kept, ${outcomes.join("; ")}.`]
    : [];
}

/** Compares LangChain's summariser with that of the first other loop, with reasoning dropped. */
function summariserFindings(rows: readonly Row[]): string[] {
  const done = where(rows, { strategy: "summarise", reasoning: "dropped" }).filter(
    ({ note }) => !note,
  );
  const [stock, ours] = [true, false].map((is) => done.find(({ loop }) => (loop === STOCK) === is));
  if (!stock || !ours) return [];
  const outcome = ({ metrics }: Row): string =>
    `keeps ${figure(metrics.factsInFinalRequest)} of ${counted(metrics.factsPlanted ?? 0, "fact")} for ${figure(metrics.inputTokens)} input tokens, ` +
    `with ${figure(metrics.summaries)} of its calls for summaries and a hit rate of ${percent(metrics.cacheHitRate)}`;
  return [
    `With reasoning dropped, LangChain's own summariser on ${markdownCode(STOCK)} ${outcome(stock)}. That of ${markdownCode(ours.loop)} ${outcome(ours)}.`,
  ];
}

function unmanaged(rows: readonly Row[]): string {
  const calls = rows.flatMap(({ loop, params, metrics }) =>
    params.strategy === "none" && loop !== STOCK ? (metrics.firstOverflowCall ?? []) : [],
  );
  const meaning =
    "`none` sets no budget, but our two loops answer a refusal by halving the history and trying again, once in a call.";
  const ended = rows.find(isUnrecovered)?.metrics.firstOverflowCall;
  const stock = ended
    ? ` ${markdownCode(STOCK)} has no such recovery, and ends at call ${ended}.`
    : "";
  if (calls.length === 0) return meaning + (stock || " No prompt was refused here.");
  const range = [...new Set([Math.min(...calls), Math.max(...calls)])].join(" to ");
  return `${meaning} Without that, the task would have ended in an error at call ${range}.${stock}`;
}

function failure({ loop, params, note }: Row): string[] {
  const cell = markdownText(`${params.strategy}, reasoning ${params.reasoning}`);
  return note ? [`${markdownCode(loop)} failed under ${cell}: ${markdownText(note)}`] : [];
}
