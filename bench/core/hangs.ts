// Tells from outside when code that is not ours hangs, even if it holds its process's only thread.

import { setTimeout as sleep } from "node:timers/promises";
import type { Party } from "./failure.ts";
import { Failure } from "./failure.ts";

export interface Watched {
  /** Who is blamed for a silent worker, and who for a silent gateway. */
  readonly suspects: { readonly worker: Party; readonly gateway: Party };
  /** Gives the ids of the runs that the worker has under way. */
  inFlight(): Promise<string[]>;
  /** Gives the ids of the runs that have had a call open since the last time of asking. */
  calling(): Promise<string[]>;
}

const DEFAULT_SEC = 60;

/** How long a user's code may stay silent before it counts as hung. */
export function hangTimeoutMs(): number {
  return (Math.max(0, Number(process.env.LOOP_BENCH_HANG_SEC)) || DEFAULT_SEC) * 1000;
}

/** `doing` words the failure, as "loading it" does. */
export function inTime<T>(work: Promise<T>, suspect: Party, doing: string): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(hang(suspect, `${doing} took over`)), hangTimeoutMs());
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Rejects if a process stops answering, or a run goes a whole wait with no model call open. */
export async function unlessHung<T>(work: Promise<T>, watched: Watched): Promise<T> {
  const done = new AbortController();
  try {
    return await Promise.race([work, watch(watched, done.signal)]);
  } finally {
    done.abort();
  }
}

async function watch(
  { suspects, inFlight, calling }: Watched,
  signal: AbortSignal,
): Promise<never> {
  let before = new Set<string>();
  while (true) {
    await sleep(hangTimeoutMs(), undefined, { signal });
    const busy = new Set(await inTime(calling(), suspects.gateway, "a reply of the model"));
    const now = await inTime(inFlight(), suspects.worker, "work that blocked its process");
    if (now.some((id) => before.has(id) && !busy.has(id))) {
      throw hang(suspects.worker, "a run neither ended nor called the model for");
    }
    before = new Set(now);
  }
}

function hang(suspect: Party, how: string): Failure {
  const remedy = "Correct it, or raise LOOP_BENCH_HANG_SEC.";
  return new Failure(
    `${suspect.name} hangs: ${how} ${hangTimeoutMs() / 1000} s. ${remedy}`,
    suspect,
  );
}
