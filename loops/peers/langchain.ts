// What the peers on LangChain share. It loads no LangChain, since each has a copy of its own.
import type { ReportRetry, Settings } from "./settings.ts";

/** For `modelRetryMiddleware`. By default, its last error would become the model's answer. */
export function retryOptions({ maxRetries, backoffMs }: Settings): {
  maxRetries: number;
  initialDelayMs: number;
  onFailure: "error";
} {
  return { maxRetries, initialDelayMs: backoffMs, onFailure: "error" };
}

/** Goes in a run's `configurable`, under `retries`. */
export interface Retries {
  readonly report: ReportRetry;
  failure?: unknown;
}

/** `modelRetryMiddleware` has no callback. This goes inside it, so it sees each attempt. It changes nothing. */
export const REPORT_RETRIES = {
  name: "reportRetries",
  async wrapModelCall<Request extends { runtime: { configurable?: object } }, Reply>(
    request: Request,
    handler: (request: Request) => Reply | Promise<Reply>,
  ): Promise<Reply> {
    const { retries } = request.runtime.configurable as { retries: Retries };
    if (retries.failure) retries.report(retries.failure);
    retries.failure = undefined;
    try {
      return await handler(request);
    } catch (error) {
      retries.failure = error;
      throw error;
    }
  },
};
