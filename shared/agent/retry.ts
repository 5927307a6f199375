import type { ModelError } from "../model/errors.ts";
import type { Limits } from "./limits.ts";

const MAX_BACKOFF_MS = 30_000;
/** A provider that asks for a longer wait is treated as unavailable. */
const MAX_RETRY_AFTER_MS = 300_000;
/** Throttles are mostly counted by the minute, so quick retries would all fall inside one. */
const THROTTLE_FACTOR = 10;

/** The one retry policy: how long to wait after a failed attempt, or undefined to give up. */
export function retryWaitMs(
  error: ModelError,
  attempt: number,
  limits: Pick<Limits, "maxAttempts" | "backoffMs">,
  random: () => number = Math.random,
): number | undefined {
  const passes = error.kind === "transient" || error.kind === "throttled";
  if (!passes || attempt >= limits.maxAttempts) return undefined;

  const asked = error.retryAfterMs;
  if (asked !== undefined && asked > MAX_RETRY_AFTER_MS) return undefined;
  // Jitter keeps runs that failed together from coming back together.
  if (asked !== undefined) return Math.ceil(asked + random() * limits.backoffMs);
  const first = limits.backoffMs * (error.kind === "throttled" ? THROTTLE_FACTOR : 1);
  const backoff = Math.min(first * 2 ** (attempt - 1), MAX_BACKOFF_MS);
  return Math.ceil(backoff * (0.75 + random() * 0.25));
}
