// Tasks whose outcome counts and whose time does not. Each loop plays them in a worker, and the
// gateway stays in the command's process, where a suite can watch and refuse its requests.

import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { Failure } from "../../core/failure.ts";
import { type Metrics, only } from "../../core/metrics.ts";
import type { Backend } from "../../gateway/call.ts";
import type { Entry } from "../../gateway/ledger.ts";
import { metricsOf, sumTotals, type Totals, USAGE_METRICS } from "../../gateway/totals.ts";
import type { LoopName } from "../../registry.ts";
import type { Completed, Participant } from "../../runner/experiment.ts";
import { participantsOf, runExperiment } from "../../runner/experiment.ts";
import { causeOf, problemOf } from "../../runner/figures.ts";
import type { BackendSpec } from "../../runner/host/backends.ts";
import { GatewayHost } from "../../runner/host/gateway-host.ts";
import { guessedCallMs, type ModelSource } from "../../runner/model-source.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { assignmentOf, notifyPlanned } from "../../runner/options.ts";
import { parityPairs } from "../../runner/parity.ts";
import type { Assignment } from "../../runner/processes.ts";
import { type Worker, workerDriver } from "../../runner/processes.ts";
import type { WorkContext } from "../../runner/worker/work.ts";

export interface Task {
  /** The keys of the task's agent runs start with "<id>/". */
  readonly id: string;
}

/** The flags of the run as a worker gets them, with no key and no recording. */
export type TaskOptions = Omit<SuiteOptions, "source"> & {
  readonly source: Pick<ModelSource, "kind" | "model">;
};

export interface TaskPlan<T extends Task, Seen> {
  /** The URL of a module that exports `prepare`, as `taskWork` makes it. */
  readonly module: string;
  readonly loops: readonly LoopName[];
  readonly tasks: readonly T[];
  /** The calls of all tasks on all loops. A live run prints this number first. */
  readonly plannedCalls: number;
  /** On a live model, parity is never required. */
  readonly parity: "required" | "reported";
  readonly tracesImports?: boolean;
  /** Stands between the gateway and the model for one play. `seen` is kept with the play. */
  around?(task: T, model: Backend): { backend: Backend; seen: Seen };
}

export interface Played<T, Result, S = unknown> {
  readonly task: T;
  readonly loop: string;
  readonly result: Result;
  readonly wire: Totals;
  readonly entries: readonly Entry[];
  readonly seen: S;
}

type AnyPlay = Pick<Played<Task, Outcome>, "result" | "wire">;

/** Makes a module's `prepare`. A task may hold functions, so the worker lists the tasks for itself.
 * `fieldsOf` gives further fields for the requests of a task. */
export function taskWork<T extends Task>(
  list: (options: TaskOptions) => readonly T[] | Promise<readonly T[]>,
  play: (task: T, loop: Loop, options: TaskOptions) => Promise<Outcome>,
  fieldsOf?: (task: T) => Endpoint["body"],
): (context: WorkContext<TaskOptions>) => Promise<(job: Task) => Promise<Outcome>> {
  return async ({ newLoop, settings, endpoint }) => {
    const tasks = await list(settings);
    return ({ id }) => {
      const task = tasks.find((one) => one.id === id) as T;
      const fields = fieldsOf?.(task);
      const loop = newLoop(fields && { body: { ...endpoint.body, ...fields } });
      return play(task, loop, settings).finally(() => loop.close());
    };
  };
}

/** Plays every task on a fresh loop and a cold cache. A live run that meets its cap gives what it has. */
export async function playTasks<T extends Task, Result extends Outcome, Seen = undefined>(
  options: SuiteOptions,
  plan: TaskPlan<T, Seen>,
): Promise<
  Pick<Completed<never, never, never>, "parity" | "dropped" | "stopped"> & {
    played: Played<T, Result, Seen>[];
  }
> {
  const { source, seed, cache, quiet } = options;
  const { live } = source;
  const settings: TaskOptions = { ...options, source: { kind: source.kind, model: source.model } };
  const backend: BackendSpec = live
    ? source.backendOf(options, "live", 0)
    : { kind: "simulated", profile: "instant", seed, cache };
  const guessMs =
    (plan.plannedCalls / plan.tasks.length / plan.loops.length) * (live ? guessedCallMs(live) : 10);
  notifyPlanned(options, plan.plannedCalls);
  const host = await GatewayHost.start();
  const gateway = { api: host, died: new Promise<never>(() => {}) };

  const assign = ({ loop }: Required<Participant>): Assignment => ({
    ...assignmentOf(options, loop, new URL(plan.module)),
    settings,
    tracesImports: plan.tracesImports,
  });

  async function play(
    worker: Worker,
    task: T,
    { name: loop }: Participant,
  ): Promise<Played<T, Result, Seen>> {
    let seen: Seen | undefined;
    await host.begin(backend, (model) => {
      const watching = plan.around?.(task, model);
      seen = watching?.seen;
      return watching?.backend ?? model;
    });
    const [result] = await worker.play<Result>([{ id: task.id }]);
    const entries = [...host.gateway.ledger.conversationsOf(task.id).values()].flat();
    return {
      task,
      loop,
      result: result as Result,
      wire: await host.totalsWithUnkeyed([task.id], 1),
      entries,
      seen: seen as Seen,
    };
  }

  const { trials, ...completed } = await runExperiment<
    Required<Participant>,
    T,
    Played<T, Result, Seen>
  >({
    gateway,
    quiet,
    contestants: participantsOf(plan.loops),
    driver: workerDriver(gateway, assign, play),
    keepsProcesses: true,
    rounds: plan.tasks.map((task) => ({
      title: task.id,
      index: 0,
      guessMs,
      steps: () => [{ load: task, params: {} }],
    })),
    parity: {
      pairs: parityPairs(plan.loops, { onlyReported: Boolean(live) || plan.parity === "reported" }),
      runsOf: (one) => (failed(one) ? [] : [{ id: one.task.id, outcome: one.result }]),
    },
    // A provider that has answered no call would fail the rest too, after all their retries.
    hopeless: ({ result: one }, all) =>
      all.every(({ result }) => failed(result) && result.wire.usage.input === null)
        ? `the first task failed on ${one.loop}: ${causeOf(one.result)}`
        : undefined,
  }).finally(() => host.gateway.close());

  const played = trials.map(({ result }) => result);
  if (completed.stopped && played.every(failed)) throw new Failure(completed.stopped);
  return { ...completed, played };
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

/** What the gateway counted, as means per play. A play with no model has no `wire`. */
export function wireMetrics(plays: readonly Partial<AnyPlay>[]): Metrics {
  const totals = sumTotals(plays.flatMap(({ wire }) => wire ?? []));
  return only(metricsOf(totals, plays.length), USAGE_METRICS);
}
