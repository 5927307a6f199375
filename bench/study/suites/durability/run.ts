import type { Database } from "../../../../shared/state/store.ts";
import type { Metrics } from "../../../core/metrics.ts";
import { rounded } from "../../../core/metrics.ts";
import type { Row } from "../../../core/results.ts";
import { databaseFrom, readSettings } from "../../../core/settings.ts";
import type { Round } from "../../../runner/experiment.ts";
import { runExperiment } from "../../../runner/experiment.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { parityOfAnswers, parityPairs } from "../../../runner/parity.ts";
import { type GatewayHandle, withGateway } from "../../../runner/processes.ts";
import { withStatePlace } from "../../../runner/state-place.ts";
import type { Sample } from "../../../runner/worker/lanes.ts";
import { forkRuns } from "./forks.ts";
import { type Group, type Kill, killMetrics, killRuns, raceApprovals } from "./kills.ts";
import type { SetUp } from "./plan.ts";
import { type Plan, paramsOf, planFor, STEPS, victimKey } from "./plan.ts";
import { finished, SetUpProcesses } from "./processes.ts";
import type { TimedRound } from "./timing.ts";
import { killHalfway, timeRound, timingMetrics } from "./timing.ts";
import { brokenPromises } from "./view.ts";
import type { Job } from "./work.ts";

/** Kills are not timed, so several run at once. */
const LANES = 2;

/** What a set-up goes through, each in rounds of its own. */
type Phase = "sizes" | "timing" | "kills" | "races" | "forks";

interface Result {
  readonly round?: TimedRound;
  readonly samples?: Sample[];
  /** The kills of each lane, for all set-ups that shared its processes. */
  readonly kills?: Map<SetUpProcesses, Kill[]>[];
  readonly rows?: Row[];
}

export async function runDurability(options: SuiteOptions): Promise<Measured> {
  const configured = options.quick ? undefined : databaseFrom(readSettings());
  const plan = planFor(options, Boolean(configured));
  const server = plan.setUps.some(({ store }) => store === "postgres") ? configured : undefined;
  return withStatePlace(server, async ({ dir, database }) => {
    const serverSyncs = database && (await waitsForDisk(database));
    return withGateway(async (gateway) => {
      const { stream, source } = options;
      const shared = { model: source.model, stream };
      const contestants = plan.setUps.map((setUp, at) => {
        const own =
          setUp.store === "postgres"
            ? { setUp: { ...setUp, fsync: serverSyncs }, database }
            : { setUp };
        return new SetUpProcesses(gateway, { ...shared, ...own, dir }, `d${at}`);
      });
      return measure(gateway, contestants, plan, options);
    });
  });
}

/** The server decides whether a commit waits for the disk, so its rows say what it answers. */
export async function waitsForDisk(database: Database): Promise<boolean> {
  const { queryOnce } = await import("../../../../shared/state/postgres.ts");
  const sql = `SELECT current_setting('fsync') = 'on'
    AND current_setting('synchronous_commit') <> 'off' AS waits`;
  const [row] = await queryOnce<{ waits: boolean }>(database, sql);
  return row?.waits === true;
}

