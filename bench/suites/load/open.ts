// An open load: debates arrive on a schedule, whatever became of the earlier ones. Each is timed
// from when it was due, so a stall of the service or of this generator shows in every debate it delays.
// autocannon cannot do this: its rate is a cap on a closed load, sent in a burst each second.
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { seededRandom } from "../../../shared/random.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { percentile } from "../../core/statistics.ts";
import type { WindowListener } from "../../runner/load.ts";
import { type Tallied, Tally, type Ticket, type Traffic } from "./tally.ts";

export async function driveOpen(
  traffic: Traffic & { readonly arrivalsPerSec: number },
  listener: WindowListener,
): Promise<Tallied & { readonly generatorLateP95Ms: number | null }> {
  const { url, idPrefix, arrivalsPerSec, rampMs, timeoutMs } = traffic;
  const tally = new Tally(traffic, listener);
  const pool = new Pool(url, { headersTimeout: 0, bodyTimeout: 0 });
  const random = seededRandom(idPrefix);
  const latenessMs: number[] = [];
  const over = new AbortController();
  void tally.result.then(() => over.abort());

  async function send(ticket: Ticket): Promise<void> {
    try {
      const { statusCode, body } = await pool.request({
        method: "POST",
        path: "/debate",
        headers: { "content-type": "application/json" },
        body: ticket.body,
        signal: AbortSignal.timeout(timeoutMs),
      });
      ticket.answered(statusCode, await body.text());
    } catch (error) {
      ticket.lost(`the connection broke (${errorText(error)}).`);
    }
  }

  const startedAt = performance.now();
  // Exponential gaps make a Poisson process, as independent users do.
  for (let dueMs = 0; ; dueMs -= (Math.log(1 - random()) * 1000) / arrivalsPerSec) {
    const start = startedAt + dueMs;
    const waitMs = Math.ceil(start - performance.now());
    if (waitMs > 0) await sleep(waitMs, undefined, { signal: over.signal }).catch(() => {});
    if (over.signal.aborted) break;
    const ramping = dueMs < rampMs;
    if (!ramping) latenessMs.push(Math.max(0, performance.now() - start));
    void send(tally.issue({ ramping, start }));
  }
  await pool.destroy();
  return { ...(await tally.result), generatorLateP95Ms: percentile(latenessMs, 95) };
}
