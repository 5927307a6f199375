import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../core/failure.ts";

const DEFAULT_SEC = 60;

/** How long a user's code may stay silent before it counts as hung. */
export function hangTimeoutMs(): number {
  return (Math.max(0, Number(process.env.LOOP_BENCH_HANG_SEC)) || DEFAULT_SEC) * 1000;
}

/** `who` and `doing` word the failure, such as "the loop file ./a.ts" and "loading it". */
export function inTime<T>(work: Promise<T>, who: string, doing: string): Promise<T> {
  const ms = hangTimeoutMs();
  const { promise: late, reject } = Promise.withResolvers<never>();
  const text = `${who} hangs: ${doing} took over ${ms / 1000} s. Correct it, or raise LOOP_BENCH_HANG_SEC.`;
  const timer = setTimeout(() => reject(new Failure(text)), ms);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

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
  const ms = hangTimeoutMs();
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