async function measure(
  gateway: GatewayHandle,
  contestants: readonly SetUpProcesses[],
  plan: Plan,
  { seed, stream }: SuiteOptions,
): Promise<Measured> {
  /** The run that each set-up's last process left half done, for the next one to resume. */
  const killed = new Map<SetUpProcesses, Job>();
  const sizes = new Map<SetUpProcesses, Metrics>();
  const oneOfEachLoop = [...new Map(contestants.map((each) => [each.loop, each])).values()];

  const groups = Map.groupBy(
    contestants.filter(({ setUp }) => setUp.kills > 0),
    ({ setUp }) => victimKey(setUp),
  ) as Map<string, Group>;

  async function run(contestant: SetUpProcesses, phase: Phase): Promise<Result> {
    await gateway.api.begin({ kind: "simulated", profile: "instant", seed });
    // What is not timed is done for all set-ups of the loop at once.
    const siblings = contestants.filter(({ loop }) => loop === contestant.loop);
    const main = siblings.filter(({ setUp }) => setUp.main);
    if (phase === "sizes") {
      await Promise.all(
        siblings.map(async (each) => {
          const weighed = await weigh(each, plan);
          sizes.set(each, weighed.sizes);
          killed.set(each, weighed.killed);
        }),
      );
      return {};
    }
    if (phase === "races") {
      return {
        rows: (await Promise.all(main.map((each) => raceApprovals(each, plan.races)))).flat(),
      };
    }
    if (phase === "forks") {
      return { rows: await Promise.all(main.map((each) => forkRuns(each, plan.forkPoints))) };
    }
    if (phase === "kills") {
      const lanes = Array.from({ length: LANES }, (_, lane) =>
        killRuns(
          groups.get(victimKey(contestant.setUp)) as Group,
          Math.floor((contestant.setUp.kills + lane) / LANES),
          `kill ${seed} ${lane}`,
        ),
      );
      return { kills: await Promise.all(lanes) };
    }
    const { killed: job, ...result } = await timeRound(
      contestant,
      killed.get(contestant) as Job,
      plan,
    );
    killed.set(contestant, job);
    return result;
  }

  const roundOf = (
    kind: Phase,
    title: string,
    guessMs: number,
  ): Round<SetUpProcesses, Phase, Result> => ({
    title,
    kind,
    guessMs,
    index: 0,
    steps: () => [{ load: kind, params: {}, uncompared: kind !== "timing" }],
  });
  const { trials, parity } = await runExperiment<SetUpProcesses, Phase, Result>({
    gateway,
    contestants: contestants,
    // A phase starts and kills as many processes as it needs.
    driver: (contestant) => ({
      setUp: async () => {},
      run: (phase) => run(contestant, phase),
      stop: async () => void (await Promise.all(contestants.map((each) => each.stopAll()))),
    }),
    rounds: [
      {
        ...roundOf("sizes", "bytes stored, for the whole loop", 10_000),
        contestants: oneOfEachLoop,
      },
      ...Array.from({ length: plan.rounds }, (_, index) => ({
        ...roundOf("timing", `timed round ${index + 1}`, 2_500),
        index,
      })),
      {
        ...roundOf("kills", "kills", plan.races * 600),
        contestants: [...groups.values()].map(([host]) => host),
      },
      {
        ...roundOf("races", "approvals and races, for the whole loop", plan.races * 300),
        contestants: oneOfEachLoop,
      },
      {
        ...roundOf("forks", "forks, for the whole loop", plan.forkPoints.length * 400),
        contestants: oneOfEachLoop,
      },
    ],
    parity: parityOfAnswers(parityPairs([...new Set(contestants.map(({ loop }) => loop))])),
  });

  const resultsOf = (contestant?: SetUpProcesses): Result[] =>
    trials.flatMap((trial) => (trial.contestant === contestant ? trial.result : []));
  const lanes = trials.flatMap(({ result }) => result.kills ?? []);
  const rows = [
    ...contestants.map((contestant) => {
      const unsaved = contestants.find(({ loop }) => loop === contestant.loop);
      const row = rowOf(
        contestant.setUp,
        resultsOf(contestant),
        lanes.flatMap((lane) => lane.get(contestant) ?? []),
        contestant === unsaved ? undefined : resultsOf(unsaved),
      );
      return { ...row, metrics: { ...row.metrics, ...sizes.get(contestant) } };
    }),
    ...trials.flatMap(({ result }) => result.rows ?? []),
  ];
  for (const row of rows) row.params.stream = stream;
  return { rows, parity, problem: brokenPromises(rows).join(" ") || undefined };
}

async function weigh(
  contestant: SetUpProcesses,
  plan: Plan,
): Promise<{ sizes: Metrics; killed: Job }> {
  const sizes: Metrics = {};
  const worker = await contestant.start();
  await finished(worker, contestant.newJob(1)); // A database's empty tables belong to no run.
  for (const steps of plan.sizes) {
    const stores = contestant.setUp.store !== "none";
    sizes[`bytesAt${steps}Steps`] = stores
      ? await contestant.bytesStoredBy(worker, contestant.newJob(steps))
      : 0;
  }
  return { sizes, killed: await killHalfway(contestant, worker) };
}

/** `unsaved` are the results of the same loop with nothing saved, unless those are `results` themselves. */
function rowOf(
  setUp: SetUp,
  results: readonly Result[],
  kills: readonly Kill[],
  unsaved?: readonly Result[],
): Row {
  const rounds = results.flatMap(({ round }) => round ?? []);
  const baseline = unsaved?.flatMap(({ round }) => round ?? []) ?? rounds;
  const killed = killMetrics(kills);
  const timed = timingMetrics(rounds, baseline, killed.modelCallsSavedPerKill ?? null);
  const wrong = kills.find(({ right }) => !right);
  return {
    loop: setUp.loop,
    params: { part: "crash", ...paramsOf(setUp), steps: STEPS },
    metrics: rounded({ ...killed, ...timed }),
    rounds,
    ...(wrong && { note: wrong.error ?? "its transcript differed from an unbroken run's." }),
  };
}
