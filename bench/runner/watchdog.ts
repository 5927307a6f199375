// Tells from outside when code that is not ours hangs, even if it holds its process's only thread.
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../failure.ts";
import { inTime, patienceMs } from "../guests/patience.ts";

export interface Watched {
  /** Who is blamed for a silent worker, and for a silent gateway. */
  readonly suspects: { readonly worker: string; readonly gateway: string };
  /** The ids of the runs that the worker has under way. */
  inFlight(): Promise<string[]>;
  /** The ids of the runs that have had a call open since the last time of asking. */
  calling(): Promise<string[]>;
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
  const ms = patienceMs();
  let before = new Set<string>();
  while (true) {
    await sleep(ms, undefined, { signal });
    const busy = new Set(await inTime(calling(), suspects.gateway, "a reply of the model"));
    const now = await inTime(inFlight(), suspects.worker, "work that blocked its process");
    if (now.some((id) => before.has(id) && !busy.has(id))) {
      throw new Failure(
        `${suspects.worker} hangs: a run neither ended nor called the model for ${ms / 1000} s. Correct it, or raise LOOP_BENCH_HANG_SEC.`,
      );
    }
    before = new Set(now);
  }
}
