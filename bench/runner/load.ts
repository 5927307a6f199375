// Keeps a fixed number of runs in flight, and times the ones that ran under that whole load.
//
//   ramp-up    Each lane starts, staggered, with a run that is not timed.
//   window     Lanes take the timed runs in order. Which runs those are is fixed beforehand, so every
//              loop is timed on the same work, and a slow run cannot fall outside the window.
//   drain      When none are left, lanes take filler runs until the last timed one has ended.
import { setTimeout as sleep } from "node:timers/promises";
import { cycle } from "../../shared/random.ts";
import type { Job, Outcome } from "../../shared/workloads/workload.ts";
import type { RecordedRun } from "../traffic/recording.ts";
import { FirstTokenClock } from "./first-token.ts";

export interface LoadPlan {
  /** Run ids are this and a serial number. */
  readonly idPrefix: string;
  /** The job number of the first timed run. */
  readonly firstNumber: number;
  readonly concurrency: number;
  readonly runs: number;
  /** The starts of the lanes are spread over this time. */
  readonly staggerMs: number;
  readonly stream: boolean;
  /** The runs of a recording, which are then played in turn. */
  readonly recorded?: readonly RecordedRun[];
}

export interface Sample {
  readonly id: string;
  readonly number: number;
  readonly ms: number;
  readonly firstTokenMs: readonly number[];
  readonly firstTextMs: readonly number[];
  readonly outcome: Outcome;
}

export interface LoadResult {
  /** The timed runs, in the order of their ids, failed ones too. */
  readonly samples: Sample[];
  /** Runs of the ramp-up or the drain that failed. */
  readonly untimedFailures: Outcome[];
  readonly windowMs: number;
  readonly cpuMs: number;
  readonly peakRssMb: number;
  readonly meanInFlight: number;
}

export interface WindowListener {
  windowOpened(): void;
  windowClosed(): void;
}

export async function driveLoad(
  runOne: (job: Job) => Promise<Outcome>,
  plan: LoadPlan,
  listener: WindowListener,
): Promise<LoadResult> {
  const { concurrency, runs, stream } = plan;
  const lanes = Array.from({ length: concurrency }, () => new AbortController());
  const samples: Sample[] = [];
  const untimedFailures: Outcome[] = [];
  const spans: [start: number, end: number][] = [];
  const window = { start: 0, end: 0, cpu: process.cpuUsage(), peakRss: 0 };
  let nextSerial = 0;
  let timedEnded = 0;

  async function run(serial: number, name: string, signal: AbortSignal): Promise<Sample> {
    const { id, number } = jobFor(plan, serial, name);
    const clock = new FirstTokenClock();
    let start = performance.now();
    const restartClock = (): void => {
      start = performance.now();
      clock.restart();
    };
    const { onEvent } = clock;
    const outcome = await runOne({ id, number, stream, signal, onEvent, restartClock });
    const end = performance.now();
    spans.push([start, end]);
    return {
      id,
      number,
      ms: end - start,
      firstTokenMs: clock.firstTokenMs,
      firstTextMs: clock.firstTextMs,
      outcome,
    };
  }

  async function runUntimed(serial: number, name: string, signal: AbortSignal): Promise<void> {
    const { outcome } = await run(serial, name, signal);
    if (outcome.stop !== "answer" && !signal.aborted) untimedFailures.push(outcome);
  }

  async function runTimed(serial: number, signal: AbortSignal): Promise<void> {
    if (serial === 0) {
      listener.windowOpened();
      Object.assign(window, { start: performance.now(), cpu: process.cpuUsage() });
    }
    samples[serial] = await run(serial, String(serial + 1), signal);
    window.peakRss = Math.max(window.peakRss, process.memoryUsage.rss());
    if (++timedEnded < runs) return;
    Object.assign(window, { end: performance.now(), cpu: process.cpuUsage(window.cpu) });
    listener.windowClosed();
    for (const lane of lanes) lane.abort();
  }

  async function keepBusy({ signal }: AbortController, index: number): Promise<void> {
    if (concurrency > 1) {
      await sleep((plan.staggerMs * index) / concurrency);
      await runUntimed(index, `ramp${index + 1}`, signal);
    }
    while (!signal.aborted) {
      const serial = nextSerial++;
      await (serial < runs
        ? runTimed(serial, signal)
        : runUntimed(serial, String(serial + 1), signal));
      if (serial >= runs) await new Promise(setImmediate); // Fillers that fail at once must not spin.
    }
  }

  await Promise.all(lanes.map(keepBusy));
  const windowMs = window.end - window.start;
  const inWindowMs = spans.reduce(
    (total, [start, end]) =>
      total + Math.max(0, Math.min(end, window.end) - Math.max(start, window.start)),
    0,
  );
  return {
    samples,
    untimedFailures,
    windowMs,
    cpuMs: (window.cpu.user + window.cpu.system) / 1000,
    peakRssMb: window.peakRss / 1e6,
    meanInFlight: inWindowMs / windowMs,
  };
}

function jobFor(plan: LoadPlan, serial: number, name: string): Pick<Job, "id" | "number"> {
  const job = { id: `${plan.idPrefix}-${name}`, number: plan.firstNumber + serial };
  if (!plan.recorded) return job;
  const { id, number } = cycle(plan.recorded, job.number);
  return { id: `${job.id}@${id}`, number }; // The gateway plays the replies of the id after the @.
}
