import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { driveClosed, driveOpen } from "./generators.ts";

const ANSWER = JSON.stringify({ stop: "answer", turns: [], verdict: {} });
const listener = { windowOpened() {}, windowClosed() {} };

async function trafficTo(respond) {
  const server = createServer(async (request, response) => {
    const order = await json(request).catch(() => undefined);
    if (order) respond(order.id, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, idPrefix: "t", motions: ["m"], stream: false, rampMs: 0, timeoutMs: 20_000 };
}

test("a closed load staggers its starts, and times only debates under the whole load", async () => {
  const arrivals = [];
  const held = [];
  const traffic = await trafficTo((id, response) => {
    arrivals.push({ id, at: performance.now() });
    held.push(response);
    if (held.length === 4) held.shift().end(ANSWER); // It moves only while all four are in flight.
  });
  const startedAt = performance.now();
  const result = await driveClosed({ ...traffic, concurrency: 4, runs: 6, rampMs: 400 }, listener);
  const firstTimed = arrivals.find(({ id }) => id === "t-1");
  expect(arrivals.filter(({ id }) => id.includes("ramp"))).toHaveLength(3);
  expect(firstTimed.at - startedAt).toBeGreaterThan(290);
  expect(result.samples.map(({ id }) => id)).toEqual(["t-1", "t-2", "t-3", "t-4", "t-5", "t-6"]);
  expect(result.meanInFlight).toBeGreaterThan(3);
  expect(result.meanInFlight).toBeLessThanOrEqual(4.001);
  expect(result.untimedFailures).toEqual([]);
});

test.each([
  ["closed", driveClosed, { concurrency: 1 }],
  ["open", driveOpen, { arrivalsPerSec: 20 }],
])("the %s load counts each kind of failure against its own debate", async (_, drive, size) => {
  const faults = {
    "t-1": (response) => response.writeHead(503).end('{"error":{"message":"Full."}}'),
    "t-2": (response) => response.end('event: error\ndata: {"error":{"message":"Broke."}}\n\n'),
    "t-3": (response) => response.end('event: delta\ndata: {"text":"Half"}\n\n'),
    "t-4": (response) => response.destroy(),
    "t-5": () => {},
    "t-6": (response) =>
      response.end(`event: judging\ndata: {}\n\nevent: result\ndata: ${ANSWER}\n\n`),
  };
  const traffic = await trafficTo((id, response) =>
    faults[id] ? faults[id](response) : response.end(ANSWER),
  );
  const { samples } = await drive({ ...traffic, ...size, runs: 7, timeoutMs: 1_500 }, listener);
  expect(samples.map(({ outcome }) => `${outcome.stop} ${outcome.error}`)).toEqual(
    [/503: Full/, /200: Broke/, /no verdict/, /broke/, /^timeout/, /^answer/, /^answer/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
});

test.each([
  ["is closed", (response) => response.destroy(), /broke/],
  ["is reset", (response) => response.socket.resetAndDestroy(), /broke .*ECONNRESET/],
  ["falls silent", () => {}, /no whole response/],
])("a stream that %s halfway does not spoil the next debate or its time", async (_, cut, cause) => {
  const traffic = await trafficTo((id, response) => {
    if (id !== "t-1") return void setTimeout(() => response.end(ANSWER), 20);
    response.write('event: delta\ndata: {"text":"Half"}\n\n');
    setTimeout(() => cut(response), 500);
  });
  const load = { ...traffic, concurrency: 1, runs: 2, timeoutMs: 1_000 };
  const [first, second] = (await driveClosed(load, listener)).samples;
  expect([first.outcome.error, second.outcome.stop]).toEqual([
    expect.stringMatching(cause),
    "answer",
  ]);
  expect(second.ms).toBeGreaterThan(15);
  expect(second.ms).toBeLessThan(500);
});

// About 40 debates fall due in the first half of the stall. A generator that waits for the service,
// or that times from the moment of sending, would show one or two slow ones.
const STALL_MS = 800;
const OPEN = { arrivalsPerSec: 100, runs: 100 };
const slowOnes = ({ samples }) => samples.filter(({ ms }) => ms > STALL_MS / 2).length;

test("a stall of the service shows in every debate that fell due during it", async () => {
  let resumesAt = 0;
  const traffic = await trafficTo((id, response) => {
    if (id === "t-10") resumesAt = performance.now() + STALL_MS;
    setTimeout(() => response.end(ANSWER), Math.max(0, resumesAt - performance.now()));
  });
  expect(slowOnes(await driveOpen({ ...traffic, ...OPEN }, listener))).toBeGreaterThan(20);
});

test("so does a stall of the generator, which owns up to it", async () => {
  const traffic = await trafficTo((id, response) => {
    response.end(ANSWER);
    // The server shares the generator's thread.
    if (id === "t-10") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, STALL_MS);
  });
  const result = await driveOpen({ ...traffic, ...OPEN }, listener);
  expect(slowOnes(result)).toBeGreaterThan(20);
  expect(result.generatorLateP95Ms).toBeGreaterThan(STALL_MS / 2);
});
