// What saving adds to a step, and how long a resume takes. Nothing else runs meanwhile.

import type { MetricName, Metrics } from "../../../core/metrics.ts";
import type { Row } from "../../../core/results.ts";
import { type Estimate, estimateMean, mean } from "../../../core/statistics.ts";
import { PROFILES } from "../../../gateway/profiles.ts";
import type { Sample } from "../../../runner/worker/lanes.ts";
import { killOne, resumeKilled } from "./kills.ts";
import { type Plan, STEPS } from "./plan.ts";
import { type KillableWorker, type SetUpProcesses, unexpected } from "./processes.ts";
import type { Job } from "./work.ts";

export type TimedRound = NonNullable<Row["rounds"]>[number];

/** The break-even rate is for a model that takes this long for a call. */
export const MODEL_CALL_MS = PROFILES.hosted.medianMs;

/** Leaves a run that was killed halfway, for the next process to resume. */
export function killHalfway(contestant: SetUpProcesses, worker: KillableWorker): Promise<Job> {
  return killOne(contestant, worker, { call: STEPS + 1, afterMs: 0 });
}

/** A new process resumes the last one's run while it is still cold, is timed, and is killed in turn. */
export async function timeRound(
  contestant: SetUpProcesses,
  killed: Job,
  { warmUps, timedRuns }: Plan,
): Promise<{ round: TimedRound; samples: Sample[]; killed: Job }> {
  const worker = await contestant.start();
  const resumed = await resumeKilled(worker, killed);
  const job = { steps: STEPS, fresh: true, timedIn: contestant.newJob(STEPS).id };
  const { samples, cpuMs, meanMs } = await worker.time({
    idPrefix: "timed",
    job,
    warmUpRuns: warmUps,
    runs: timedRuns,
  });
  const failed = [resumed, ...samples.map(({ outcome }) => outcome)].find(
    ({ stop }) => stop !== "answer",
  );
  if (failed) throw unexpected(failed);
  const samplesMs = samples.map(({ ms }) => ms);
  const metrics = {
    msPerStep: meanMs / STEPS,
    cpuMsPerStep: cpuMs / timedRuns / STEPS,
    startMs: worker.startMs,
    resumeMs: resumed.firstCallMs ?? null,
  };
  return { round: { metrics, samplesMs }, samples, killed: await killHalfway(contestant, worker) };
}

/** The mean of the differences within each round, with Student's 95% interval. */
export function added(
  rounds: readonly TimedRound[],
  baseline: readonly TimedRound[],
  name: MetricName,
): Estimate {
  const differences = rounds.map(
    ({ metrics }, at) => Number(metrics[name]) - Number(baseline[at]?.metrics[name]),
  );
  return estimateMean(differences);
}

/** `baseline` is the same loop with nothing saved. */
export function timingMetrics(
  rounds: readonly TimedRound[],
  baseline: readonly TimedRound[],
  savedCalls: number | null,
): Metrics {
  const meanOf = (of: readonly TimedRound[], name: MetricName): number =>
    mean(of.map(({ metrics }) => Number(metrics[name])));
  const names = ["msPerStep", "cpuMsPerStep", "startMs", "resumeMs"] as const;
  const own = Object.fromEntries(names.map((name) => [name, meanOf(rounds, name)]));
  if (rounds === baseline) return own;
  // Saving costs every run a little. A crash then redoes fewer steps, but opens the store first.
  const addedMsPerStep = added(rounds, baseline, "msPerStep").value;
  const stepMs = MODEL_CALL_MS + meanOf(baseline, "msPerStep");
  const savedMs = (savedCalls ?? 0) * stepMs - added(rounds, baseline, "resumeMs").value;
  return {
    ...own,
    addedMsPerStep,
    addedCpuMsPerStep: added(rounds, baseline, "cpuMsPerStep").value,
    breakEvenCrashRate:
      savedCalls && savedMs > 0 ? (Math.max(0, addedMsPerStep) * STEPS) / savedMs : null,
  };
}
