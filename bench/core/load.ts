// What a load has in common, whether a worker drives it or the generator of the load suite.

import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../shared/random.ts";

export const MAX_CONCURRENCY = 10_000;

export interface Span {
  start: number;
  end: number;
}

export interface Arrival {
  /** When it was due, by `performance.now()`. */
  readonly dueAt: number;
  readonly sinceStartMs: number;
}

/** Yields when each arrival is due. Exponential gaps make a Poisson process, as independent users do. */
export async function* arrivals(
  perSec: number,
  seed: string,
  signal: AbortSignal,
): AsyncGenerator<Arrival> {
  const random = seededRandom(seed);
  const startedAt = performance.now();
  for (let sinceStartMs = 0; ; sinceStartMs -= (Math.log(1 - random()) * 1000) / perSec) {
    const dueAt = startedAt + sinceStartMs;
    const waitMs = Math.max(0, Math.ceil(dueAt - performance.now()));
    await (waitMs > 0
      ? sleep(waitMs, undefined, { signal }).catch(() => {})
      : new Promise(setImmediate));
    if (signal.aborted) return;
    yield { dueAt, sinceStartMs };
  }
}

export function meanInFlight(spans: readonly Span[], window: Span): number {
  const inWindowMs = spans.reduce(
    (total, { start, end }) =>
      total + Math.max(0, Math.min(end, window.end) - Math.max(start, window.start)),
    0,
  );
  return inWindowMs / (window.end - window.start);
}

/** Milliseconds on a clock that all processes of the machine share. */
export function machineMs(): number {
  return performance.now() + CLOCK_OFFSET_MS;
}

export const CLOCK_OFFSET_MS: number = Number(process.hrtime.bigint()) / 1e6 - performance.now();
