// A guest's work may take long, so it counts as hung only when its calls stop.
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { isBuiltIn, type LoopName } from "../registry.ts";
import { hangTimeoutMs } from "../runner/hangs.ts";
import type { GatewayProcess } from "../runner/processes.ts";

/** `ids` are the runs of `work`. Any failure names the worker, so that the other loops can go on. */
export async function watched<T>(
  work: Promise<T>,
  gateway: GatewayProcess,
  loop: LoopName,
  ids: string[],
): Promise<T> {
  if (isBuiltIn(loop)) return work;
  const { promise: silence, reject } = Promise.withResolvers<never>();
  const hangs = `the ${loop} worker hangs: it made no call in ${hangTimeoutMs() / 1000} s. Correct it, or raise LOOP_BENCH_HANG_SEC.`;
  let before = 0;
  const timer = setInterval(() => {
    gateway.api.totals(ids).then(({ calls }) => {
      if (calls === before) reject(new Failure(hangs));
      before = calls;
    }, reject);
  }, hangTimeoutMs());
  try {
    return await Promise.race([work, silence]);
  } catch (error) {
    throw error instanceof Failure
      ? error
      : new Failure(`the ${loop} worker failed: ${errorText(error)}`);
  } finally {
    clearInterval(timer);
  }
}
