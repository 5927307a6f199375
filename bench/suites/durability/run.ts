import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Database } from "../../../shared/state/store.ts";
import { readSettings } from "../../cli/settings.ts";
import { databaseFrom } from "../../cli/state.ts";
import type { Metrics } from "../../core/metrics.ts";
import { rounded } from "../../core/metrics.ts";
import type { Parity, Row } from "../../core/results.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { orderIn } from "../../runner/order.ts";
import { checkParity, type KeptTrial, parityPairs } from "../../runner/parity.ts";
import { type GatewayProcess, withGateway } from "../../runner/processes.ts";
import { Progress } from "../../runner/progress.ts";
import { type Kill, killMetrics, killRuns } from "./kills.ts";
import { type Plan, paramsOf, planFor, STEPS } from "./plan.ts";
import { raceApprovals } from "./races.ts";
import { missedTargets } from "./section.ts";
import { finished, Subject } from "./subject.ts";
import { killHalfway, type Round, timeRound, timingMetrics } from "./timing.ts";
import type { Job } from "./worker.ts";

/** Kills are not timed, so several run at once. */
const LANES = 2;

interface Account {
  readonly subject: Subject;
  readonly sizes: Metrics;
  readonly rounds: Round[];
  kills: Kill[];
  killed?: Job;
}

interface Context {
  readonly gateway: GatewayProcess;
  readonly plan: Plan;
  readonly seed: number;
  /** Names the step that begins, and empties the ledger. */
  begin(label: string): Promise<void>;
}

export async function runDurability(options: SuiteOptions): Promise<Measured> {
  const configured = options.quick ? undefined : databaseFrom(readSettings());
  const plan = planFor(options, Boolean(configured));
  const database =
    plan.setUps.some(({ store }) => store === "postgres") && configured
      ? { ...configured, schema: `loop_bench_${randomBytes(6).toString("hex")}` }
      : undefined;
  const postgres = database && (await import("../../../shared/state/postgres.ts"));
  const serverSyncs = database && (await waitsForDisk(database)); // Fails now, and not minutes in.

  // Not in the system's temporary folder, which is often memory, where fsync costs nothing.
  mkdirSync("scratch", { recursive: true });
  const root = resolve(mkdtempSync(join("scratch", "durability-")));
  const removeRoot = (): void => rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  process.once("exit", removeRoot);
  try {
    return await withGateway(async (gateway) => {
      const { stream, source } = options;
      const shared = { baseUrl: await gateway.api.baseUrl(), model: source.model, stream };
      const subjects = plan.setUps.map((setUp, at) => {
        const own =
          setUp.store === "postgres"
            ? { setUp: { ...setUp, fsync: serverSyncs }, database }
            : { setUp };
        return new Subject(gateway, { ...shared, ...own, dir: root }, `d${at}`);
      });
      try {
        return await measure(subjects, contextFor(gateway, plan, options.seed), stream);
      } finally {
        await Promise.all(subjects.map((subject) => subject.stopAll()));
      }
    });
  } finally {
    process.off("exit", removeRoot);
    removeRoot();
    if (database) await postgres?.dropSchema(database);
  }
}

/** The server decides whether a commit waits for the disk, so its rows say what it answers. */
export async function waitsForDisk(database: Database): Promise<boolean> {
  const { queryOnce } = await import("../../../shared/state/postgres.ts");
  const sql = `SELECT current_setting('fsync') = 'on'
    AND current_setting('synchronous_commit') <> 'off' AS waits`;
  const [row] = await queryOnce<{ waits: boolean }>(database, sql);
  return row?.waits === true;
}

function contextFor(gateway: GatewayProcess, plan: Plan, seed: number): Context {
  const { setUps, rounds, races } = plan;
  const slow = (loop: string): number => (loop === "langgraph" ? 5 : 1);
  const progress = new Progress([
    ...setUps.map(({ loop }) => ({ kind: `size ${loop}`, guessMs: 1_500 * slow(loop) })),
    ...Array(rounds).fill({ kind: "round", guessMs: setUps.length * 2_500 }),
    ...setUps
      .filter(({ kills }) => kills > 0)
      .map(({ loop, kills }) => ({ kind: `${kills} ${loop}`, guessMs: kills * 150 * slow(loop) })),
    ...setUps.filter(({ main }) => main).map(() => ({ kind: "race", guessMs: races * 300 })),
  ]);
  async function begin(label: string): Promise<void> {
    progress.begin(label);
    await gateway.api.begin({ kind: "simulated", profile: "instant", seed });
  }
  return { gateway, plan, seed, begin };
}

