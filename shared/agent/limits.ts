export interface Limits {
  /** Model calls in one run. Retries of a call do not count. */
  readonly maxSteps: number;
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
  timeoutMs: 600_000,
  toolTimeoutMs: 60_000,
  stallMs: 180_000,
  maxResultChars: 16_000,
  maxAttempts: 5,
  backoffMs: 500,
};
