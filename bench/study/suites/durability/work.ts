// A process that runs, resumes and is killed. What its tool does goes to a file, which outlives it.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BirpcReturn } from "birpc";
import type {
  Agent,
  Approval,
  Loop,
  Persistence,
  RunOptions,
  RunResult,
  SavedLoop,
  SavedStep,
} from "../../../../shared/agent/loop.ts";
import { LeaseHeld } from "../../../../shared/state/errors.ts";
import { openShelf } from "../../../../shared/state/shelf.ts";
import type { Database } from "../../../../shared/state/store.ts";
import { errorText } from "../../../../shared/text/strings.ts";
import { clerk, posting } from "../../../../shared/workloads/durability.ts";
import type { Outcome } from "../../../../shared/workloads/workload.ts";
import type { WorkContext } from "../../../runner/worker/work.ts";
import type { SetUp } from "./plan.ts";

export interface Setting {
  readonly setUp: SetUp;
  readonly stream: boolean;
  readonly dir: string;
  readonly database?: Database;
}

export interface Job {
  readonly id: string;
  readonly steps: number;
  readonly fresh: boolean;
  readonly lease?: boolean;
  readonly needsApproval?: boolean;
  readonly verdict?: Approval;
  readonly toolMs?: number;
  /** The job starts as a copy of this task, up to that saved step. */
  readonly forkOf?: { readonly id: string; readonly step: number };
  /** The job runs nothing, and gives the steps that are saved. */
  readonly listSteps?: boolean;
  /** The job has a store other than its worker's. */
  readonly setting?: Setting;
  /** This many runs wait for each other in every tool call from this entry on. Entry 0 is their start. */
  readonly meeting?: { readonly runs: number; readonly entry: number };
  /** Timed runs share one store, which stays open. Their tool does no work. */
  readonly timedIn?: string;
}

export interface Played {
  /** "refused" if another process held the lease, and "unsupported" if the loop cannot fork. */
  readonly stop: RunResult["stop"] | "refused" | "unsupported";
  readonly steps?: readonly SavedStep[];
  readonly error?: string;
  readonly transcript?: string;
  /** This is the time from taking the lease to the start of the first model or tool call. */
  readonly firstCallMs?: number;
}

export interface Watcher {
  callBegan(id: string): void;
  runEnded(id: string): void;
}

export function prepare({
  newLoop,
  settings,
  parent,
}: WorkContext<Setting, BirpcReturn<Watcher>>): (job: Job) => Promise<Played | Outcome> {
  const loop = newLoop();
  let timed: Agent | undefined;
  return async (job) => {
    if (!job.timedIn) return play(job, { loop, settings: job.setting ?? settings, parent });
    timed ??= (await openTask(loop, settings, { ...job, id: job.timedIn })).on.agent(
      clerk(() => {}),
    );
    const { stop, error, text } = await timed.run({
      ...posting(`${job.id}/post`, job.steps),
      stream: settings.stream,
    });
    return { stop, error, transcript: text };
  };
}

/** Takes the lease on a job's state, and opens it. */
async function openTask(
  loop: Loop,
  { setUp, dir, database }: Setting,
  { id, fresh, lease = true }: Job,
): Promise<{ on: Loop; close(): Promise<void> }> {
  if (setUp.store === "none") return { on: loop, close: async () => {} };
  const shelf = await openShelf({ id, dir, database });
  try {
    if (lease) await shelf.lease();
    const settings = { ...setUp, id, dir, database, fresh, fence: shelf.fence };
    const on = await (loop.persistence as Persistence).open(settings);
    return { on, close: () => on.close().finally(() => shelf.close()) };
  } catch (error) {
    await shelf.close();
    throw error;
  }
}

/** Runs meet only in a process that is about to be killed, so one list of those who wait is enough. */
const waiting: (() => void)[] = [];

async function meet({ meeting }: Job, entry: number): Promise<void> {
  if (!meeting || entry < meeting.entry) return;
  await new Promise<void>((resolve) => {
    if (waiting.push(resolve) === meeting.runs) for (const release of waiting.splice(0)) release();
  });
}

async function reading<T>(
  loop: Loop,
  settings: Setting,
  job: Job,
  use: (saved: SavedLoop) => Promise<T>,
): Promise<T> {
  const { on, close } = await openTask(loop, settings, { ...job, lease: false });
  return use(on as SavedLoop).finally(close);
}

/** The simulator makes up the ids of calls, so each stands as the place where it first came. */
function transcriptOf({ added, modelCalls, toolCalls, usage }: RunResult): string {
  const ids = added.flatMap((m) => (m.role === "assistant" ? m.toolCalls.map(({ id }) => id) : []));
  const messages = added.map((m) => [
    m.role,
    m.text,
    m.role === "assistant" && m.toolCalls.map((call) => [call.name, call.arguments]),
    m.role === "tool" && [ids.indexOf(m.callId), m.isError],
  ]);
  return JSON.stringify([messages, modelCalls, toolCalls, usage.input, usage.output]);
}

async function play(
  job: Job,
  { loop, settings, parent }: { loop: Loop; settings: Setting; parent: BirpcReturn<Watcher> },
): Promise<Played> {
  const spec = clerk(async (entry) => {
    appendFileSync(join(settings.dir, `${job.id}.effects`), `${entry}\n`);
    await meet(job, entry);
    await sleep(job.toolMs ?? 0);
  }, job.needsApproval);
  const startedAt = performance.now();
  let firstCallMs: number | undefined;
  const options: RunOptions = {
    stream: settings.stream,
    decide: () => job.verdict,
    onEvent({ type }): void {
      if (type === "end") void parent.runEnded.asEvent(job.id);
      if (type !== "step" && type !== "tool_call") return;
      firstCallMs ??= performance.now() - startedAt;
      void parent.callBegan.asEvent(job.id);
    },
  };
  try {
    if (job.listSteps) {
      return { stop: "answer", steps: await reading(loop, settings, job, (on) => on.steps()) };
    }
    const { forkOf } = job;
    if (forkOf) {
      const canFork = await reading(loop, settings, { ...job, id: forkOf.id }, async (on) => {
        await on.fork?.(forkOf.step, job.id);
        return Boolean(on.fork);
      });
      if (!canFork) return { stop: "unsupported" };
    }
    const request = { ...posting(`${(forkOf ?? job).id}/post`, job.steps), ...options };
    const { on, close } = await openTask(loop, settings, job);
    const agent = on.agent(spec);
    await meet(job, 0);
    const result = await agent.run(request).finally(close);
    return {
      stop: result.stop,
      error: result.error,
      transcript: transcriptOf(result),
      firstCallMs,
    };
  } catch (error) {
    return error instanceof LeaseHeld
      ? { stop: "refused" }
      : { stop: "error", error: errorText(error) };
  }
}
