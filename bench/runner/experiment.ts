// The one way in which contestants are measured. A suite says what to run, and a driver says how.
// The order, the warm-ups, parity, progress and the handling of a broken guest are decided here.

import { Failure, loopFailure } from "../core/failure.ts";
import type { Parity, Row } from "../core/results.ts";
import { notify } from "../core/terminal.ts";
import type { LoopName } from "../registry.ts";
import { kindOf } from "../registry.ts";
import { contestantOf } from "./contestants/contestant.ts";
import { notifySpent } from "./options.ts";
import type { ParityRule } from "./parity.ts";
import { ParityCheck } from "./parity.ts";
import type { Driver, GatewayHandle, Session } from "./processes.ts";
import { Progress } from "./progress.ts";

export interface Participant {
  /** The name that its rows and the progress lines have. */
  readonly name: string;
  readonly loop?: LoopName;
}

export interface Step<Load> {
  readonly load: Load;
  /** The conditions of the trial. A step without them is a warm-up, whose result is not kept. */
  readonly params?: Row["params"];
  /** It is printed as the step begins. */
  readonly label?: string;
  /** Whether the step needs a new process. */
  readonly fresh?: boolean;
  /** Whether the trial is left out of the check of parity. */
  readonly uncompared?: boolean;
  /** Parity compares the trials that have the same value here. By default, those with the same `params`. */
  readonly comparedAs?: string;
}

export interface Trial<C, Load, Result> extends Step<Load> {
  readonly contestant: C;
  readonly round: Round<C, Load, Result>;
  readonly params: Row["params"];
  readonly result: Result;
}

export interface Round<C, Load, Result> {
  /** A round with no title prints no progress. */
  readonly title?: string;
  /** The contestants go in reverse order where this is odd, so that drift favours none. */
  readonly index: number;
  /** How long one contestant may take, until it has been timed in a round of the same kind. */
  readonly guessMs?: number;
  readonly kind?: string;
  /** By default, all contestants take part. */
  readonly contestants?: readonly C[];
  /** It takes the place of the experiment's own. */
  readonly keepsProcesses?: boolean;
  /** `trials` are this contestant's. The list grows, so a generator can choose each step in turn. */
  steps(contestant: C, trials: readonly Trial<C, Load, Result>[]): Iterable<Step<Load>>;
}

export interface Experiment<C extends Participant, Load, Result> {
  readonly contestants: readonly C[];
  readonly driver: Driver<C, Load, Result>;
  readonly rounds: readonly Round<C, Load, Result>[];
  /** It keeps the prompts for parity, and the account of a live run. */
  readonly gateway?: GatewayHandle;
  readonly parity?: ParityRule<Result>;
  /** Runs first, or the first contestant would meet a cold gateway and a cold compile cache. */
  readonly primer?: { readonly contestant: C; readonly loads: readonly Load[] };
  /** With false, the primer and the steps that only warm up are left out. */
  readonly warmUp?: boolean;
  /** Whether processes stay up between rounds. By default, each round has fresh ones. */
  readonly keepsProcesses?: boolean;
  readonly quiet?: boolean;
  /** Says why going on would be useless. A guest is then dropped, and our own loop ends the experiment. */
  hopeless?(
    trial: Trial<C, Load, Result>,
    all: readonly Trial<C, Load, Result>[],
  ): string | undefined;
}

export interface Completed<C, Load, Result> {
  /** They are in the order of the rounds, and then of the contestants, whoever went first. */
  readonly trials: Trial<C, Load, Result>[];
  readonly parity: Parity[];
  /** These say how each broken guest broke. None of its trials is kept. */
  readonly dropped: string[];
  /** Why the rest of the plan was given up. */
  readonly stopped?: string;
}

/** Throws a `Failure` if no trial is left, or if one of our own loops, the gateway or parity breaks. */
export function runExperiment<C extends Participant, Load, Result>(
  experiment: Experiment<C, Load, Result>,
): Promise<Completed<C, Load, Result>> {
  return new ExperimentRun(experiment).complete();
}

export function participantsOf(loops: readonly LoopName[]): Required<Participant>[] {
  return loops.map((loop) => ({ name: loop, loop }));
}

/** Gives the `problem` of a suite's results. */
export function problemsOf(
  { dropped }: { dropped: readonly string[] },
  ...more: (string | undefined)[]
): string | undefined {
  return [...dropped, ...more].filter(Boolean).join("\n") || undefined;
}

/** Gathers the rounds of each contestant under the same conditions, each of which makes a row. */
export function byRow<T extends { contestant: Participant; params: Row["params"] }>(
  trials: readonly T[],
): [T, ...T[]][] {
  const groups = Map.groupBy(trials, ({ contestant, params }) =>
    JSON.stringify([contestant.name, params]),
  );
  return [...groups.values()] as [T, ...T[]][];
}

class ExperimentRun<C extends Participant, Load, Result> {
  readonly #plan: Experiment<C, Load, Result>;
  readonly #parity: ParityCheck<Result>;
  readonly #progress: Progress;
  readonly #sessions = new Map<C, Session<Load, Result>>();
  readonly #trials = new Map<C, Trial<C, Load, Result>[]>();
  readonly #dropped = new Map<C, Failure>();
  #stopped: string | undefined;

