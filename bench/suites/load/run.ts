import { modeOf } from "../../core/columns.ts";
import { Failure, loopFailure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { loadText } from "../../core/rows.ts";
import { estimateRatio, mean, percentile, ratio, sum } from "../../core/statistics.ts";
import { notify } from "../../core/terminal.ts";
import type { WireTotals } from "../../gateway/ledger.ts";
import type { LoopName } from "../../registry.ts";
import {
  type ServedTiming,
  type ServiceLoad,
  serviceDriver,
} from "../../runner/drivers/service/index.ts";
import {
  byRow,
  type Contestant,
  contestantsOf,
  problemsOf,
  runExperiment,
  type Step,
  type Trial,
} from "../../runner/experiment.ts";
import {
  causeOf,
  type Figures,
  failuresIn,
  failuresOf,
  finished,
  summarise,
} from "../../runner/figures.ts";
import type { BackendSpec } from "../../runner/gateway-host.ts";
import { backendOf, INSTANT, type Measured, type SuiteOptions } from "../../runner/options.ts";
import { withOwnWork } from "../../runner/own-work.ts";
import { parityOfAnswers, parityPairs } from "../../runner/parity.ts";
import { type GatewayHandle, withGateway } from "../../runner/processes.ts";
import type { Work } from "../../runner/work.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { loopsOf, type WorkSize } from "../debate/plan.ts";
import { capacityOf, type Level, nextLevel } from "./capacity.ts";
import {
  closedLoad,
  DEBATES,
  fixedLevels,
  guessMs,
  type Load,
  openLoad,
  planSearches,
  probesOf,
  roundsOf,
  type Search,
  unloaded,
  warmUp,
} from "./plan.ts";

interface LoadWork extends WorkSize {
  /** Without a workload, the service holds its own debates. */
  readonly workload?: Work;
  readonly warmUpOn: BackendSpec;
  /** What one run is called. */
  readonly unit: string;
}

type LoadTrial = Trial<Required<Contestant>, Load & ServiceLoad, ServedTiming>;

/** Timers may fire a millisecond early, which is 2% of a call on the `fast` profile. */
const EARLY_SHARE = 0.03;

export function isOwnWork({ workload, source }: SuiteOptions): boolean {
  return workload !== undefined || (source.kind === "recorded" && !holdsDebates(source.recording));
}

export function runLoads(options: SuiteOptions): Promise<Measured> {
  const { source } = options;
  if (isOwnWork(options)) {
    return withOwnWork(options, async (gateway, { played, ...ready }) => {
      const params = { workload: ready.workload.name };
      const work = { ...ready, params, unit: played.recording ? "conversation" : "run" };
      const measured = await measure(gateway, options, work);
      return { ...measured, ...played };
    });
  }
  const recorded = source.kind === "recorded" && {
    workload: "debate" as const,
    params: { workload: source.recording.name },
  };
  const work = { ...DEBATES, ...recorded, warmUpOn: INSTANT, unit: "debate" };
  return withGateway((gateway) => measure(gateway, options, work));
}

async function measure(
  gateway: GatewayHandle,
  options: SuiteOptions,
  work: LoadWork,
): Promise<Measured> {
  const { quick, seed, thinkMs } = options;
  const [loops, count] = [loopsOf(options), roundsOf(options)];
  const served = (load: Load, backend: BackendSpec, stream: boolean): LoadTrial["load"] => ({
    ...load,
    backend,
    stream,
    thinkMs: load.kind === "closed" || load.kind === "open" ? thinkMs : undefined,
    idPrefix: `s${seed}${load.kind}${load.concurrency}`,
  });

  function* stepsOf(
    search: Search,
    round: number,
    loop: LoopName,
    trials: readonly LoadTrial[],
  ): Generator<Step<LoadTrial["load"]>> {
    const { profile, stream } = search;
    const own = (): LoadTrial[] =>
      trials.filter(({ params }) => params.profile === profile && params.stream === stream);
    let reached = Infinity;
    for (const load of round === 0
      ? searching(search, loop, own)
      : repeating(search, loop, own())) {
      // A process keeps the memory that it once needed, so a lower level gets a fresh one.
      if (load.concurrency < reached) {
        yield {
          load: served(warmUp(work, quick ? 20 : 60, load.concurrency), work.warmUpOn, stream),
          fresh: true,
        };
      }
      reached = load.kind === "unloaded" ? 0 : load.concurrency;
      const size: Row["params"] =
        load.kind === "open"
          ? { arrivalsPerSec: load.arrivalsPerSec }
          : { concurrency: load.concurrency };
      yield {
        load: served(load, backendOf(options, profile, round), stream),
        params: {
          ...work.params,
          profile,
          stream,
          load: load.kind,
          ...size,
          ...(thinkMs && { thinkMs }),
        },
        uncompared: !isShared(search, load),
      };
      const trial = trials.at(-1) as LoadTrial;
      check(trial, work.unit);
      if (load.kind === "unloaded") continue;
      notify(
        `  ${loadText(load)}: p95 is ${figure(levelOf(trial, trials).metrics.slowdown, 2)} times its unloaded value`,
      );
    }
  }

  const completed = await runExperiment<Required<Contestant>, LoadTrial["load"], ServedTiming>({
    gateway,
    contestants: contestantsOf(loops),
    driver: serviceDriver(gateway, options, work.workload),
    warmUp: options.warmUp,
    primer: {
      contestant: { name: "primer", loop: "handwritten" },
      loads: [served(warmUp(work, quick ? 40 : 200, 10), work.warmUpOn, false)],
    },
    rounds: planSearches(options, work).flatMap((search) =>
      Array.from({ length: count }, (_, index) => ({
        title: `${search.profile}, ${modeOf(search.stream)}, round ${index + 1} of ${count}`,
        index,
        kind: `${search.profile} ${search.stream} ${index === 0}`,
        guessMs: guessMs(search, index),
        steps: ({ loop }, trials) => stepsOf(search, index, loop, trials),
      })),
    ),
    parity: parityOfAnswers(parityPairs(loops, options)),
  });
  const { trials, parity } = completed;
  const rows = byRow(trials).map((rounds) => ({
    loop: rounds[0].contestant.name,
    params: rounds[0].params,
    ...figuresOf(rounds.map((trial) => judged(trial, trials))),
  }));
  return { rows, parity, problem: problemsOf(completed, ...failuresIn(trials, work.unit)) };
}

/** In the first round, each load is chosen once the one before it has been measured. */
function* searching(search: Search, loop: LoopName, trials: () => LoadTrial[]): Generator<Load> {
  yield unloaded(search);
  for (const level of fixedLevels(search, loop)) yield closedLoad(search, level);
  for (let probe = 0; probe < probesOf(search, loop); probe++) {
    const level = nextLevel(levelsOf(trials()));
    if (level) yield closedLoad(search, level);
  }
  const { held, missed } = capacityOf(levelsOf(trials()));
  const { concurrency, metrics } = (held ?? missed) as Level;
  if (search.open && metrics.p50Ms) yield openLoad(search, concurrency, metrics.p50Ms);
}

/** Later rounds repeat the fixed levels and the capacity that the first one found. */
function repeating(search: Search, loop: LoopName, trials: readonly LoadTrial[]): Load[] {
  const first = trials.filter(({ round }) => round.index === 0);
  const repeated = [...fixedLevels(search, loop), capacityOf(levelsOf(first)).held?.concurrency];
  const rank = ({ kind, concurrency }: Load): number => (kind === "unloaded" ? 0 : concurrency);
  return first
    .map(({ load }) => load)
    .filter(({ kind, concurrency }) => kind !== "closed" || repeated.includes(concurrency))
    .sort((a, b) => rank(a) - rank(b));
}

function levelsOf(trials: readonly LoadTrial[]): Level[] {
  return trials.filter(({ load }) => load.kind === "closed").map((trial) => levelOf(trial, trials));
}

function levelOf(trial: LoadTrial, all: readonly LoadTrial[]): Level {
  return { concurrency: trial.load.concurrency, metrics: figuresOf([judged(trial, all)]).metrics };
}

/** A loop's first trial in each round is the unloaded one. */
function judged({ contestant, round, result }: LoadTrial, all: readonly LoadTrial[]): JudgedTiming {
  const idle = all.find(
    (trial) => trial.contestant === contestant && trial.round === round,
  ) as LoadTrial;
  return { ...result, idleMsPerCall: overheadMsPerCall(idle.result) as number };
}

/** Every verdict rests on the unloaded trial, and on model times that add up only where calls do not overlap. */
function check({ contestant: { loop }, load, result }: LoadTrial, unit: string): void {
  const [failure] = failuresOf(result);
  if (failure && load.kind === "unloaded" && finished(result).length === 0) {
    throw loopFailure(loop, `no ${unit} finished on ${loop}: ${causeOf(failure)}`);
  }
  if (result.wire.calls > 0 && [...result.byRun.values()].every(({ calls }) => calls === 0)) {
    throw loopFailure(
      loop,
      `the calls of ${loop} hold no user message with its tag, so the load suite cannot tell whose they are. Use the workload suite.`,
    );
  }
  const early = finished(result).find(
    ({ id, ms }) => !(ms >= Number(result.byRun.get(id)?.plannedMs) * (1 - EARLY_SHARE)),
  );
  if (!early) return;
  throw new Failure(
    `run ${early.id} took less time than its model calls together, so they overlap. The load suite needs calls that come one after another: use the workload suite.`,
  );
}

/** Whether every loop is given these very runs. */
function isShared({ shared }: Search, { kind, concurrency }: Load): boolean {
  return kind === "unloaded" || (kind === "closed" && shared.includes(concurrency));
}

// From the timings of one load to its row.

export interface JudgedTiming extends ServedTiming {
  /** What the loop adds to each call's model time when it has nothing else to do. */
  readonly idleMsPerCall: number;
}

/** The median of the time that runs took beyond their model's delays, for each of their calls. */
function overheadMsPerCall(timing: ServedTiming): number | null {
  const overheads = finished(timing).map(({ id, ms }) => {
    const { plannedMs, calls } = timing.byRun.get(id) as WireTotals;
    return (ms - plannedMs) / Math.max(1, calls);
  });
  return percentile(overheads, 50);
}

export function figuresOf(timings: readonly JudgedTiming[]): Figures {
  return summarise(timings, withLoadMetrics);
}

function withLoadMetrics(metrics: Metrics, timings: readonly JudgedTiming[]): Metrics {
  const slowdown = estimateRatio(
    timings.map((timing) =>
      percentile(
        finished(timing).map(({ ms }) => ms),
        95,
      ),
    ),
    timings.map((timing) => percentile(unloadedTimes(timing), 95)),
  );
  const added = {
    unloadedP95Ms: percentile(timings.flatMap(unloadedTimes), 95),
    slowdown: slowdown?.value ?? null,
    unmatchedCalls: ratio(sum(timings.map(({ wire }) => wire.unmatchedCalls)), metrics.runs),
    timeouts: timings.flatMap(failuresOf).filter(({ stop }) => stop === "timeout").length,
    loopBusyShare: mean(timings.map(({ busyShare }) => busyShare)),
    generatorCpuShare: mean(timings.map(({ generatorCpuShare }) => generatorCpuShare)),
    generatorLateP95Ms: percentile(
      timings.flatMap(({ generatorLateP95Ms }) => generatorLateP95Ms ?? []),
      100,
    ),
  };
  return Object.fromEntries(
    Object.entries({ ...metrics, ...added }).filter(([name]) => !name.startsWith("first")), // First tokens are not timed here.
  );
}

/** Gives the unloaded times of the very runs that were timed, so that the luck of their delays cancels. */
function unloadedTimes(timing: JudgedTiming): number[] {
  return finished(timing).map(({ id }) => {
    const { plannedMs, calls } = timing.byRun.get(id) as WireTotals;
    return plannedMs + calls * timing.idleMsPerCall;
  });
}
