// Kills runs, and resumes each in a new process, which is then the next victim.
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../../shared/random.ts";
import { Failure } from "../../core/failure.ts";
import type { Metrics } from "../../core/metrics.ts";
import { ratio, sum } from "../../core/statistics.ts";
import { STEPS } from "./plan.ts";
import { finished, type KillableWorker, type Subject } from "./subject.ts";
import type { Job, Played } from "./work.ts";

const TOOL_MS = 2;
const MAX_MISSES = 20;

export interface Kill {
  readonly right: boolean;
  readonly error?: string;
  /** Those that the gateway had seen when the process died. Running again would repeat them all. */
  readonly modelCallsBefore: number;
  readonly toolEffectsBefore: number;
  readonly repeatedModelCalls: number;
  readonly repeatedToolEffects: number;
}

/** Kills `worker` in a run. A kill that comes after the run's end does not count, and is tried anew. */
export async function killOne(
  subject: Subject,
  worker: KillableWorker,
  point: (misses: number) => { call: number; afterMs: number },
): Promise<Job> {
  for (let misses = 0, victim = worker; misses < MAX_MISSES; misses++) {
    const job = subject.newJob(STEPS, { toolMs: TOOL_MS });
    if (await victim.killDuring(job, point(misses))) return job;
    victim = await subject.start();
  }
  throw new Failure(
    `${subject.name} ended ${MAX_MISSES} runs before a kill came. Use a quieter machine.`,
  );
}

/** A database may take a moment to see that the holder of a lease is dead. */
export async function resumeKilled(worker: KillableWorker, job: Job): Promise<Played> {
  for (let tries = 1; ; tries++) {
    const played = await worker.play({ ...job, fresh: false });
    if (played.stop !== "refused" || tries === 50) return played;
    await sleep(100);
  }
}

export async function killRuns(subject: Subject, count: number, seed: string): Promise<Kill[]> {
  let worker = await subject.start();
  const unbroken = await finished(worker, subject.newJob(STEPS));
  // The delay is a share of this set-up's own step. With a fixed one, kills would come steps later
  // in a quick loop than in a slow one, and credit it with more calls saved.
  const startedAt = performance.now();
  await finished(worker, subject.newJob(STEPS, { toolMs: TOOL_MS }));
  const stepMs = (performance.now() - startedAt) / STEPS;
  const random = seededRandom(seed);
  const kills: Kill[] = [];
  // Each kill is drawn from its own slice of the run, so that even a few cover it evenly.
  function point(misses: number): { call: number; afterMs: number } {
    const share = misses === 0 ? (kills.length + random()) / count : random();
    return { call: 1 + Math.floor(share * (2 * STEPS + 1)), afterMs: random() * stepMs };
  }
  while (kills.length < count) {
    const job = await killOne(subject, worker, point);
    worker = await subject.start();
    const modelCallsBefore = await subject.modelCalls(job);
    const toolEffectsBefore = subject.effects(job).length;
    const { stop, error, transcript } = await resumeKilled(worker, job);
    const effects = subject.effects(job);
    const distinct = new Set(effects).size;
    kills.push({
      right: stop === "answer" && transcript === unbroken && distinct === STEPS,
      error: stop === "answer" ? undefined : (error ?? stop),
      modelCallsBefore,
      toolEffectsBefore,
      repeatedModelCalls: Math.max(0, (await subject.modelCalls(job)) - (STEPS + 1)),
      repeatedToolEffects: effects.length - distinct,
    });
    subject.forget(job);
  }
  await worker.stop();
  return kills;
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
