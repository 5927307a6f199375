import { modeOf } from "../../core/columns.ts";
import { Failure, loopFailure } from "../../core/failure.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { loadText } from "../../core/rows.ts";
import { databaseFrom, readSettings } from "../../core/settings.ts";
import { notify } from "../../core/terminal.ts";
import type { Round, Step, Trial } from "../../runner/experiment.ts";
import { byRow, problemsOf, runExperiment } from "../../runner/experiment.ts";
import { causeOf, failuresIn, failuresOf, finished } from "../../runner/figures.ts";
import type { BackendSpec } from "../../runner/host/backends.ts";
import { withOwnWork } from "../../runner/load/own-work.ts";
import { debateSize, type WorkSize } from "../../runner/load/plan.ts";
import type { ServedTiming, Server, ServiceLoad } from "../../runner/load/service/index.ts";
import { serviceDriver } from "../../runner/load/service/index.ts";
import { instantModel } from "../../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { parityOfAnswers, parityPairs } from "../../runner/parity.ts";
import { type GatewayHandle, withGateway } from "../../runner/processes.ts";
import { type StatePlace, withStatePlace } from "../../runner/state-place.ts";
import type { Work } from "../../runner/worker/work.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { figuresOf, type JudgedTiming, overheadMsPerCall } from "./figures.ts";
import { capacityFigures } from "./found.ts";
import { isHeadline, type Load, planSearches, roundsOf, type Search } from "./plan.ts";
import { type LoadRound, loadRounds, type Tried } from "./rounds.ts";

interface LoadWork extends WorkSize {
  /** Without a workload, the service holds its own debates. */
  readonly workload?: Work;
  readonly warmUpOn: BackendSpec;
  /** What one run is called. */
  readonly unit: string;
}

/** One loop in one search. */
interface Searcher extends Server {
  readonly search: Search;
  readonly params: Row["params"];
}

type Served = Load & ServiceLoad & { readonly isProbe?: boolean };
type LoadTrial = Trial<Searcher, Served, ServedTiming>;

/** The gateway keeps a trial's prompts until its round is checked, and those of a larger one would slow it. */
const MAX_COMPARED_LEVEL = 2_000;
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
  const size = { ...debateSize(options), ...recorded };
  const work = { ...size, warmUpOn: instantModel(options), unit: "debate" };
  const server = isHeadline(options) ? databaseFrom(readSettings()) : undefined;
  if (isHeadline(options) && !server)
    notify("Capacity with saved state is left out, since DATABASE_URL names no PostgreSQL.");
  return withGateway((gateway) =>
    server
      ? withStatePlace(server, (place) => measure(gateway, options, work, place))
      : measure(gateway, options, work),
  );
}

async function measure(
  gateway: GatewayHandle,
  options: SuiteOptions,
  work: LoadWork,
  place?: StatePlace,
): Promise<Measured> {
  const searches = planSearches(options, work, Boolean(place));
  const contestants = searches.flatMap((search) => searchersOf(search, options, place));
  const rounds = searches.flatMap((search) =>
    loadRounds(search, roundsOf(options), options.quick).map(
      (round): Round<Searcher, Served, ServedTiming> => ({
        ...round,
        title: `${search.profile}, ${modeOf(search.stream)}${search.saves ? ", saved" : ""}, ${round.title}`,
        kind: `${searches.indexOf(search)} ${round.guessMs}`,
        contestants: contestants.filter((one) => one.search === search),
        steps: (searcher, trials) => stepsOf(searcher, round, trials, { ...options, work }),
      }),
    ),
  );
  const completed = await runExperiment<Searcher, Served, ServedTiming>({
    gateway,
    contestants,
    driver: serviceDriver(gateway, options, work.workload),
    warmUp: options.warmUp,
    rounds,
    parity: parityOfAnswers(
      parityPairs([...new Set(contestants.map(({ loop }) => loop))], options),
    ),
  });
  const { trials, parity } = completed;
  const rows = contestants.flatMap((one) =>
    rowsOf(
      one,
      trials.filter(({ contestant }) => contestant === one),
    ),
  );
  return { rows, parity, problem: problemsOf(completed, ...failuresIn(trials, work.unit)) };
}

