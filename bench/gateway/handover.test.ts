import { Pool } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { simulator } from "./backends/simulator.ts";
import { MAX_REQUEST_BYTES } from "./limits.ts";
import { Gateway } from "./server.ts";

const RUNS = ["a", "b", "c", "d", "e", "f"];

async function start(threads, profile = "instant") {
  const gateway = await Gateway.start(simulator({ profile, seed: 1 }));
  onTestFinished(() => gateway.close());
  if (threads > 0) await gateway.addThreads(threads);
  return gateway;
}

/** Each call has a connection of its own, so a conversation moves between the threads. */
async function post(gateway, run, body, signal) {
  const pool = new Pool(new URL(gateway.baseUrl).origin);
  const response = await pool.request({
    method: "POST",
    path: "/v1/chat/completions",
    headers: { [CONVERSATION_HEADER]: `${run}/turn-1` },
    body: typeof body === "string" ? body : JSON.stringify({ model: "simulator", ...body }),
    signal,
  });
  const text = await response.body.text();
  await pool.close();
  return { status: response.statusCode, text: text.replace(/"(id|created)":[^,]+,/g, "") };
}

async function converse(gateway, stream) {
  const replies = [];
  for (const run of RUNS) {
    const messages = [{ role: "system", content: "Be brief. ".repeat(600) }];
    for (let turn = 0; turn < 3; turn++) {
      messages.push({ role: "user", content: `${run} 问 ${turn} `.repeat(100) });
      replies.push(await post(gateway, run, { messages, stream }));
      messages.push({ role: "assistant", content: "Yes." });
    }
  }
  await expect.poll(() => gateway.ledger.totals(RUNS).cacheReports.calls).toBe(replies.length);
  const { servedMs, ...totals } = gateway.ledger.totals(RUNS);
  return { replies, totals };
}

test.each([false, true])(
  "three HTTP threads give the replies, counts and cache hits of none (streamed: %s)",
  async (stream) => {
    const [alone, spread] = [await start(0), await start(3)];
    const expected = await converse(alone, stream);
    const busyShares = spread.threads.measure();
    expect(expected.totals.usage.cacheRead).toBeGreaterThan(0);
    expect(await converse(spread, stream)).toEqual(expected);
    expect(busyShares()).toHaveLength(3);
  },
);

test("an HTTP thread refuses as the gateway does, and a client that leaves is not billed", async () => {
  const [alone, spread] = [await start(0), await start(1, "hosted")];
  for (const body of ["{", "", "x".repeat(MAX_REQUEST_BYTES + 1)]) {
    const refusal = await post(alone, "a", body);
    expect(refusal.status).toBeGreaterThanOrEqual(400);
    expect(await post(spread, "a", body)).toEqual(refusal);
  }
  const leaving = new AbortController();
  const served = Promise.withResolvers();
  spread.onServed = served.resolve;
  const messages = [{ role: "user", content: "Hello?" }];
  const left = post(spread, "b", { messages }, leaving.signal).catch(() => "left");
  await expect.poll(() => spread.ledger.runIds, { interval: 5 }).toContain("b");
  leaving.abort();
  expect(await left).toBe("left");
  expect((await served.promise).usage.input).toBeNull();
});
