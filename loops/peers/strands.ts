// What the peers on Strands share. It loads no Strands, since each has a copy of its own.
import { failedAsRequest, type Settings } from "./settings.ts";

/** Another attempt would end in the same way. */
const FINAL = ["MaxTokensError", "ContextWindowOverflowError"];

interface Sdk<Strategy, Backoff> {
  DefaultModelRetryStrategy: new (options: {
    maxAttempts: number;
    backoff: NoInfer<Backoff>;
  }) => Strategy;
  ExponentialBackoff: new (options: { baseMs: number }) => Backoff;
}

/**
 * By default the strategy retries only a throttled call, and `isRetryable` is its way to change that.
 * The client retries a request and heeds Retry-After, so the strategy takes a reply that broke.
 */
export function retryStrategy<Strategy extends object, Backoff>(
  { DefaultModelRetryStrategy, ExponentialBackoff }: Sdk<Strategy, Backoff>,
  { maxRetries, backoffMs }: Settings,
): Strategy {
  const backoff = new ExponentialBackoff({ baseMs: backoffMs });
  return Object.assign(new DefaultModelRetryStrategy({ maxAttempts: maxRetries + 1, backoff }), {
    isRetryable: (error: Error) => !FINAL.includes(error.name) && !failedAsRequest(error),
  });
}