/** The hand-written loop saves to a journal on the disk, and LangGraph to PostgreSQL. */
function searchersOf(search: Search, { thinkMs }: SuiteOptions, place?: StatePlace): Searcher[] {
  const { work, profile, stream, saves } = search;
  return search.loops.map((loop) => {
    const isLocal = loop === "handwritten";
    const saving =
      saves && place ? { ...place, ...(isLocal && { database: undefined }) } : undefined;
    const store = saving && { store: isLocal ? "journal" : "postgres" };
    const params = { ...work.params, profile, stream, ...store, ...(thinkMs && { thinkMs }) };
    return { name: loop, loop, saving, search, params };
  });
}

function* stepsOf(
  { search, params }: Searcher,
  { index, loads }: LoadRound,
  trials: readonly LoadTrial[],
  options: SuiteOptions & { readonly work: LoadWork },
): Generator<Step<Served>> {
  const { seed, source, thinkMs, work } = options;
  const { profile, stream } = search;
  let serial = 0;
  for (const load of loads(() => triedIn(trials))) {
    const { kind, speed, concurrency, arrivalsPerSec } = load;
    // Each loop has the same ids in the same trial of a round, whatever its level, so parity holds for those.
    const idPrefix = `s${seed}r${index + 1}t${++serial}`;
    const served = { ...load, stream, idPrefix };
    if (kind === "warm") {
      yield { load: { ...served, backend: work.warmUpOn } };
      continue;
    }
    yield {
      load: {
        ...served,
        backend: { ...source.backendOf(options, profile, index), speed } as BackendSpec,
        thinkMs: thinkMs && kind !== "unloaded" ? thinkMs / speed : undefined,
      },
      params: {
        ...params,
        ...(speed > 1 && { speed }),
        load: kind,
        ...(arrivalsPerSec ? { arrivalsPerSec } : { concurrency }),
      },
      comparedAs: idPrefix,
      uncompared: concurrency > MAX_COMPARED_LEVEL,
    };
    const trial = trials.at(-1) as LoadTrial;
    check(trial, work.unit);
    if (kind === "unloaded") continue;
    const { slowdown } = figuresOf([judged(trial, trials)]).metrics;
    notify(`  ${loadText(load)}: p95 is ${figure(slowdown, 2)} times its unloaded value`);
  }
}

function triedIn(trials: readonly LoadTrial[]): (Tried & { timing: JudgedTiming })[] {
  return trials.map((trial) => {
    const { load, round } = trial;
    const timing = judged(trial, trials);
    const { concurrency, isProbe = false } = load;
    const { metrics } = figuresOf([timing]);
    return { load, concurrency, isProbe, round: round.index, timing, metrics };
  });
}

function rowsOf({ loop, params, search }: Searcher, trials: readonly LoadTrial[]): Row[] {
  const levels = byRow(trials).map((rounds) => ({
    loop,
    params: rounds[0].params,
    ...figuresOf(rounds.map((trial) => judged(trial, trials))),
  }));
  const speeds = search.levels || trials.length === 0 ? [] : search.speeds;
  const tried = triedIn(trials);
  const capacities = speeds.map((speed) => ({
    loop,
    params: { ...params, ...(speed > 1 && { speed }), load: "capacity" },
    ...capacityFigures(search, tried, speed),
  }));
  return [...levels, ...capacities];
}

/** A trial is judged against the latest unloaded one among its loop's `trials`. */
function judged(trial: LoadTrial, trials: readonly LoadTrial[]): JudgedTiming {
  const idle = trials.findLast(
    ({ round, load }) => round.index <= trial.round.index && load.kind === "unloaded",
  );
  return { ...trial.result, idleMsPerCall: (idle && overheadMsPerCall(idle.result)) ?? Number.NaN };
}

/** Every verdict rests on the unloaded trial, and on a planned time that the user waits for in full. */
function check({ contestant: { loop }, load, result }: LoadTrial, unit: string): void {
  const [failure] = failuresOf(result);
  if (failure && load.kind === "unloaded" && finished(result).length === 0) {
    throw loopFailure(loop, `no ${unit} finished on ${loop}: ${causeOf(failure)}`);
  }
  const early = finished(result).find(
    ({ id, ms }) => !(ms >= Number(result.byRun.get(id)?.plannedMs) * (1 - EARLY_SHARE)),
  );
  if (!early) return;
  throw new Failure(
    `run ${early.id} took less time than its model calls, so one of them came after the answer. The load suite needs a recording that shows that: make one with loop-bench record.`,
  );
}
