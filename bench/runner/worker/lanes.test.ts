import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { driveLoad, FirstTokenClock } from "./lanes.ts";

const PLAN = {
  idPrefix: "t",
  firstNumber: 0,
  concurrency: 4,
  runs: 12,
  staggerMs: 0,
  stream: false,
};
const QUIET = { windowOpened() {}, windowClosed() {} };

test("every timed run starts and ends under the whole load, the slowest too", async () => {
  let inFlight = 0;
  const loads = [];
  const { samples, meanInFlight } = await driveLoad(
    async ({ id, signal }) => {
      const atStart = ++inFlight;
      // A filler lasts until it is cut off, since its lane is empty for one tick between two.
      const isFiller = Number(id.slice(2)) > PLAN.runs;
      await (isFiller ? once(signal, "abort") : sleep(id === "t-12" ? 60 : 10));
      if (/^t-(\d|1[0-2])$/.test(id)) loads.push(atStart, inFlight);
      inFlight--;
      return { stop: "answer" };
    },
    PLAN,
    QUIET,
  );
  expect(samples.map(({ id }) => id)).toEqual(Array.from({ length: 12 }, (_, i) => `t-${i + 1}`));
  expect(new Set(loads)).toEqual(new Set([4]));
  expect(meanInFlight).toBeLessThanOrEqual(4.001);
  expect(meanInFlight).toBeGreaterThan(3);
});

test("a lane takes one filler after another until the last timed run ends", async () => {
  const thirdFiller = Promise.withResolvers();
  const { samples } = await driveLoad(
    async ({ id }) => {
      if (id === "t-4") thirdFiller.resolve("answer");
      return { stop: id === "t-1" ? await thirdFiller.promise : "answer" };
    },
    { ...PLAN, concurrency: 2, runs: 1 },
    QUIET,
  );
  expect(samples).toMatchObject([{ id: "t-1", outcome: { stop: "answer" } }]);
});

test("a failure in the ramp-up is reported, and a filler that is cut off is not", async () => {
  const { untimedFailures } = await driveLoad(
    async ({ id, signal }) => {
      await sleep(5);
      return { stop: id === "t-ramp2" ? "error" : signal.aborted ? "aborted" : "answer" };
    },
    PLAN,
    QUIET,
  );
  expect(untimedFailures).toEqual([{ stop: "error" }]);
});

test.each([
  [
    "reasoning, then text",
    [
      [200, "reasoning"],
      [700, "text"],
    ],
    [200],
    [700],
  ],
  ["only a tool call", [[200, "tool_call"]], [200], []],
  ["no token", [], [], []],
])("first token and first text, for %s", (_name, deltas, firstTokenMs, firstTextMs) => {
  let now = 0;
  const clock = new FirstTokenClock(() => now);
  for (const [at, kind] of deltas) {
    now = at;
    clock.onEvent({ type: "delta", kind, text: "x" });
  }
  clock.onEvent({ type: "end", stop: "error" });
  expect(clock).toMatchObject({ firstTokenMs, firstTextMs });
});
