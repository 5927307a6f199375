import { recordRun } from "../../gateway/recording.ts";
import type { LoopName } from "../../registry.ts";
import type { Parity, Row } from "../../results/format.ts";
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
import { causeOf, failuresOf, finished, problemOfTrials, summarise } from "../../runner/metrics.ts";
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
import { type Cell, loopsOf, plannedCalls, planRounds, progressSteps, type Round } from "./plan.ts";

interface Measurement extends KeptTrial {
  readonly round: Round;
  readonly cell: Cell;
  readonly trial: Trial;
}

export async function runDebates(options: SuiteOptions): Promise<Measured> {
  const rounds = planRounds(options);
  notifyPlanned(options, plannedCalls(rounds));
  return withGateway((gateway) => new DebateRun(gateway, options, rounds).measure());
}

class DebateRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #rounds: readonly Round[];
  readonly #progress: Progress;
  readonly #measurements: Measurement[] = [];
  readonly #parity: Parity[];
  /** Why the rest of the plan was given up. */
  #stopped: string | undefined;

  constructor(gateway: GatewayProcess, options: SuiteOptions, rounds: readonly Round[]) {
    this.#gateway = gateway;
    this.#options = options;
    this.#rounds = rounds;
    this.#progress = new Progress(progressSteps(rounds));
    this.#parity = parityPairs(loopsOf(options), { onlyReported: options.source.kind === "live" });
  }

  async measure(): Promise<Measured> {
    if (!this.#options.countsOnly) await this.#prime();
    for (const round of this.#rounds) {
      for (const loop of round.loops) if (!this.#stopped) await this.#measureLoop(round, loop);
      const inRound = this.#measurements.filter((measurement) => measurement.round === round);
      await checkParity(
        this.#gateway,
        this.#parity,
        Map.groupBy(inRound, ({ cell }) => cell).values(),
      );
    }
    const trials = this.#measurements.map(({ trial }) => trial);
    const problem = problemOfTrials(trials, "debate", this.#stopped);
    return { parity: this.#parity, problem, rows: this.#rows() };
  }

  /** Fills Node's compile cache and warms the gateway, or the first loop would pay for both. */
  async #prime(): Promise<void> {
    for (const loop of loopsOf(this.#options)) await this.#inWorker(loop, async () => {});
    const cell = { concurrency: 20, runs: this.#options.quick ? 40 : 400, staggerMs: 0 };
    await this.#inWorker("handwritten", (runTrial) => runTrial(INSTANT, this.#warmUpPlan(cell)));
  }

  async #measureLoop(round: Round, loop: LoopName): Promise<void> {
    const title = `${round.profile}, round ${round.index + 1} of ${round.of}: ${loop}`;
    const ownPrefix = ownPrefixOf(this.#options, loopsOf(this.#options), loop);
    this.#progress.begin(`${title} warms up`);
    await this.#inWorker(loop, async (runTrial) => {
      await runTrial(INSTANT, this.#warmUpPlan(round.warmUp));
      for (const cell of round.cells) {
        if (this.#stopped) return;
        this.#progress.begin(`${title}, ${cell.concurrency} at once`);
        const trial = await runTrial(
          conditionsOf(this.#options, round.profile, round.index),
          this.#loadPlan(round, cell, ownPrefix),
        );
        const label = `${loop} ${cell.concurrency}`;
        await this.#keep({ round, cell, loop, label, trial, ownPrefix });
      }
    });
  }

  async #keep(measurement: Measurement): Promise<void> {
    const { loop, label, trial } = measurement;
    const { source } = this.#options;
    this.#measurements.push(measurement);
    await this.#gateway.api.keep(label);
    if (source.kind === "live" && source.live.record) {
      for (const { id, number } of finished(trial)) {
        recordRun(source.live.record, { id, number });
      }
    }

    const spent = await this.#gateway.api.spent();
    notifySpent(spent);
    const [failure] = failuresOf(trial);
    this.#stopped = capProblem(spent);
    if (failure && finished(trial).length === 0) {
      this.#stopped ??= `no debate finished on ${loop}: ${causeOf(failure)}`;
    }
  }

  #rows(): Row[] {
    const { stream, cache } = this.#options;
    // The rounds of one profile share their cells.
    const byCell = Map.groupBy(this.#measurements, ({ cell }) => cell);
    return [...byCell].flatMap(([{ concurrency }, measurements]) =>
      [...Map.groupBy(measurements, ({ loop }) => loop)].map(([loop, own]) => ({
        loop,
        params: {
          profile: (own[0] as Measurement).round.profile,
          concurrency,
          stream,
          ...(cache && { cache }),
        },
        ...summarise(own.map(({ trial }) => trial)),
      })),
    );
  }

  #inWorker<T>(loop: LoopName, use: (runTrial: RunTrial) => Promise<T>): Promise<T> {
    return withWorker(this.#gateway, contestantOf(this.#options, loop, "debate"), use);
  }

  #warmUpPlan(cell: Cell): LoadPlan {
    return { ...cell, idPrefix: "warm", firstNumber: 0, stream: this.#options.stream };
  }

  /**
   * The same for every loop. Simulated rounds repeat the same debates under other delays, so that
   * token counts do not depend on the number of rounds. A real provider would have those in its cache.
   */
  #loadPlan({ index }: Round, cell: Cell, ownPrefix: string): LoadPlan {
    const { source, seed, stream } = this.#options;
    const batch = source.kind === "simulated" ? 0 : index;
    return {
      ...cell,
      idPrefix: `${ownPrefix}s${seed}r${batch + 1}c${cell.concurrency}`,
      firstNumber: batch * cell.runs,
      stream,
      recorded: source.kind === "recorded" ? source.recording.runs : undefined,
    };
  }
}
