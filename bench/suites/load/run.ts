import { Failure } from "../../core/failure.ts";
import { figure } from "../../core/numbers.ts";
import type { Parity, Row } from "../../core/results.ts";
import { notify } from "../../core/terminal.ts";
import type { LoopName } from "../../registry.ts";
import type { Conditions } from "../../runner/gateway-process.ts";
import { causeOf, failuresOf, problemOf } from "../../runner/metrics.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { conditionsOf, INSTANT } from "../../runner/options.ts";
import { orderIn } from "../../runner/order.ts";
import { withOwnWork } from "../../runner/own-work.ts";
import { checkParity, type KeptTrial, parityPairs } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { loopsOf, type Work } from "../debate/plan.ts";
import { capacityOf, type Level, nextLevel } from "./capacity.ts";
import {
  closedLoad,
  DEBATES,
  fixedLevels,
  type Load,
  openLoad,
  planSweeps,
  probesOf,
  progressSteps,
  roundsOf,
  type Sweep,
  unloaded,
  warmUp,
} from "./plan.ts";
import { figuresOf, type JudgedTrial, overheadMsPerCall } from "./rows.ts";
import { type RunLoad, type ServiceSetup, withService } from "./trial.ts";

/** What the service runs: its own debates, unless there is a `workload`. */
interface LoadWork extends Work, Pick<ServiceSetup, "workload"> {
  readonly warmUpOn: Conditions;
  /** What one run is called. */
  readonly unit: string;
}

/** One loop in one round of one sweep. */
interface Series {
  readonly sweep: Sweep;
  readonly round: number;
  readonly loop: LoopName;
}

interface Measurement extends Series, KeptTrial, Level {
  readonly load: Load;
  readonly trial: JudgedTrial;
}

export function isOwnWork({ workload, source }: SuiteOptions): boolean {
  return workload !== undefined || (source.kind === "recorded" && !holdsDebates(source.recording));
}

export function runLoads(options: SuiteOptions): Promise<Measured> {
  const { source } = options;
  if (isOwnWork(options)) {
    return withOwnWork(options, async (gateway, { recording, ...ready }) => {
      const params = { workload: ready.workload.name };
      const work = { ...ready, params, unit: recording ? "conversation" : "run" };
      const measured = await new LoadRun(gateway, options, work).measure();
      return { ...measured, ...(recording && { recording }) };
    });
  }
  const recorded = source.kind === "recorded" && {
    workload: "debate" as const,
    params: { workload: source.recording.name },
  };
  const work = { ...DEBATES, ...recorded, warmUpOn: INSTANT, unit: "debate" };
  return withGateway((gateway) => new LoadRun(gateway, options, work).measure());
}

class LoadRun {
  readonly #gateway: GatewayProcess;
  readonly #options: SuiteOptions;
  readonly #work: LoadWork;
  readonly #measurements: Measurement[] = [];
  readonly #parity: Parity[];

  constructor(gateway: GatewayProcess, options: SuiteOptions, work: LoadWork) {
    this.#work = work;
    this.#gateway = gateway;
    this.#options = options;
    this.#parity = parityPairs(loopsOf(options));
  }

