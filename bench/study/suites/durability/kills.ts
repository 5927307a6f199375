// Kills runs, and resumes each in a new process, which is then the next victim.

import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../../../shared/random.ts";
import { Failure } from "../../../core/failure.ts";
import type { Metrics } from "../../../core/metrics.ts";
import type { Row } from "../../../core/results.ts";
import { ratio, sum } from "../../../core/statistics.ts";
import { paramsOf, STEPS } from "./plan.ts";
import {
  finished,
  type KillableWorker,
  type KillPoint,
  type SetUpProcesses,
  unexpected,
} from "./processes.ts";
import type { Job, Played } from "./work.ts";

const TOOL_MS = 2;
const MAX_MISSES = 20;

export type Group = [SetUpProcesses, ...SetUpProcesses[]];

export interface Kill {
  readonly right: boolean;
  readonly error?: string;
  /** The gateway had seen this many calls when the process died. Running again would repeat them all. */
  readonly modelCallsBefore: number;
  readonly toolEffectsBefore: number;
  readonly repeatedModelCalls: number;
  readonly repeatedToolEffects: number;
}

/** Kills `worker` in a run. A kill that comes after the run's end does not count, and is tried anew. */
export async function killOne(
  contestant: SetUpProcesses,
  worker: KillableWorker,
  point: KillPoint,
): Promise<Job> {
  for (let misses = 0, victim = worker; misses < MAX_MISSES; misses++) {
    const [job] = await victim.killDuring([contestant.newJob(STEPS, { toolMs: TOOL_MS })], point);
    if (job) return job;
    victim = await contestant.start();
  }
  throw tooQuick(contestant);
}

function tooQuick({ name }: SetUpProcesses): Failure {
  return new Failure(`${name} ended ${MAX_MISSES} runs before a kill came. Use a quieter machine.`);
}

/** A database may take a moment to see that the holder of a lease is dead. */
export async function resumeKilled(worker: KillableWorker, job: Job): Promise<Played> {
  for (let tries = 1; ; tries++) {
    const played = await worker.play({ ...job, fresh: false });
    if (played.stop !== "refused" || tries === 50) return played;
    await sleep(100);
  }
}

/**
 * Kills `count` runs of each set-up in `group`, which all have the same loop. Starting a process is
 * most of the work, so each victim holds one run of every set-up that needs another kill.
 */
export async function killRuns(
  group: Group,
  count: number,
  seed: string,
): Promise<Map<SetUpProcesses, Kill[]>> {
  const [host] = group;
  const jobOf = (contestant: SetUpProcesses): Job => contestant.newJob(STEPS, { toolMs: TOOL_MS });
  let worker = await host.start();
  const playAll = (): Promise<string[]> =>
    Promise.all(group.map((contestant) => finished(worker, jobOf(contestant))));
  const [unbroken = ""] = await playAll();
  // The delay is a share of this group's own step. With a fixed one, kills would come steps later
  // in a quick loop than in a slow one, and credit it with more calls saved.
  const startedAt = performance.now();
  await playAll();
  const stepMs = (performance.now() - startedAt) / STEPS;
  const random = seededRandom(seed);
  const kills = new Map(group.map((contestant) => [contestant, [] as Kill[]]));

  for (let drawn = 0, misses = 0; ; drawn++) {
    const short = group.filter((contestant) => Number(kills.get(contestant)?.length) < count);
    if (short.length === 0) break;
    if (misses === MAX_MISSES) throw tooQuick(host);
    // Each kill is drawn from its own slice of the run, so that even a few cover it evenly.
    const share = drawn < count ? (drawn + random()) / count : random();
    const point = { call: 1 + Math.floor(share * (2 * STEPS + 1)), afterMs: random() * stepMs };
    // The set-ups take turns to be first, and so to have the call that the kill is timed from.
    const turn = drawn % short.length;
    const order = [...short.slice(turn), ...short.slice(0, turn)];
    const owners = new Map(order.map((contestant) => [jobOf(contestant), contestant]));
    const hit = await worker.killDuring([...owners.keys()], point);
    misses = hit.length > 0 ? 0 : misses + 1;
    worker = await host.start();
    await Promise.all(
      hit.map(async (job) => {
        const contestant = owners.get(job) as SetUpProcesses;
        const kill = await resumeAndJudge(contestant, worker, job, unbroken);
        kills.get(contestant)?.push(kill);
      }),
    );
  }
  await worker.stop();
  return kills;
}

