export interface Limits {
  /** Model calls in one run. Retries of a call do not count. */
  readonly maxSteps: number;
  /** In the currency of `prices`. No model call starts once this much is spent. */
  readonly maxCost: number;
  /** For the whole run, waits included. */
  readonly timeoutMs: number;
  /** For one tool call. */
  readonly toolTimeoutMs: number;
  /** How long a provider may send nothing before the attempt counts as failed. */
  readonly stallMs: number;
  /** Longer tool results are clipped. */
  readonly maxResultChars: number;
  /** Tries of one model call, the first included. */
  readonly maxAttempts: number;
  /** The wait before the first retry. It doubles with each further one. */
  readonly backoffMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  maxSteps: 20,
  maxCost: Number.POSITIVE_INFINITY,
  timeoutMs: 600_000,
  toolTimeoutMs: 60_000,
  stallMs: 180_000,
  maxResultChars: 16_000,
  maxAttempts: 5,
  backoffMs: 500,
};

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Fills in each limit that is missing or undefined. Any limit may be Infinity. */
export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const limit = (name: keyof Limits): number => given[name] ?? DEFAULT_LIMITS[name];
  const timer = (name: keyof Limits): number => Math.min(Math.ceil(limit(name)), MAX_TIMER_MS);
  return {
    maxSteps: limit("maxSteps"),
    maxCost: limit("maxCost"),
    timeoutMs: timer("timeoutMs"),
    toolTimeoutMs: timer("toolTimeoutMs"),
    stallMs: timer("stallMs"),
    maxResultChars: limit("maxResultChars"),
    maxAttempts: limit("maxAttempts"),
    backoffMs: limit("backoffMs"),
  };
}
