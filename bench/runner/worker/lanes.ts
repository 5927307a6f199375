// Keeps a fixed number of runs in flight, or starts them at a fixed rate, and times the ones that
// ran under that whole load.
//
//   ramp-up    Each lane starts, staggered, with a run that is not timed.
//   window     Lanes take the timed runs in order. Which runs those are is fixed beforehand, so every
//              loop is timed on the same work, and a slow run cannot fall outside the window.
//   drain      When none are left, lanes take filler runs until the last timed one has ended.

import { setTimeout as sleep } from "node:timers/promises";
import type { AgentEvent } from "../../../shared/agent/events.ts";
import { cycle } from "../../../shared/random.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import { arrivals, MAX_CONCURRENCY, meanInFlight, type Span } from "../../core/load.ts";
import type { Resources } from "../../core/resources.ts";
import { measureResources } from "../../core/resources.ts";
import type { RecordedRun } from "../../traffic/recording.ts";

export interface LoadPlan {
  /** Run ids are this and a serial number. */
  readonly idPrefix: string;
  /** The job number of the first timed run. */
  readonly firstNumber: number;
  readonly concurrency: number;
  /** With a rate, runs start whatever became of the earlier ones, and `concurrency` has no effect. */
  readonly arrivalsPerSec?: number;
  readonly runs: number;
  /** The load builds up over this time. */
  readonly staggerMs: number;
  readonly stream: boolean;
  /** The runs of a recording, which are then played in turn. */
  readonly recorded?: readonly RecordedRun[];
  readonly thinkMs?: number;
  readonly waitsForTools?: boolean;
  /** Whether the memory that the trial leaves behind is measured, which takes two collections. */
  readonly weighs?: boolean;
}

export interface Sample {
  readonly id: string;
  readonly number: number;
  readonly ms: number;
  readonly firstTokenMs: readonly number[];
  readonly firstTextMs: readonly number[];
  readonly outcome: Outcome;
}

export interface LoadResult extends Resources {
  /** The timed runs, in the order of their ids, failed ones too. */
  readonly samples: Sample[];
  /** Runs of the ramp-up or the drain that failed. */
  readonly untimedFailures: Outcome[];
  readonly meanInFlight: number;
  /** How many runs were started, untimed ones too. */
  readonly started?: number;
  /** The turns of all those runs. A run that is no conversation is one. */
  readonly playedTurns?: number;
  /** How much more memory the contestant held after the trial than before. */
  readonly heldBytes?: number;
}

interface Start {
  readonly signal: AbortSignal;
  readonly lateMs?: number;
}

export interface WindowListener {
  windowOpened(): void;
  windowClosed(): void;
}

