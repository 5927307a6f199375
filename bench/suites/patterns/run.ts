import { idPrefixFor, PATTERNS } from "../../../shared/patterns/patterns.ts";
import type { LoopName } from "../../registry.ts";
import type { Row } from "../../results/format.ts";
import {
  capProblem,
  conditionsOf,
  contestantOf,
  INSTANT,
  notifyPlanned,
  notifySpent,
  ownPrefixOf,
} from "../../runner/conditions.ts";
import type { LoadPlan } from "../../runner/load.ts";
import { causeOf, failuresOf, finished, problemOfTrials } from "../../runner/metrics.ts";
import { orderIn } from "../../runner/order.ts";
import { checkParity, type KeptTrial, parityPairs } from "../../runner/parity.ts";
import {
  type GatewayProcess,
  type RunTrial,
  type Trial,
  withGateway,
  withWorker,
} from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import type { Measured, SuiteOptions } from "../suite.ts";
import { type Cell, guessMs, type Plan, plannedCalls, planPatterns } from "./plan.ts";
import { figuresOf } from "./rows.ts";

interface Measurement extends KeptTrial {
  readonly cell: Cell;
  readonly trial: Trial;
}

export function runPatterns(options: SuiteOptions): Promise<Measured> {
  return withGateway((gateway) => new PatternsRun(gateway, options).measure());
}

class PatternsRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #plan: Plan;
  readonly #live: boolean;
  readonly #measurements: Measurement[] = [];
  /** Why the rest of the plan was given up. */
  #stopped: string | undefined;

  constructor(gateway: GatewayProcess, options: SuiteOptions) {
    this.#gateway = gateway;
    this.#options = options;
    this.#plan = planPatterns(options);
    this.#live = options.source.kind === "live";
  }

  async measure(): Promise<Measured> {
    const { loops, rounds, warmUpRuns } = this.#plan;
    notifyPlanned(this.#options, plannedCalls(this.#plan));
    const orders = Array.from({ length: rounds }, (_, round) => orderIn(round, loops));
    const progress = new Progress(
      orders.flat().map((kind) => ({ kind, guessMs: guessMs(this.#plan) })),
    );
    const parity = parityPairs(loops).map((pair) => ({ ...pair, required: !this.#live }));
    // Or the first loop would meet a cold gateway.
    await this.#inWorker("handwritten", (runTrial) => this.#warmUp(runTrial, 4 * warmUpRuns));
    for (const [round, order] of orders.entries()) {
      const before = this.#measurements.length;
      for (const loop of order) {
        if (this.#stopped) break;
        progress.begin(`patterns, round ${round + 1} of ${rounds}: ${loop}`);
        await this.#inWorker(loop, (runTrial) => this.#measureLoop(runTrial, loop, round));
      }
      const byCell = Map.groupBy(this.#measurements.slice(before), ({ cell }) => cell);
      await checkParity(this.#gateway, parity, byCell.values());
    }

    notifySpent(await this.#gateway.api.spent());
    const trials = this.#measurements.map(({ trial }) => trial);
    const problem = problemOfTrials(trials, "run", this.#stopped);
    return { parity, problem, rows: this.#rows() };
  }

  async #warmUp(runTrial: RunTrial, runs: number): Promise<void> {
    const size = { concurrency: 1, runs, staggerMs: 0, firstNumber: 0 };
    for (const pattern of PATTERNS) {
      const idPrefix = idPrefixFor(pattern, "warm");
      await runTrial(INSTANT, { ...size, idPrefix, stream: this.#options.stream });
    }
  }

  async #measureLoop(runTrial: RunTrial, loop: LoopName, round: number): Promise<void> {
    const ownPrefix = ownPrefixOf(this.#options, this.#plan.loops, loop);
    await this.#warmUp(runTrial, this.#plan.warmUpRuns);
    for (const [index, cell] of this.#plan.cells.entries()) {
      const load = this.#loadPlan(cell, round, ownPrefix);
      const trial = await runTrial(conditionsOf(this.#options, cell.profile, round), load);
      const label = `${loop} ${index}`;
      this.#measurements.push({ cell, loop, label, trial, ownPrefix });
      await this.#gateway.api.keep(label);
      this.#stopped = await this.#reasonToStop(loop, trial);
      if (this.#stopped) return;
    }
  }

  async #reasonToStop(loop: LoopName, trial: Trial): Promise<string | undefined> {
    const capped = capProblem(await this.#gateway.api.spent());
    if (capped) return capped;
    // A provider that has answered nothing would fail the rest too, after all their retries.
    const [failure] = failuresOf(trial);
    if (!failure || this.#measurements.some((one) => finished(one.trial).length > 0)) return;
    return `no run finished on ${loop}: ${causeOf(failure)}`;
  }

  #rows(): Row[] {
    const { stream, cache } = this.#options;
    const byCell = Map.groupBy(this.#measurements, ({ cell }) => cell);
    return [...byCell].flatMap(([{ pattern, profile, concurrency }, measurements]) =>
      [...Map.groupBy(measurements, ({ loop }) => loop)].map(([loop, own]) => ({
        loop,
        params: { pattern, profile, concurrency, stream, ...(cache && { cache }) },
        ...figuresOf(
          own.map(({ trial }) => trial),
          concurrency,
        ),
      })),
    );
  }

  #inWorker(loop: LoopName, use: (runTrial: RunTrial) => Promise<void>): Promise<void> {
    return withWorker(this.#gateway, contestantOf(this.#options, loop, "patterns"), use);
  }

  /** Every pattern gets the same claims. Simulated rounds repeat them, and live ones move on. */
  #loadPlan(cell: Cell, round: number, ownPrefix: string): LoadPlan {
    const { seed, stream } = this.#options;
    const { pattern, concurrency, runs, staggerMs } = cell;
    const batch = this.#live ? round : 0;
    const idPrefix = idPrefixFor(pattern, `${ownPrefix}s${seed}r${batch + 1}c${concurrency}`);
    return { idPrefix, firstNumber: batch * runs, concurrency, runs, staggerMs, stream };
  }
}
