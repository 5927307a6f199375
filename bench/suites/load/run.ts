import { modeOf } from "../../core/columns.ts";
import { Failure, loopFailure } from "../../core/failure.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { loadText } from "../../core/rows.ts";
import { notify } from "../../core/terminal.ts";
import type { LoopName } from "../../registry.ts";
import { contestantOf } from "../../runner/contestants/contestant.ts";
import type { Participant, Round, Step, Trial } from "../../runner/experiment.ts";
import { byRow, participantsOf, problemsOf, runExperiment } from "../../runner/experiment.ts";
import { causeOf, failuresIn, failuresOf, finished } from "../../runner/figures.ts";
import type { BackendSpec } from "../../runner/host/gateway-host.ts";
import { withOwnWork } from "../../runner/load/own-work.ts";
import { loopsOf, type WorkSize } from "../../runner/load/plan.ts";
import type { ServedTiming, ServiceLoad } from "../../runner/load/service/index.ts";
import { serviceDriver } from "../../runner/load/service/index.ts";
import { INSTANT } from "../../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { parityOfAnswers, parityPairs } from "../../runner/parity.ts";
import { type GatewayHandle, withGateway } from "../../runner/processes.ts";
import type { Work } from "../../runner/worker/work.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { figuresOf, type JudgedTiming, overheadMsPerCall } from "./figures.ts";
import type { Load, Search } from "./plan.ts";
import { DEBATES, GOAL_LOOP, guessMs, planSearches, roundsOf, saturated, warmUp } from "./plan.ts";
import { loadsOf } from "./search.ts";

interface LoadWork extends WorkSize {
  /** Without a workload, the service holds its own debates. */
  readonly workload?: Work;
  readonly warmUpOn: BackendSpec;
  /** What one run is called. */
  readonly unit: string;
}

type LoadTrial = Trial<Required<Participant>, Load & ServiceLoad, ServedTiming>;

/** Timers may fire a millisecond early, which is 2% of a call on the `fast` profile. */
const EARLY_SHARE = 0.03;

export function isOwnWork({ workload, source }: SuiteOptions): boolean {
  return (
    workload !== undefined ||
    source.conversations !== undefined ||
    (source.runs !== undefined && !holdsDebates(source.runs))
  );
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
  const recorded = source.runs && {
    workload: "debate" as const,
    params: { workload: source.runs.name },
  };
  const work = { ...DEBATES, ...recorded, warmUpOn: INSTANT, unit: "debate" };
  return withGateway((gateway) => measure(gateway, options, work), source);
}

async function measure(
  gateway: GatewayHandle,
  options: SuiteOptions,
  work: LoadWork,
): Promise<Measured> {
  const { quick, seed, thinkMs } = options;
  const [loops, count] = [loopsOf(options), roundsOf(options)];
  const contestants = participantsOf(loops);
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
    const rows = (rounds: number): Row[] =>
      rowsOf(
        trials.filter((trial) => trial.round.index < rounds),
        trials,
      );
    // A command's CPU time is mostly that of starting it, however full the machine is.
    let saturates =
      search.probes > 0 && round < count && contestantOf(loop).file?.kind !== "command";
    let reached = Infinity;
    for (const load of loadsOf(search, loop, { round, count }, rows)) {
      // A process keeps the memory that it once needed, so a lower level gets a fresh one.
      if (load.concurrency < reached) {
        yield {
          load: served(warmUp(work, quick ? 20 : 60, load.concurrency), work.warmUpOn, stream),
          fresh: true,
        };
      }
      if (saturates) {
        yield {
          load: served(saturated(work, loop, quick), work.warmUpOn, stream),
          params: { ...work.params, profile: "instant", stream, load: "saturated" },
          uncompared: true,
        };
        saturates = false;
      }
      reached = load.kind === "unloaded" ? 0 : load.concurrency;
      const size: Row["params"] =
        load.kind === "open"
          ? { arrivalsPerSec: load.arrivalsPerSec }
          : { concurrency: load.concurrency };
      yield {
        load: served(load, options.source.backendOf(options, profile, round), stream),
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
      const { slowdown } = figuresOf([judged(trial, trials)]).metrics;
      notify(`  ${loadText(load)}: p95 is ${figure(slowdown, 2)} times its unloaded value`);
    }
  }

  function roundsIn(
    search: Search,
  ): Round<Required<Participant>, LoadTrial["load"], ServedTiming>[] {
    const mayWiden = search.probes > 0 && count > 1;
    return Array.from({ length: mayWiden ? 2 * count : count }, (_, index) => ({
      title: `${search.profile}, ${modeOf(search.stream)}, ${index < count ? "" : "any wider level, "}round ${(index % count) + 1} of ${count}`,
      index,
      ...(search.onlyGoal && { contestants: contestants.filter(({ loop }) => loop === GOAL_LOOP) }),
      kind: `${search.profile} ${search.stream} ${index === 0} ${index < count}`,
      guessMs: index < count ? guessMs(search, index) : 0,
      steps: ({ loop }, trials) => stepsOf(search, index, loop, trials),
    }));
  }

  const completed = await runExperiment<Required<Participant>, LoadTrial["load"], ServedTiming>({
    gateway,
    contestants,
    driver: serviceDriver(gateway, options, work.workload),
    warmUp: options.warmUp,
    primer: {
      contestant: { name: "primer", loop: "handwritten" },
      loads: [served(warmUp(work, quick ? 40 : 200, 10), work.warmUpOn, false)],
    },
    rounds: planSearches(options, work).flatMap(roundsIn),
    parity: parityOfAnswers(parityPairs(loops, options)),
  });
  const { trials, parity } = completed;
  const rows = rowsOf(trials, trials);
  return { rows, parity, problem: problemsOf(completed, ...failuresIn(trials, work.unit)) };
}

function rowsOf(trials: readonly LoadTrial[], all: readonly LoadTrial[]): Row[] {
  return byRow(trials).map((rounds) => ({
    loop: rounds[0].contestant.name,
    params: rounds[0].params,
    ...figuresOf(rounds.map((trial) => judged(trial, all))),
  }));
}

/** A trial is judged against its loop's latest unloaded trial on the same model. A saturated one has none. */
function judged(trial: LoadTrial, all: readonly LoadTrial[]): JudgedTiming {
  const idle = all.findLast(
    ({ contestant, round, params }) =>
      contestant === trial.contestant &&
      round.index <= trial.round.index &&
      params.load === "unloaded" &&
      params.profile === trial.params.profile &&
      params.stream === trial.params.stream,
  );
  return { ...trial.result, idleMsPerCall: (idle && overheadMsPerCall(idle.result)) ?? Number.NaN };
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
