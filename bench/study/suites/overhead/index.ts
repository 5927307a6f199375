// Each loop differs from another in one thing. A LangGraph loop is compared with the hand-written loop on the same
// HTTP client, which separates the cost of the loop from that of its client. Each call also pays for waking the
// process, which is a large part of the cheapest rows.
import { modeOf } from "../../../core/columns.ts";
import { type MetricName, only, rounded } from "../../../core/metrics.ts";
import type { Row } from "../../../core/results.ts";
import { estimate } from "../../../core/statistics.ts";
import { Store } from "../../../core/store.ts";
import {
  byRow,
  type Experiment,
  problemsOf,
  runExperiment,
  type Step,
  type Trial,
} from "../../../runner/experiment.ts";
import { failuresIn, summarise } from "../../../runner/figures.ts";
import { assignmentOf, type Measured, type SuiteOptions } from "../../../runner/options.ts";
import { parityOfAnswers, parityPairs } from "../../../runner/parity.ts";
import {
  type Driver,
  type GatewayHandle,
  type Timing,
  withGateway,
  workerDriver,
} from "../../../runner/processes.ts";
import type { Repeated, RepeatLoad } from "../../../runner/worker/repeat.ts";
import { bothForms, type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { overheadChart } from "../../charts/overhead.ts";
import {
  CONTROL,
  GROWTH_STEPS,
  isStockChange,
  MAIN_STEPS,
  type Rung,
  type RunSizes,
  rungsOf,
} from "./plan.ts";
import { sharesByPackage } from "./profile.ts";
import { splitTable } from "./split.ts";
import { findRow, summaryTable } from "./tables.ts";
import { overheadSection } from "./view.ts";
import "./metrics.ts";

export { type Split, splitOf } from "./split.ts";

interface Load extends RepeatLoad {
  /** Whether the gateway starts afresh. Otherwise it has seen the prompts, and is at its fastest. */
  readonly cold: boolean;
}

type Result = Timing & Repeated & { readonly coldStartMs: number };
type OverheadTrial = Trial<Rung, Load, Result>;

/** These are the usual metrics that mean something for one run at a time on an instant model. */
const KEPT: readonly MetricName[] = [
  "p50Ms",
  "p95Ms",
  "cpuMsPerCall",
  "peakRssMb",
  "liveHeapMb",
  "runs",
  "failures",
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "gatewayCpuShare",
];

export const overheadSuite: Suite = {
  name: "overhead",
  charts: { overhead: overheadChart },
  question:
    "What does one model call cost in CPU time, from a bare HTTP request up to a checkpointer?",
  params: ["profile", "stream", "steps"],
  metrics: [...KEPT, "coldStartMs"],
  check: simulatedOnly("overhead"),
  needs: bothForms,
  run: runOverhead,
  summary: ({ rows }) => [summaryTable(rows), splitTable(rows)],
  section: overheadSection,
};

export function runOverhead(options: SuiteOptions, rungs = rungsOf(options)): Promise<Measured> {
  const { quick, rounds = quick ? 2 : 5, profilesDir } = options;
  const ladder = rungs.filter(({ name }) => name !== CONTROL);
  return withGateway(async (gateway) => {
    const driver = driverOf(gateway, options);
    const completed = await runExperiment<Rung, Load, Result>({
      gateway,
      driver,
      contestants: rungs,
      primer: {
        contestant: { name: "primer", loop: "floor", conditions: [] },
        loads: [false, true].map((stream) => ({
          idPrefix: `prime${stream}`,
          job: { steps: MAIN_STEPS, stream },
          warmUpRuns: 0,
          runs: 40,
          cold: false,
        })),
      },
      rounds: Array.from({ length: rounds }, (_, index) => ({
        title: `overhead, round ${index + 1} of ${rounds}`,
        index,
        guessMs: quick ? 5_000 : 9_000,
        steps: (rung) => rung.conditions.flatMap((sizes) => stepsOf(sizes, rung)),
      })),
      // The floor reads no replies, so it has no transcript to compare.
      parity: parityOfAnswers(
        parityPairs(ladder.map(({ loop }) => loop).filter((loop) => loop !== "floor")),
      ),
    });
    const { trials, parity } = completed;
    const timed = trials.filter(({ params }) => !params.rehearsal);
    const rows = byRow(timed).map((own) => rowOf(own, trials));
    const sound = ladder.filter(({ name }) => rows.some(({ loop }) => loop === name));
    const profiled = sound.filter(({ name }) => options.loops || !isStockChange(name));
    if (profilesDir) await addProfiles(rows, { driver, contestants: profiled }, profilesDir);
    return { rows, parity, problem: problemsOf(completed, ...failuresIn(timed, "run")) };
  });
}

function driverOf(gateway: GatewayHandle, options: SuiteOptions): Driver<Rung, Load, Result> {
  const { seed, cache } = options;
  return workerDriver(
    gateway,
    ({ loop, conditions: [first] }) => ({
      ...assignmentOf(options, loop, new URL("./work.ts", import.meta.url)),
      firstJob: { id: "first", steps: 0, stream: first?.stream ?? false },
    }),
    async (worker, load) => {
      if (load.cold)
        await gateway.api.beginRehearsed({ kind: "simulated", profile: "instant", seed, cache });
      return { ...(await worker.time(worker.api.repeat(load))), coldStartMs: worker.readyMs };
    },
  );
}

/** The last rehearsal is kept, to show whether the warm-up had ended. */
function stepsOf(sizes: RunSizes, { name }: Rung): Step<Load>[] {
  const { stream, steps, warmUpRuns, rehearsals, rehearsalRuns, runs } = sizes;
  const params = { profile: "instant", stream, ...(steps !== undefined && { steps }) };
  const job = { steps: steps ?? MAIN_STEPS, stream };
  const loadOf = (at: number, idPrefix: string, runs: number): Load => ({
    idPrefix,
    job,
    runs,
    warmUpRuns: at === 0 ? warmUpRuns : 0,
    cold: at === 0,
    // A collection would flatter the next length of run, which has little or no warm-up.
    collects: at === rehearsals && (steps === undefined || steps === GROWTH_STEPS.at(-1)),
  });
  return [
    ...Array.from({ length: rehearsals }, (_, at) => ({
      load: loadOf(at, `rehearsal${at + 1}`, rehearsalRuns),
      params: at === rehearsals - 1 ? { ...params, rehearsal: true } : undefined,
      uncompared: true,
    })),
    { load: loadOf(rehearsals, "timed", runs), params, uncompared: name === CONTROL },
  ];
}

function rowOf(own: [OverheadTrial, ...OverheadTrial[]], all: readonly OverheadTrial[]): Row {
  const [{ contestant, params }] = own;
  const figures = summarise(
    own.map(({ result }) => result),
    (usual, of) => {
      // The floor starts by running the hand-written loop, so it has no start of its own.
      const coldStartMs =
        contestant.loop === "floor"
          ? null
          : Math.round(estimate(of.map((one) => one.coldStartMs)).value);
      return { ...only(usual, KEPT), ...(params.steps === undefined && { coldStartMs }) };
    },
  );
  const rounds = figures.rounds?.map(({ metrics, samplesMs }, at) => {
    const trial = own[at] as OverheadTrial;
    const before = all[all.indexOf(trial) - 1];
    const warmUp = before?.params.rehearsal && {
      warmUpCpuMsPerCall: before.result.cpuMs / before.result.wire.calls,
    };
    return {
      metrics: rounded({
        ...metrics,
        ...(warmUp || {}),
        latencyMargin: trial.result.latencyMargin,
      }),
      samplesMs,
    };
  });
  return { loop: contestant.name, params, ...figures, rounds };
}

/** Profiles are taken in processes of their own, since the profiler slows what it watches. */
async function addProfiles(
  rows: Row[],
  plan: Pick<Experiment<Rung, Load, Result>, "driver" | "contestants">,
  folder: string,
): Promise<void> {
  const steps = (rung: Rung): Step<Load>[] =>
    rung.conditions
      .filter(({ steps }) => steps === undefined)
      .flatMap((sizes) =>
        stepsOf({ ...sizes, rehearsals: 0, runs: Math.ceil(sizes.runs / 2) }, rung),
      )
      .map((step) => ({ ...step, load: { ...step.load, profiled: true, collects: false } }));
  const { trials } = await runExperiment({
    ...plan,
    rounds: [{ title: "overhead, profiling", index: 0, guessMs: 9_000, steps }],
  });
  for (const { contestant, params, result } of trials) {
    const row = findRow(rows, contestant.name, params.stream);
    if (!row || !result.profile) continue;
    const name = contestant.name.replace(/^\W+/, "").replace(/[^\w-]+/g, "-"); // It may be a path.
    const file = `overhead-${name}-${modeOf(params.stream)}.cpuprofile`;
    new Store(folder).update(file, JSON.stringify(result.profile));
    Object.assign(row.metrics, sharesByPackage(result.profile));
  }
}