  constructor(plan: Experiment<C, Load, Result>) {
    this.#plan = plan;
    this.#parity = new ParityCheck(plan.gateway, plan.parity);
    for (const contestant of plan.contestants) this.#trials.set(contestant, []);
    const turns = plan.rounds
      .filter(({ title }) => title)
      .flatMap((round) =>
        this.#orderIn(round).map(({ name }) => ({
          kind: `${name} ${round.kind}`,
          guessMs: round.guessMs ?? 0,
        })),
      );
    this.#progress = new Progress(turns);
  }

  async complete(): Promise<Completed<C, Load, Result>> {
    const { rounds, keepsProcesses, gateway } = this.#plan;
    try {
      await this.#prime();
      for (const round of rounds) {
        for (const contestant of this.#orderIn(round)) await this.#takeTurn(contestant, round);
        await this.#parity.checkRound(this.#droppedLoops());
        if (!keepsProcesses && round !== rounds.at(-1) && !this.#stopped)
          notifySpent(await gateway?.api.spent());
        if (this.#stopped) break;
      }
    } finally {
      const running = [...this.#sessions.keys()];
      await Promise.all(running.map((one) => this.#guarded(one, () => this.#stop(one))));
    }
    notifySpent(await gateway?.api.spent());
    const trials = this.#allTrials().sort(
      (a, b) => rounds.indexOf(a.round) - rounds.indexOf(b.round),
    );
    const failures = [...this.#dropped.values()];
    const dropped = failures.map(({ message }) => message);
    if (trials.length === 0) {
      const { unquoted } = failures[0] ?? {};
      throw new Failure(problemsOf({ dropped }) ?? "no trial was planned.", { unquoted });
    }
    return {
      trials,
      parity: this.#parity.pairsWithout(this.#droppedLoops()),
      dropped,
      stopped: this.#stopped,
    };
  }

  #orderIn({ index, contestants = this.#plan.contestants }: Round<C, Load, Result>): readonly C[] {
    return index % 2 === 0 ? contestants : contestants.toReversed();
  }

  async #prime(): Promise<void> {
    const { contestants, primer, warmUp = true } = this.#plan;
    if (!primer || !warmUp) return;
    for (const contestant of contestants) {
      await this.#guarded(contestant, () =>
        this.#sessionOf(contestant).then(() => this.#stop(contestant)),
      );
    }
    for (const load of primer.loads) await (await this.#sessionOf(primer.contestant)).run(load);
    await this.#stop(primer.contestant);
  }

  async #takeTurn(contestant: C, round: Round<C, Load, Result>): Promise<void> {
    const { quiet, warmUp = true } = this.#plan;
    const { keepsProcesses = this.#plan.keepsProcesses } = round;
    const trials = this.#trials.get(contestant);
    if (!trials || this.#stopped) return round.title ? this.#progress.skip() : undefined;
    if (round.title && !quiet) this.#progress.begin(`${round.title}: ${contestant.name}`);
    await this.#guarded(contestant, async () => {
      for (const step of round.steps(contestant, trials)) {
        if (step.fresh) await this.#stop(contestant);
        // A command starts afresh for each turn, so it has nothing to warm up.
        const { file } = contestantOf(contestant.loop ?? "");
        if (!step.params && (!warmUp || file?.kind === "command")) continue;
        const session = await this.#sessionOf(contestant);
        if (step.label && !quiet) notify(`  ${step.label}`);
        const result = await session.run(step.load);
        if (step.params)
          await this.#keep({ ...step, params: step.params, contestant, round, result });
        if (this.#stopped) return;
      }
    });
    if (!keepsProcesses) await this.#guarded(contestant, () => this.#stop(contestant));
  }

  async #keep(trial: Trial<C, Load, Result>): Promise<void> {
    const { contestant, params, result, uncompared, comparedAs } = trial;
    const { loop } = contestant;
    this.#trials.get(contestant)?.push(trial);
    if (loop && !uncompared)
      await this.#parity.keep(loop, comparedAs ?? JSON.stringify(params), result);
    const cap = (await this.#plan.gateway?.api.spent())?.stopped;
    const hopeless = cap ? undefined : this.#plan.hopeless?.(trial, this.#allTrials());
    if (hopeless && loop && kindOf(loop) !== "builtIn") throw loopFailure(loop, hopeless);
    this.#stopped = cap
      ? `the next call could have gone over ${cap}. Raise the cap to finish.`
      : hopeless;
  }

  /** A guest that is to blame for a failure is dropped, and the others go on. */
  async #guarded(contestant: C, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const loop = error instanceof Failure && error.culprit === "loop" && error.contestant;
      if (!loop || kindOf(loop) === "builtIn") throw error;
      notify(`Going on without ${loop}: ${error.message}`);
      this.#dropped.set(contestant, error);
      this.#trials.delete(contestant);
      await this.#stop(contestant).catch(() => {}); // The first cause stands.
    }
  }

  async #sessionOf(contestant: C): Promise<Session<Load, Result>> {
    const running = this.#sessions.get(contestant);
    if (running) return running;
    const session = this.#plan.driver(contestant);
    this.#sessions.set(contestant, session);
    await session.setUp();
    return session;
  }

  async #stop(contestant: C): Promise<void> {
    const session = this.#sessions.get(contestant);
    this.#sessions.delete(contestant);
    await session?.stop();
  }

  #allTrials(): Trial<C, Load, Result>[] {
    return [...this.#trials.values()].flat();
  }

  #droppedLoops(): string[] {
    return [...this.#dropped.keys()].flatMap(({ loop }) => loop ?? []);
  }
}
