import { Failure } from "../failure.ts";

const DEFAULT_SEC = 60;

/** How long a user's code may stay silent before it counts as hung. */
export function patienceMs(): number {
  return (Math.max(0, Number(process.env.LOOP_BENCH_HANG_SEC)) || DEFAULT_SEC) * 1000;
}

/** `who` and `doing` word the failure, such as "the loop file ./a.ts" and "loading it". */
export function inTime<T>(work: Promise<T>, who: string, doing: string): Promise<T> {
  const ms = patienceMs();
  const { promise: late, reject } = Promise.withResolvers<never>();
  const text = `${who} hangs: ${doing} took over ${ms / 1000} s. Correct it, or raise LOOP_BENCH_HANG_SEC.`;
  const timer = setTimeout(() => reject(new Failure(text)), ms);
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