export async function driveLoad(
  runOne: (job: Job) => Promise<Outcome>,
  plan: LoadPlan,
  listener: WindowListener,
  measure: () => () => Resources = measureResources,
): Promise<LoadResult> {
  const { concurrency, arrivalsPerSec, runs, stream, thinkMs } = plan;
  const lanes = new Set<AbortController>();
  const samples: Sample[] = [];
  const untimedFailures: Outcome[] = [];
  const spans: Span[] = [];
  const window = { start: 0, end: 0 };
  let closeWindow: () => Resources;
  let resources: Resources | undefined;
  let nextSerial = 0;
  let timedEnded = 0;
  let playedTurns = 0;

  function newLane(): AbortController {
    const lane = new AbortController();
    lanes.add(lane);
    return lane;
  }

  /** A run that starts late is timed from when it was due, so that a stall shows in all that it delays. */
  async function run(serial: number, name: string, { signal, lateMs = 0 }: Start): Promise<Sample> {
    const { id, number } = jobFor(plan, serial, name);
    const clock = new FirstTokenClock();
    let start = performance.now();
    const restartClock = (): void => {
      start = performance.now();
      clock.restart();
    };
    const { onEvent } = clock;
    const pauses = thinkMs ? { thinkMs, beginTurn: () => clock.restart() } : undefined;
    const job = {
      id,
      number,
      stream,
      signal,
      onEvent,
      restartClock,
      ...pauses,
      ...(plan.waitsForTools && { waitsForTools: true }),
    };
    const outcome = await runOne(job);
    const end = performance.now();
    spans.push({ start, end });
    const { pausedMs = 0, turnsMs, firstTextMs = clock.firstTextMs } = outcome;
    playedTurns += turnsMs?.length ?? 1;
    return {
      id,
      number,
      ms: end - start - pausedMs + lateMs,
      firstTokenMs: delayed(clock.firstTokenMs, lateMs),
      firstTextMs: delayed(firstTextMs, lateMs),
      outcome: turnsMs ? { ...outcome, turnsMs: delayed(turnsMs, lateMs) } : outcome,
    };
  }

  async function runUntimed(serial: number, name: string, start: Start): Promise<void> {
    const { outcome } = await run(serial, name, start);
    if (outcome.stop !== "answer" && !start.signal.aborted) untimedFailures.push(outcome);
  }

  async function runNext(start: Start): Promise<void> {
    const serial = nextSerial++;
    if (serial >= runs) {
      await runUntimed(serial, String(serial + 1), start);
      return new Promise(setImmediate); // Fillers that fail at once must not spin.
    }
    if (serial === 0) {
      listener.windowOpened();
      closeWindow = measure();
      window.start = performance.now();
    }
    samples[serial] = await run(serial, String(serial + 1), start);
    if (++timedEnded < runs) return;
    window.end = performance.now();
    resources = closeWindow();
    listener.windowClosed();
    for (const lane of lanes) lane.abort();
  }

  async function keepBusy({ signal }: AbortController, index: number): Promise<void> {
    if (concurrency > 1) {
      await sleep((plan.staggerMs * index) / concurrency);
      await runUntimed(index, `ramp${index + 1}`, { signal });
    }
    while (!signal.aborted) await runNext({ signal });
  }

  async function keepArriving(perSec: number): Promise<void> {
    const schedule = newLane();
    const started: Promise<void>[] = [];
    for await (const { dueAt, sinceStartMs } of arrivals(perSec, plan.idPrefix, schedule.signal)) {
      // The timed runs are slow enough by now, and a queue with no bound would fill the memory.
      if (lanes.size > MAX_CONCURRENCY && nextSerial >= runs) continue;
      const lane = newLane();
      const start = { signal: lane.signal, lateMs: Math.max(0, performance.now() - dueAt) };
      const ramp = started.length;
      const running =
        sinceStartMs < plan.staggerMs ? runUntimed(ramp, `ramp${ramp + 1}`, start) : runNext(start);
      running.then(
        () => lanes.delete(lane),
        () => schedule.abort(),
      );
      started.push(running);
    }
    await Promise.all(started);
  }

  await (arrivalsPerSec
    ? keepArriving(arrivalsPerSec)
    : Promise.all(Array.from({ length: concurrency }, newLane).map(keepBusy)));
  return {
    ...(resources as Resources),
    samples,
    untimedFailures,
    meanInFlight: meanInFlight(spans, window),
    started: spans.length,
    playedTurns,
  };
}

/** Only the first of a run's times holds its late start. */
function delayed(times: readonly number[], lateMs: number): readonly number[] {
  return lateMs > 0 ? times.map((ms, at) => (at === 0 ? ms + lateMs : ms)) : times;
}

function jobFor(plan: LoadPlan, serial: number, name: string): Pick<Job, "id" | "number"> {
  const job = { id: `${plan.idPrefix}-${name}`, number: plan.firstNumber + serial };
  if (!plan.recorded) return job;
  const { id, number } = cycle(plan.recorded, job.number);
  return { id: `${job.id}@${id}`, number }; // The gateway plays the replies of the id after the @.
}

/**
 * Times, for each agent run of a sequence, how long the application waits for the first token and
 * for the first visible text. A run starts when the one before it ends, so a loop's own start-up
 * is inside the figure. Reasoning and tool calls are tokens; a chunk with only a role is not.
 * A run that produces none gives no sample, never a zero.
 */
export class FirstTokenClock {
  readonly firstTokenMs: number[] = [];
  readonly firstTextMs: number[] = [];
  readonly #now: () => number;
  #startedAt: number;
  #sawToken = false;
  #sawText = false;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
    this.#startedAt = now();
  }

  readonly onEvent = (event: AgentEvent): void => {
    if (event.type === "delta") this.#saw(event.kind === "text");
    else if (event.type === "reply") this.#saw(event.message.text !== "");
    else if (event.type === "end") this.restart();
  };

  restart(): void {
    this.#startedAt = this.#now();
    this.#sawToken = false;
    this.#sawText = false;
  }

  #saw(isText: boolean): void {
    if (!this.#sawToken) this.firstTokenMs.push(this.#now() - this.#startedAt);
    if (isText && !this.#sawText) this.firstTextMs.push(this.#now() - this.#startedAt);
    this.#sawToken = true;
    this.#sawText ||= isText;
  }
}