  async measure(): Promise<Measured> {
    const rounds = roundsOf(this.#options);
    const loops = loopsOf(this.#options);
    const progress = new Progress(progressSteps(this.#options, this.#work));
    await this.#prime();
    for (const sweep of planSweeps(this.#options, this.#work)) {
      for (let round = 0; round < rounds; round++) {
        for (const loop of orderIn(round, loops)) {
          const form = sweep.stream ? "streamed" : "plain";
          progress.begin(`${sweep.profile}, ${form}, round ${round + 1} of ${rounds}: ${loop}`);
          await this.#measureSeries({ sweep, round, loop });
        }
        await this.#checkParity(sweep, round);
      }
    }
    const failures = this.#measurements.flatMap(({ trial }) => failuresOf(trial));
    return {
      parity: this.#parity,
      problem: problemOf(failures, this.#work.unit),
      rows: this.#rows(),
    };
  }

  /** Fills Node's compile cache and warms the gateway, or the first loop would pay for both. */
  async #prime(): Promise<void> {
    const { workload, warmUpOn } = this.#work;
    const setup = { stream: false, options: this.#options, workload };
    for (const loop of loopsOf(this.#options)) {
      await withService(this.#gateway, { ...setup, loop }, async () => {});
    }
    await withService(this.#gateway, { ...setup, loop: "handwritten" }, (runLoad) =>
      runLoad(warmUp(this.#work, this.#options.quick ? 40 : 200, 10), warmUpOn),
    );
  }

  /** A process keeps the memory that it once needed, so a lower level gets a fresh one. */
  async #measureSeries(series: Series): Promise<void> {
    const { workload, warmUpOn } = this.#work;
    const setup = {
      loop: series.loop,
      stream: series.sweep.stream,
      options: this.#options,
      workload,
    };
    const loads = this.#loadsOf(series);
    let next = loads.next().value;
    while (next) {
      const level = next.concurrency;
      await withService(this.#gateway, setup, async (runLoad) => {
        await runLoad(warmUp(this.#work, this.#options.quick ? 20 : 60, level), warmUpOn);
        for (let reached = 0; next && next.concurrency >= reached; next = loads.next().value) {
          await this.#measureLoad(series, next, runLoad);
          if (next.kind !== "unloaded") reached = next.concurrency;
        }
      });
    }
  }

  /** Each load is chosen once the one before it has been measured. Later rounds search no more. */
  *#loadsOf(series: Series): Generator<Load, undefined> {
    const { sweep, loop, round } = series;
    if (round > 0) {
      const first = this.#of({ ...series, round: 0 });
      const { held } = capacityOf(first.filter(({ load }) => load.kind === "closed"));
      const repeated = [...fixedLevels(sweep, loop), held?.concurrency];
      const loads = first
        .map(({ load }) => load)
        .filter(({ kind, concurrency }) => kind !== "closed" || repeated.includes(concurrency));
      const rank = ({ kind, concurrency }: Load): number => (kind === "unloaded" ? 0 : concurrency);
      yield* loads.toSorted((a, b) => rank(a) - rank(b));
      return;
    }
    const levels = (): Level[] => this.#of(series).filter(({ load }) => load.kind === "closed");
    yield unloaded(sweep);
    for (const level of fixedLevels(sweep, loop)) yield closedLoad(sweep, level);
    for (let probe = 0; probe < probesOf(sweep, loop); probe++) {
      const level = nextLevel(levels());
      if (level) yield closedLoad(sweep, level);
    }
    const { held, missed } = capacityOf(levels());
    const { concurrency, metrics } = (held ?? missed) as Level;
    if (sweep.open && metrics.p50Ms) yield openLoad(sweep, concurrency, metrics.p50Ms);
  }

  async #measureLoad(series: Series, load: Load, runLoad: RunLoad): Promise<void> {
    const { sweep, round, loop } = series;
    const served = await runLoad(load, conditionsOf(this.#options, sweep.profile, round));
    const idleMsPerCall = overheadMsPerCall(this.#of(series)[0]?.trial ?? served);
    if (idleMsPerCall === null) {
      const causes = failuresOf(served).map(causeOf);
      throw new Failure(
        `no ${this.#work.unit} finished on ${loop}: ${causes[0]} Nothing was stored.`,
      );
    }
    const trial = { ...served, idleMsPerCall };
    const { metrics } = figuresOf([trial]);
    const { kind, concurrency } = load;
    const label = `${loop} ${kind} ${concurrency}`;
    this.#measurements.push({ ...series, load, concurrency, label, trial, metrics });
    if (isShared(sweep, load)) await this.#gateway.api.keep(label);
    if (kind === "unloaded") return;
    const what = kind === "open" ? `${load.arrivalsPerSec} a second` : `${concurrency} at once`;
    notify(`  ${what}: p95 is ${figure(metrics.slowdown, 2)} times its unloaded value`);
  }

  #checkParity(sweep: Sweep, round: number): Promise<void> {
    const shared = this.#measurements.filter(
      (m) => m.sweep === sweep && m.round === round && isShared(sweep, m.load),
    );
    const groups = Map.groupBy(shared, ({ load }) => `${load.kind} ${load.concurrency}`);
    return checkParity(this.#gateway, this.#parity, groups.values());
  }

  #of({ sweep, round, loop }: Series): Measurement[] {
    return this.#measurements.filter(
      (m) => m.sweep === sweep && m.round === round && m.loop === loop,
    );
  }

  #rows(): Row[] {
    const byRow = Map.groupBy(
      this.#measurements,
      ({ sweep, label }) => `${sweep.profile} ${sweep.stream} ${label}`,
    );
    return [...byRow.values()].map((rounds) => {
      const { loop, sweep, load } = rounds[0] as Measurement;
      const { profile, stream } = sweep;
      const size: Row["params"] =
        load.kind === "open"
          ? { arrivalsPerSec: load.arrivalsPerSec }
          : { concurrency: load.concurrency };
      const params = { ...sweep.work.params, profile, stream, load: load.kind, ...size };
      return { loop, params, ...figuresOf(rounds.map(({ trial }) => trial)) };
    });
  }
}

/** Whether every loop is given these very runs. */
function isShared({ shared }: Sweep, { kind, concurrency }: Load): boolean {
  return kind === "unloaded" || (kind === "closed" && shared.includes(concurrency));
}