async function resumeAndJudge(
  contestant: SetUpProcesses,
  worker: KillableWorker,
  job: Job,
  unbroken: string,
): Promise<Kill> {
  const modelCallsBefore = await contestant.modelCalls(job);
  const toolEffectsBefore = contestant.effects(job).length;
  const { stop, error, transcript } = await resumeKilled(worker, job);
  const effects = contestant.effects(job);
  const distinct = new Set(effects).size;
  contestant.forget(job);
  return {
    right: stop === "answer" && transcript === unbroken && distinct === STEPS,
    error: stop === "answer" ? undefined : (error ?? stop),
    modelCallsBefore,
    toolEffectsBefore,
    repeatedModelCalls: Math.max(0, (await contestant.modelCalls(job)) - (STEPS + 1)),
    repeatedToolEffects: effects.length - distinct,
  };
}

export function killMetrics(kills: readonly Kill[]): Metrics {
  const total = (of: (kill: Kill) => number | boolean): number =>
    sum(kills.map((kill) => Number(of(kill))));
  const ifAny = (value: number): number | null => (kills.length > 0 ? value : null);
  return {
    kills: kills.length,
    killPoints: new Set(kills.map((kill) => kill.modelCallsBefore + kill.toolEffectsBefore)).size,
    finished: total((kill) => kill.right),
    repeatedModelCalls: ifAny(total((kill) => kill.repeatedModelCalls)),
    repeatedToolEffects: ifAny(total((kill) => kill.repeatedToolEffects)),
    // The task makes one call at a time, so a second repeat is of a call that had ended.
    beyondInFlight: ifAny(total((kill) => kill.repeatedModelCalls + kill.repeatedToolEffects > 1)),
    modelCallsSavedPerKill: ratio(
      total((kill) => kill.modelCallsBefore - kill.repeatedModelCalls),
      kills.length,
    ),
  };
}

// One process pauses a run. Another gives the verdict, or two others give it at the same moment.

/** A call to a payment service might take this long. The second process comes within that time. */
const PAYMENT_MS = 50;
const APPROVALS = 5;

export async function raceApprovals(contestant: SetUpProcesses, races: number): Promise<Row[]> {
  const [asker, first, second] = await Promise.all([
    contestant.start(),
    contestant.start(),
    contestant.start(),
  ]);
  const unbroken = await finished(first, contestant.newJob(1));
  await finished(second, contestant.newJob(1)); // So that neither racer is the slower for being cold.

  async function paused(): Promise<Job> {
    const job = contestant.newJob(1, { needsApproval: true, toolMs: PAYMENT_MS });
    const played = await asker.play(job);
    if (played.stop !== "paused") throw unexpected(played);
    return { ...job, fresh: false };
  }

  const honoured = { approve: 0, reject: 0 };
  for (const verdict of ["approve", "reject"] as const) {
    for (let n = 0; n < APPROVALS; n++) {
      const job = await paused();
      const early = contestant.effects(job).length;
      const { stop, transcript } = await first.play({ ...job, verdict });
      const effects = contestant.effects(job).length;
      const right =
        verdict === "approve" ? effects === 1 && transcript === unbroken : effects === 0;
      if (stop === "answer" && early === 0 && right) honoured[verdict]++;
    }
  }

  const { loop } = contestant.setUp;
  const params = paramsOf(contestant.setUp);
  const rows: Row[] = [
    {
      loop,
      params: { part: "approval", ...params },
      metrics: { verdicts: APPROVALS, approved: honoured.approve, rejected: honoured.reject },
    },
  ];
  for (const lease of [true, false]) {
    const seen: { effects: number; calls: number; refused: boolean; right: boolean }[] = [];
    while (seen.length < races) {
      const job = { ...(await paused()), verdict: "approve", lease } as const;
      const both = await Promise.all([first, second].map((worker) => worker.play(job)));
      const [effects, calls] = [contestant.effects(job).length, await contestant.modelCalls(job)];
      const after = await asker.play({ ...job, verdict: undefined });
      const refused = both.some(({ stop }) => stop === "refused");
      seen.push({ effects, calls, refused, right: after.transcript === unbroken });
      contestant.forget(job);
    }
    const metrics = {
      races,
      exactlyOnce: seen.filter(({ effects }) => effects === 1).length,
      refused: seen.filter(({ refused }) => refused).length,
      repeatedModelCalls: sum(seen.map(({ calls }) => Math.max(0, calls - 2))),
      readableAfter: seen.filter(({ right }) => right).length,
    };
    rows.push({ loop, params: { part: "race", ...params, lease }, metrics });
  }
  await contestant.stopAll();
  return rows;
}