async function measure(
  subjects: readonly Subject[],
  context: Context,
  stream: boolean,
): Promise<Measured> {
  const { plan, seed, begin } = context;
  const accounts: Account[] = subjects.map((subject) => ({
    subject,
    sizes: {},
    rounds: [],
    kills: [],
  }));
  for (const account of accounts) await weigh(account, context);
  const parity = await timeRounds(accounts, context);

  for (const account of accounts) {
    const { subject } = account;
    const { kills } = subject.setUp;
    if (kills === 0) continue;
    await begin(`${subject.name}: ${kills} kills`);
    const lanes = Array.from({ length: LANES }, (_, lane) =>
      killRuns(subject, Math.floor((kills + lane) / LANES), `kill ${seed} ${lane}`),
    );
    account.kills = (await Promise.all(lanes)).flat();
  }

  const rows = accounts.map((account) => rowOf(account, accounts));
  for (const subject of subjects.filter(({ setUp }) => setUp.main)) {
    await begin(`${subject.name}: approvals and races`);
    rows.push(...(await raceApprovals(subject, plan.races)));
  }
  for (const row of rows) row.params.stream = stream;
  return { rows, parity, problem: missedTargets(rows).join(" ") || undefined };
}

async function weigh(account: Account, { plan, begin }: Context): Promise<void> {
  const { subject, sizes } = account;
  await begin(`${subject.name}: bytes stored`);
  const worker = await subject.start();
  await finished(worker, subject.newJob(1)); // A database's empty tables belong to no run.
  for (const steps of plan.sizes) {
    const stores = subject.setUp.store !== "none";
    sizes[`bytesAt${steps}Steps`] = stores
      ? await subject.bytesStoredBy(worker, subject.newJob(steps))
      : 0;
  }
  account.killed = await killHalfway(subject, worker);
}

/** Each of one loop's set-ups is held to parity with one of the other's, in the runs that are timed. */
async function timeRounds(
  accounts: readonly Account[],
  { gateway, plan, seed, begin }: Context,
): Promise<Parity[]> {
  const loops = [...new Set(plan.setUps.map(({ loop }) => loop))];
  const parity = parityPairs(loops);
  for (let number = 1; number <= plan.rounds; number++) {
    await begin(`timed round ${number}`);
    const trials: KeptTrial[] = [];
    for (const account of orderIn(number - 1, accounts)) {
      const { subject } = account;
      await gateway.api.begin({ kind: "simulated", profile: "instant", seed });
      const { round, samples, killed } = await timeRound(subject, account.killed as Job, plan);
      account.rounds.push(round);
      account.killed = killed;
      await gateway.api.keep(subject.name);
      trials.push({ loop: subject.setUp.loop, label: subject.name, trial: { samples } });
    }
    const [own = [], other = []] = loops.map((name) => trials.filter(({ loop }) => loop === name));
    const pairs = other.map((trial, at) => [own[at % own.length] as KeptTrial, trial]);
    await checkParity(gateway, parity, pairs);
  }
  return parity;
}

function rowOf(
  { subject: { setUp }, sizes, rounds, kills }: Account,
  all: readonly Account[],
): Row {
  const baseline = all.find(({ subject }) => subject.setUp.loop === setUp.loop) as Account;
  const killed = killMetrics(kills);
  const timed = timingMetrics(rounds, baseline.rounds, killed.modelCallsSavedPerKill ?? null);
  const wrong = kills.find(({ right }) => !right);
  return {
    loop: setUp.loop,
    params: { part: "crash", ...paramsOf(setUp), steps: STEPS },
    metrics: rounded({ ...killed, ...timed, ...sizes }),
    rounds,
    ...(wrong && { note: wrong.error ?? "its transcript differed from an unbroken run's." }),
  };
}
