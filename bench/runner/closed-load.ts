// Runs a plan of closed loads: each loop in a fresh process in each round, with parity checked after it.
import { Failure } from "../core/failure.ts";
import type { Parity, Row } from "../core/results.ts";
import { notify } from "../core/terminal.ts";
import { isBuiltIn, type LoopName } from "../registry.ts";
import type { Conditions } from "./gateway-process.ts";
import type { LoadPlan } from "./load.ts";
import { causeOf, failuresOf, finished, problemOfTrials } from "./metrics.ts";
import type { Measured, SuiteOptions } from "./options.ts";
import {
  capProblem,
  conditionsOf,
  contestantOf,
  INSTANT,
  notifyPlanned,
  notifySpent,
  ownPrefixOf,
  recordedRuns,
} from "./options.ts";
import { checkParity, type KeptTrial } from "./parity.ts";
import {
  type Contestant,
  type GatewayProcess,
  type RunTrial,
  type Trial,
  withWorker,
} from "./processes.ts";
import { Progress, type Step } from "./progress.ts";

export type Size = Pick<LoadPlan, "concurrency" | "runs" | "staggerMs">;

/** Gives one row for each loop. Rounds that repeat a cell share the object. */
export interface Cell extends Size {
  readonly profile: string;
  /** Of its rows, beside the profile and the concurrency. */
  readonly params?: Row["params"];
  /** For a workload that reads something from its run ids. */
  readonly idPrefix?: (usual: string) => string;
}

export type WarmUp = Size & Pick<LoadPlan, "idPrefix">;

/** Each loop once, each in a fresh process. */
export interface Round {
  readonly title: string;
  readonly index: number;
  /** In the order in which they run. */
  readonly loops: readonly LoopName[];
  /** Untimed, with no model delay, before the cells. */
  readonly warmUps: readonly WarmUp[];
  readonly cells: readonly Cell[];
}

export interface ClosedLoad {
  readonly workload: Contestant["workload"];
  /** What one run is called, such as "debate". */
  readonly unit: string;
  readonly loops: readonly LoopName[];
  /** Processes that run first, or the first loop would meet a cold gateway and compile cache. */
  readonly primers: readonly { loop: LoopName; warmUps: readonly WarmUp[] }[];
  /** What answers the warm-ups. By default, the simulator. */
  readonly warmUpOn?: Conditions;
  readonly rounds: readonly Round[];
  readonly plannedCalls: number;
  /** One for each process, and with `stepForEachCell`, one for each of its cells after it. */
  readonly steps: readonly Step[];
  readonly stepForEachCell: boolean;
  /** Whether a cell in which no run finishes ends the plan, even where others have finished. */
  readonly needsEveryCell: boolean;
  readonly parity: readonly Parity[];
  /** The trials are the rounds of one cell on one loop. */
  figures(trials: readonly Trial[], concurrency: number): Pick<Row, "metrics" | "rounds" | "note">;
}

interface Measurement extends KeptTrial {
  readonly round: Round;
  readonly cell: Cell;
  readonly trial: Trial;
}

/** A guest loop that breaks is dropped, with a problem, and the other loops go on. */
export function runClosedLoad(
  gateway: GatewayProcess,
  options: SuiteOptions,
  plan: ClosedLoad,
): Promise<Measured> {
  notifyPlanned(options, plan.plannedCalls);
  return new ClosedRun(gateway, options, plan).measure();
}

export function warmUpPlan(options: SuiteOptions, warmUp: WarmUp, on: Conditions): LoadPlan {
  return { ...warmUp, firstNumber: 0, stream: options.stream, recorded: recordedRuns(options, on) };
}

class ClosedRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #plan: ClosedLoad;
  readonly #progress: Progress;
  /** The guests that broke, and how. */
  readonly #dropped = new Map<string, string>();
  #measurements: Measurement[] = [];
  /** Why the rest of the plan was given up. */
  #stopped: string | undefined;
  /** What went wrong with writing the recording. */
  #diskProblem: string | undefined;

  constructor(gateway: GatewayProcess, options: SuiteOptions, plan: ClosedLoad) {
    this.#gateway = gateway;
    this.#options = options;
    this.#plan = plan;
    this.#progress = new Progress(plan.steps);
  }

  async measure(): Promise<Measured> {
    const { primers, rounds, unit } = this.#plan;
    for (const { loop, warmUps } of primers) {
      await this.#inWorker(loop, (runTrial) => this.#warmUp(runTrial, warmUps));
    }
    for (const round of rounds) {
      for (const loop of round.loops) await this.#measureLoop(round, loop);
      const inRound = this.#measurements.filter((measurement) => measurement.round === round);
      const byCell = Map.groupBy(inRound, ({ cell }) => cell);
      await checkParity(this.#gateway, this.#plan.parity, byCell.values());
    }
    const trials = this.#measurements.map(({ trial }) => trial);
    const dropped = [...this.#dropped.values()];
    if (trials.length === 0) {
      throw new Failure(
        [...dropped, this.#stopped, "Nothing was stored."].filter(Boolean).join(" "),
      );
    }
    const failed = problemOfTrials(trials, unit, this.#stopped);
    const problems = [...dropped, failed, this.#diskProblem].filter(Boolean);
    const parity = this.#plan.parity.filter(
      ({ loops }) => !loops.some((l) => this.#dropped.has(l)),
    );
    return { parity, problem: problems.join("\n") || undefined, rows: this.#rows() };
  }

  async #measureLoop(round: Round, loop: LoopName): Promise<void> {
    const { loops, stepForEachCell } = this.#plan;
    const title = `${round.title}: ${loop}`;
    const ownPrefix = ownPrefixOf(this.#options, loops, loop);
    if (this.#stopped) return;
    if (this.#dropped.has(loop))
      return this.#progress.skip(stepForEachCell ? round.cells.length + 1 : 1);
    let stepsLeft = stepForEachCell ? round.cells.length : 0;
    this.#progress.begin(stepForEachCell ? `${title} warms up` : title);
    await this.#inWorker(loop, async (runTrial) => {
      await this.#warmUp(runTrial, round.warmUps);
      for (const [index, cell] of round.cells.entries()) {
        if (this.#stopped) return;
        if (stepForEachCell) {
          this.#progress.begin(`${title}, ${cell.concurrency} at once`);
          stepsLeft--;
        }
        const conditions = conditionsOf(this.#options, cell.profile, round.index);
        const load = {
          ...this.#loadPlan(round, cell, ownPrefix),
          recorded: recordedRuns(this.#options, conditions),
        };
        const trial = await runTrial(conditions, load);
        await this.#keep({ round, cell, loop, label: `${loop} ${index}`, trial, ownPrefix });
      }
    });
    this.#progress.skip(stepsLeft);
    if (this.#options.source.kind === "live") notifySpent(await this.#gateway.api.spent());
  }

  async #warmUp(runTrial: RunTrial, warmUps: readonly WarmUp[]): Promise<void> {
    const { warmUpOn = INSTANT } = this.#plan;
    for (const warmUp of warmUps)
      await runTrial(warmUpOn, warmUpPlan(this.#options, warmUp, warmUpOn));
  }

  async #keep(measurement: Measurement): Promise<void> {
    const { loop, label, trial } = measurement;
    const { source } = this.#options;
    const { workload, unit, needsEveryCell } = this.#plan;
    this.#measurements.push(measurement);
    await this.#gateway.api.keep(label);
    if (source.kind === "live" && source.live.record) {
      const of = typeof workload === "string" ? {} : { workload: workload.name };
      const runs = finished(trial).map(({ id, number }) => ({ id, number, ...of }));
      this.#diskProblem = await this.#gateway.api.recordRuns(runs);
    }

    this.#stopped = capProblem(await this.#gateway.api.spent());
    // A provider that has answered nothing would fail the rest too, after all their retries.
    const [failure] = failuresOf(trial);
    const judged = needsEveryCell ? [measurement] : this.#measurements;
    if (this.#stopped || !failure || judged.some((one) => finished(one.trial).length > 0)) return;
    const problem = `no ${unit} finished on ${loop}: ${causeOf(failure)}`;
    if (!isBuiltIn(loop)) throw new Failure(problem);
    this.#stopped = problem;
  }

  async #inWorker(loop: LoopName, use: (runTrial: RunTrial) => Promise<void>): Promise<void> {
    if (this.#stopped || this.#dropped.has(loop)) return;
    try {
      await withWorker(this.#gateway, contestantOf(this.#options, loop, this.#plan.workload), use);
    } catch (error) {
      if (!(error instanceof Failure) || error.message.startsWith("the gateway")) throw error;
      const problem = error.message.replace(" Stored results are unchanged.", "");
      if (isBuiltIn(loop) || problem.startsWith("the workload file")) throw error;
      notify(`Going on without ${loop}: ${problem}`);
      this.#dropped.set(loop, problem);
      this.#measurements = this.#measurements.filter((one) => one.loop !== loop);
    }
  }

  #rows(): Row[] {
    const { stream, cache } = this.#options;
    const byCell = Map.groupBy(this.#measurements, ({ cell }) => cell);
    return [...byCell].flatMap(([{ params, profile, concurrency }, measurements]) =>
      [...Map.groupBy(measurements, ({ loop }) => loop)].map(([loop, own]) => ({
        loop,
        params: { ...params, profile, concurrency, stream, ...(cache && { cache }) },
        ...this.#plan.figures(
          own.map(({ trial }) => trial),
          concurrency,
        ),
      })),
    );
  }

  /**
   * The same for every loop. Simulated rounds repeat the same runs under other delays, so that
   * token counts do not depend on the number of rounds. A real provider would have those in its cache.
   */
  #loadPlan({ index }: Round, cell: Cell, ownPrefix: string): LoadPlan {
    const { source, seed, stream } = this.#options;
    const { concurrency, runs, staggerMs } = cell;
    const batch = source.kind === "simulated" ? 0 : index;
    const usual = `${ownPrefix}s${seed}r${batch + 1}c${concurrency}`;
    const idPrefix = cell.idPrefix?.(usual) ?? usual;
    return { idPrefix, firstNumber: batch * runs, concurrency, runs, staggerMs, stream };
  }
}
