// A run's limits, in the terms in which frameworks take them. The retrying and timing stay theirs.
import type { AdaptedRun } from "../../shared/agent/adapter.ts";
import { resolveLimits } from "../../shared/agent/limits.ts";
import { errorText } from "../../shared/text/strings.ts";

export interface Settings {
  /** Finite, since some frameworks refuse Infinity. */
  readonly maxRetries: number;
  readonly backoffMs: number;
  readonly stallMs: number;
  readonly toolTimeoutMs: number;
}

export function settingsOf({ request }: AdaptedRun): Settings {
  const { maxAttempts, backoffMs, stallMs, toolTimeoutMs } = resolveLimits(request.limits);
  const maxRetries = Math.min(Math.max(0, Math.ceil(maxAttempts) - 1), 2 ** 30);
  return { maxRetries, backoffMs, stallMs, toolTimeoutMs };
}

/** For what a framework takes only at set-up. It is built again when a run asks for other settings. */
export function builtFor<Key, Built>(build: (key: Key) => Built): (key: Key) => Built {
  let last: { json: string; built: Built } | undefined;
  return (key) => {
    const json = JSON.stringify(key);
    if (last?.json !== json) last = { json, built: build(key) };
    return last.built;
  };
}

export type ReportRetry = (error: unknown, waitMs?: number) => void;

export function retryReporter({ tally, signal }: AdaptedRun): ReportRetry {
  return (error, waitMs) => {
    if (!signal.aborted) tally.retry(errorText(error), waitMs);
  };
}

/** Whether OpenAI's or Anthropic's client gave up on the request, after retries of its own. */
export function failedAsRequest(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const answered = "status" in error && typeof error.status === "number";
  const unanswered = error.constructor.name.startsWith("APIConnection");
  return answered || unanswered || failedAsRequest(error.cause);
}
