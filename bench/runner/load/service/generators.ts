// The two ways in which load is put on the service. Both keep their account in a `RequestLog`.
import type { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Instance, Request } from "autocannon";
import { Pool } from "undici";
import { errorText } from "../../../../shared/text/strings.ts";
import { arrivals } from "../../../core/load.ts";
import { percentile } from "../../../core/statistics.ts";
import type { WindowListener } from "../../worker/lanes.ts";
import { RequestLog, type Tallied, type Ticket, type Traffic } from "./request-log.ts";

/** An instance opens all its connections at once, so the starts are staggered over several. */
const MAX_INSTANCES = 50;
/** An instance looks this often whether it should stop. */
const STOP_CHECK_MS = 100;
const UNTIL_STOPPED_SEC = 86_400;

/**
 * Each of autocannon's connections sends its next request when the last has ended. The samples are
 * autocannon's response times, statuses, timeouts and connection errors, taken one request at a time.
 * Its summary would take in the ramp-up and the fillers, and count a failed stream as a success.
 */
export async function driveClosed(
  traffic: Traffic & { readonly concurrency: number; readonly timesRamp?: boolean },
  listener: WindowListener,
): Promise<Tallied> {
  const { default: autocannon } = await import("autocannon"); // No other command pays for loading it.
  const { url, concurrency, runs, rampMs, timeoutMs, timesRamp } = traffic;
  const log = new RequestLog(traffic, listener);
  const groups = rampMs > 0 ? Math.min(concurrency, MAX_INSTANCES) : 1;
  const instances: Instance[] = [];
  const stopped: Promise<unknown>[] = [];
  let ramping = true;

  const startedAt = performance.now();
  for (let group = 0; group < groups; group++) {
    await sleep(Math.max(0, startedAt + (rampMs * group) / groups - performance.now()));
    const upTo = (count: number): number => Math.floor((concurrency * count) / groups);
    const untimed = timesRamp ? concurrency - runs : concurrency - 1;
    ramping = upTo(group + 1) <= untimed;
    const options = {
      url: `${url}/debate`,
      method: "POST" as const,
      headers: { "content-type": "application/json" },
      connections: upTo(group + 1) - upTo(group),
      timeout: timeoutMs / 1000,
      duration: UNTIL_STOPPED_SEC,
      sampleInt: STOP_CHECK_MS,
      skipAggregateResult: true,
      setupClient: (client: Client) =>
        follow(client, () => log.issue({ ramping, start: performance.now() })),
    };
    const { promise, resolve } = Promise.withResolvers();
    instances.push(autocannon(options, resolve));
    stopped.push(promise);
  }
  // An instance ends early only when it refuses its options.
  const result = await Promise.race([log.result, ...stopped.map(thrown)]);
  for (const instance of instances) instance.stop();
  await Promise.all(stopped);
  return result;
}

/** The parts of autocannon's client that its types leave out. */
type Connection = EventEmitter & {
  readonly pipelinedRequests: { clear(): void };
  readonly parser: { initialize(type: "RESPONSE"): void };
};

/** Gives each request of one connection a ticket, and ends that with what autocannon reports. */
function follow(client: Client, issue: () => Ticket): void {
  const connection = client as unknown as Connection;
  let pending: Ticket | undefined;
  let text = "";
  let fault: Error | "timeout" | undefined;
  connection.on("timeout", () => {
    fault = "timeout";
  });
  connection.on("connError", (error: Error) => {
    fault = error;
  });
  client.on("response", (status, _bytes, responseMs) => {
    pending?.answered(status, text, responseMs);
    pending = undefined;
  });

  function abandon(ticket: Ticket): void {
    // autocannon keeps the lost request's start and its half-read response, which would spoil the next.
    connection.pipelinedRequests.clear();
    connection.parser.initialize("RESPONSE");
    // It tells of a timeout only after sending the next request, and of a closed connection never.
    queueMicrotask(() => {
      if (fault === "timeout") ticket.timedOut();
      else ticket.broke(fault && errorText(fault));
      fault = undefined;
    });
  }

  client.setRequests([
    {
      setupRequest(request): Request {
        if (pending) abandon(pending);
        pending = issue();
        return { ...request, body: pending.body };
      },
      onResponse(_status, body): void {
        text = body;
      },
    },
  ]);
}

async function thrown(error: Promise<unknown>): Promise<never> {
  throw await error;
}

/**
 * Requests arrive on a schedule, whatever became of the earlier ones. Each is timed from when it was
 * due, so a stall shows in every run that it delays. autocannon cannot do this: its rate is a cap on
 * a closed load, sent in a burst each second.
 */
export async function driveOpen(
  traffic: Traffic & { readonly arrivalsPerSec: number },
  listener: WindowListener,
): Promise<Tallied & { readonly generatorLateP95Ms: number | null }> {
  const { url, idPrefix, arrivalsPerSec, rampMs, timeoutMs } = traffic;
  const log = new RequestLog(traffic, listener);
  const pool = new Pool(url, { headersTimeout: 0, bodyTimeout: 0 });
  const latenessMs: number[] = [];
  const over = new AbortController();
  void log.result.then(() => over.abort());

  async function send(ticket: Ticket, start: number): Promise<void> {
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const { statusCode, body } = await pool.request({
        method: "POST",
        path: "/debate",
        headers: { "content-type": "application/json" },
        body: ticket.body,
        signal,
      });
      ticket.answered(statusCode, await body.text(), performance.now() - start);
    } catch (error) {
      if (signal.aborted) ticket.timedOut();
      else ticket.broke(errorText(error));
    }
  }

  for await (const { dueAt: start, sinceStartMs } of arrivals(
    arrivalsPerSec,
    idPrefix,
    over.signal,
  )) {
    const ramping = sinceStartMs < rampMs;
    if (!ramping) latenessMs.push(Math.max(0, performance.now() - start));
    void send(log.issue({ ramping, start }), start);
  }
  await pool.destroy();
  return { ...(await log.result), generatorLateP95Ms: percentile(latenessMs, 95) };
}
