// A closed load: each of autocannon's connections sends its next debate when the last has ended.
// Its own statistics are not used. They take in the ramp-up and failed streams, and leave out timeouts.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Instance, Request } from "autocannon";
import type { WindowListener } from "../../runner/load.ts";
import { type Tallied, Tally, type Ticket, type Traffic } from "./tally.ts";

/** An instance opens all its connections at once, so the starts are staggered over several. */
const MAX_WAVES = 50;
/** An instance looks this often whether it should stop. */
const STOP_CHECK_MS = 100;
const UNTIL_STOPPED_SEC = 86_400;

export async function driveClosed(
  traffic: Traffic & { readonly concurrency: number },
  listener: WindowListener,
): Promise<Tallied> {
  const { default: autocannon } = await import("autocannon"); // No other command pays for loading it.
  const { url, concurrency, rampMs, timeoutMs } = traffic;
  const tally = new Tally(traffic, listener);
  const waves = rampMs > 0 ? Math.min(concurrency, MAX_WAVES) : 1;
  const instances: Instance[] = [];
  const stopped: Promise<unknown>[] = [];
  let ramping = true;

  function setupClient(client: Client): void {
    let pending: Ticket | undefined;
    client.setRequests([
      {
        setupRequest(request): Request {
          // After a timeout or a broken connection, autocannon simply goes on to the next request.
          pending?.lost("the connection broke before the response had ended.");
          pending = tally.issue({ ramping, start: performance.now() });
          return { ...request, body: pending.body };
        },
        onResponse(status, body): void {
          pending?.answered(status, body);
          pending = undefined;
        },
      },
    ]);
  }

  const startedAt = performance.now();
  for (let wave = 0; wave < waves; wave++) {
    await sleep(Math.max(0, startedAt + (rampMs * wave) / waves - performance.now()));
    ramping = wave < waves - 1;
    const upTo = (count: number): number => Math.floor((concurrency * count) / waves);
    const options = {
      url: `${url}/debate`,
      method: "POST" as const,
      headers: { "content-type": "application/json" },
      connections: upTo(wave + 1) - upTo(wave),
      timeout: timeoutMs / 1000,
      duration: UNTIL_STOPPED_SEC,
      sampleInt: STOP_CHECK_MS,
      skipAggregateResult: true,
      setupClient,
    };
    const { promise, resolve } = Promise.withResolvers();
    instances.push(autocannon(options, resolve));
    stopped.push(promise);
  }
  // An instance ends early only when it refuses its options.
  const result = await Promise.race([tally.result, ...stopped.map(thrown)]);
  for (const instance of instances) instance.stop();
  await Promise.all(stopped);
  return result;
}

async function thrown(error: Promise<unknown>): Promise<never> {
  throw await error;
}
