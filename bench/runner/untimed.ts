// Tasks whose outcome counts and whose time does not, so the loops and the gateway share this process.
import type { Loop } from "../../shared/agent/loop.ts";
import { costOf } from "../../shared/agent/prices.ts";
import { excerptsAtDifference } from "../../shared/text/difference.ts";
import type { Outcome } from "../../shared/workloads/workload.ts";
import { Failure } from "../core/failure.ts";
import type { Parity, Row } from "../core/results.ts";
import { ratio, sum } from "../core/statistics.ts";
import { LiveProvider } from "../gateway/backends/live.ts";
import { simulator } from "../gateway/backends/simulator.ts";
import { CACHE_MODELS, DEFAULT_CACHE } from "../gateway/cache/models.ts";
import type { Ledger } from "../gateway/ledger.ts";
import { type Difference, firstPromptDifference } from "../gateway/parity.ts";
import { type Backend, Gateway } from "../gateway/server.ts";
import { type LoopName, loadLoop } from "../registry.ts";
import { causeOf, problemOf } from "./metrics.ts";
import type { Measured, SuiteOptions } from "./options.ts";
import { capProblem, endpointOf, notifyPlanned, notifySpent } from "./options.ts";
import { brokenParity, differenceText, parityPairs } from "./parity.ts";
import { Progress } from "./progress.ts";

export interface TaskPlan<Task extends { readonly id: string }, Result extends Outcome> {
  readonly loops: readonly LoopName[];
  /** The keys of a task's agent runs start with "<id>/". */
  readonly tasks: readonly Task[];
  /** Of all tasks on all loops. A live run prints it first. */
  readonly plannedCalls: number;
  /** On a live model, parity is never required. */
  readonly parity: "required" | "reported";
  /** The loop is fresh, and so is the simulator's cache. */
  play(task: Task, loop: Loop): Promise<Result>;
  /** Stands between the gateway and the model for one play, to watch or to refuse requests. */
  around?(task: Task, model: Backend): Backend;
}

export interface Played<Task, Result> {
  readonly task: Task;
  readonly loop: LoopName;
  readonly result: Result;
  readonly ledger: Ledger;
}

/** Plays every task on every loop. A live run that meets its cap gives what it has, and a problem. */
export async function playTasks<Task extends { readonly id: string }, Result extends Outcome>(
  options: SuiteOptions,
  plan: TaskPlan<Task, Result>,
): Promise<Omit<Measured, "rows"> & { played: Played<Task, Result>[] }> {
  const { source, seed, cache = DEFAULT_CACHE } = options;
  const live = source.kind === "live" ? source.live : undefined;
  const provider = live && new LiveProvider(live);
  notifyPlanned(options, plan.plannedCalls);
  const guessMs = (plan.plannedCalls / plan.tasks.length) * (live ? 1_000 : 10);
  const progress = new Progress(plan.tasks.map(() => ({ kind: "task", guessMs })));
  const gateway = await Gateway.start(simulator({ profile: "instant", seed }));
  const endpoint = { ...endpointOf(options), baseUrl: gateway.baseUrl };
  const played: Played<Task, Result>[] = [];
  try {
    for (const task of plan.tasks) {
      progress.begin(task.id);
      for (const name of plan.loops) {
        const model = provider?.backend() ?? simulator({ profile: "instant", seed, cache });
        gateway.reset(plan.around?.(task, model) ?? model);
        const loop = (await loadLoop(name))(endpoint);
        const result = await plan.play(task, loop).finally(() => loop.close());
        played.push({ task, loop: name, result, ledger: gateway.ledger });
        // A provider that has answered no call would fail the rest too, after all their retries.
        if (!provider?.spending.spent.stopped && played.every(unanswered)) {
          throw new Failure(`the first task failed: ${causeOf(result)} Nothing was stored.`);
        }
      }
      if (provider?.spending.spent.stopped) break;
    }
  } finally {
    await gateway.close();
  }

  const spent = provider?.spending.spent;
  notifySpent(spent);
  const problem = capProblem(spent);
  if (problem && played.every(failed)) throw new Failure(`${problem} Nothing was stored.`);
  const onlyReported = plan.parity === "reported" || live !== undefined;
  const parity = parityPairs(plan.loops, { onlyReported }).map((pair) => compared(pair, played));
  return { played, parity, problem };
}

/** The provider or the cap ended it, and not the model's own choices. */
export function failed({ result }: Pick<Played<unknown, Outcome>, "result">): boolean {
  return result.stop === "error";
}

/** The suite's problem, if any play failed. `unit` names a play, such as "task". */
export function errorsIn(played: readonly AnyPlay[], unit: string): string | undefined {
  const results = played.filter(failed).map(({ result }) => result);
  return problemOf(results, unit);
}

/** What the gateway counted, as means per play. */
export function wireMetrics(
  { source, cache = DEFAULT_CACHE }: SuiteOptions,
  plays: readonly Pick<AnyPlay, "task" | "ledger">[],
): Row["metrics"] {
  const prices = source.kind === "live" ? source.live.cap.prices : CACHE_MODELS[cache].prices;
  const totals = plays.map(({ task, ledger }) => ledger.totals([task.id]));
  const mean = (of: (one: (typeof totals)[number]) => number | null): number | null => {
    const known = totals.flatMap((one) => of(one) ?? []);
    return known.length > 0 ? sum(known) / totals.length : null;
  };
  const cacheReadTokens = mean(({ usage }) => usage.cacheRead);
  return {
    modelCalls: mean(({ calls }) => calls),
    inputTokens: mean(({ usage }) => usage.input),
    outputTokens: mean(({ usage }) => usage.output),
    cacheReadTokens,
    cacheWriteTokens: mean(({ usage }) => usage.cacheWrite),
    cacheHitRate: ratio(cacheReadTokens, mean(({ cacheReports }) => cacheReports.input) ?? 0),
    cost: prices ? mean(({ usage }) => costOf(usage, prices)) : null,
  };
}

type AnyPlay = Played<{ readonly id: string }, Outcome>;

function unanswered(play: AnyPlay): boolean {
  return failed(play) && play.ledger.totals([play.task.id]).usage.input === null;
}

/** In the tasks that both loops of the pair finished. Throws where parity is required and broken. */
function compared(parity: Parity, played: readonly AnyPlay[]): Parity {
  const [bases = [], others = []] = parity.loops.map((loop) =>
    played.filter((one) => one.loop === loop && !failed(one)),
  );
  const differences = bases.flatMap((base) =>
    others.filter(({ task }) => task === base.task).map((other) => differenceOf(base, other)),
  );
  const found = differences.find(Boolean);
  const firstDifference = found ? differenceText(parity, found) : null;
  if (firstDifference && parity.required) throw brokenParity(firstDifference);
  return { ...parity, runs: differences.length, firstDifference };
}

function differenceOf(a: AnyPlay, b: AnyPlay): Difference | undefined {
  const inPrompts = firstPromptDifference(a.ledger, b.ledger, [a.task.id]);
  const [left = "", right = ""] = [a, b].map(({ result }) => JSON.stringify(result.transcript));
  if (inPrompts || left === right) return inPrompts;
  return { where: `${a.task.id}, in the transcript`, sides: excerptsAtDifference(left, right) };
}
