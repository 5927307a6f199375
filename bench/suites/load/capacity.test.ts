import { assert, double, integer, property } from "fast-check";
import { expect, test } from "vitest";
import { normal, seededRandom } from "../../../shared/random.ts";
import { debateSize } from "../../runner/load/plan.ts";
import { SIMULATED } from "../../runner/model-source.ts";
import { withSpread } from "./found.ts";
import { planSearches } from "./plan.ts";
import { crossingOf, nextLevel, tellingOf } from "./search.ts";
import { capacityTable } from "./view.ts";

function level(slowdowns, more = {}) {
  const rounds = slowdowns.map((slowdown) => ({ metrics: { slowdown }, samplesMs: [] }));
  const usual = { unloadedP95Ms: 1_000, modelCalls: 20, modelMsPerCall: 500 };
  return { rounds, metrics: { slowdown: slowdowns[0], ...usual, ...more } };
}

function levels(byLevel) {
  return Object.entries(byLevel).map(([at, figures]) => ({ concurrency: Number(at), ...figures }));
}

function rows(byLevel) {
  return levels(byLevel).map(({ concurrency, ...figures }) => ({
    loop: "a",
    params: { profile: "hosted", stream: false, load: "closed", concurrency },
    ...figures,
  }));
}

const [HELD, SLOW] = [
  [1.03, 1.04, 1.03],
  [1.3, 1.31, 1.3],
];
const [held, slow, noisy] = [level(HELD), level(SLOW), level([1.02, 1.15, 1.08])];
const late = { gatewayLateP95Ms: 6, loopBusyShare: 0.95 };

test.each([
  [{ 10: held, 20: held, 40: slow, 80: slow }, "20 to 40 | the service"],
  [{ 10: held, 20: slow, 40: held }, "10 to 20 | the service"],
  [{ 10: held, 20: noisy, 40: slow }, "10 to 40 | the service"],
  [{ 10: level([1]), 20: level([3]) }, "unknown | not found"],
  [{ 10: held, 20: held }, "at least 20 | not found"],
  [{ 10: slow }, "under 10 | the service"],
  [{ 10: held, 20: level(HELD, { failures: 1 }) }, "10 to 20 | runs failed"],
  [{ 10: held, 20: level(HELD, { untimedFailures: 1 }) }, "10 to 20 | runs failed"],
  [{ 10: held, 20: level(SLOW, { gatewayCpuShare: 0.8 }) }, "at least 10 | perhaps the gateway"],
  [
    { 10: held, 20: level(SLOW, { generatorCpuShare: 0.8 }) },
    "at least 10 | perhaps the generator",
  ],
  [{ 10: held, 20: level(SLOW, { ...late, loopCpuShare: 1 }) }, "10 to 20 | the service"],
  [
    { 10: held, 20: level(SLOW, { ...late, loopCpuShare: 0.6 }) },
    "at least 10 | perhaps the gateway",
  ],
])("chosen levels give bounds, by their whole intervals, case %#", (byLevel, expected) => {
  expect(capacityTable(rows(byLevel)).rows[0].slice(3).join(" | ")).toBe(expected);
});

test.each([
  [{}, "under 4,200"],
  [{ gatewayCpuShare: 0.8 }, "unknown"],
])(
  "a level that a search missed is a limit only if the instrument was sound, %j",
  (state, text) => {
    const params = { profile: "chat", stream: false, load: "capacity" };
    const row = { loop: "a", params, metrics: { capacityHigh: 4_200, ...state } };
    expect(capacityTable([row]).rows[0][3]).toBe(text);
  },
);

function searched(slowdownAt, start, tries = 8) {
  const tried = [];
  for (let at = nextLevel(tried, start); at && tried.length < tries; at = nextLevel(tried, start))
    tried.push({ concurrency: at, metrics: slowdownAt(at) });
  return tried;
}

test("a search finds the limit within a tenth, from a start that is off by up to four times", async () => {
  const errors = double({ min: 0.25, max: 4, noNaN: true });
  await assert(
    property(integer({ min: 20, max: 5_000 }), errors, (full, error) => {
      // The slowdown of a process that fills at this level, with a soft bend.
      const slowdownAt = (at) => ({ slowdown: (1 + (at / full) ** 10) ** 0.1 });
      const tried = searched(slowdownAt, full * error);
      expect(tried.length).toBeLessThan(7);
      expect(Math.abs(crossingOf(tried) / (full * 1.0477) - 1)).toBeLessThan(0.1);
    }),
    { seed: 1 },
  );
});

/** The mean time of a call where `users` share one thread, by simulating their queue. */
function simulatedCallMs(users, cpuMs, modelMs) {
  const random = seededRandom("queue");
  const wait = () => modelMs * Math.exp(0.35 * normal(random) - 0.35 ** 2 / 2);
  const dueAt = Array.from({ length: users }, () => random() * modelMs);
  const calls = 20_000;
  let freeAt = 0;
  for (let call = 0; call < calls; call++) {
    const next = dueAt.indexOf(Math.min(...dueAt));
    freeAt = Math.max(freeAt, dueAt[next]) - cpuMs * Math.log(1 - random());
    dueAt[next] = freeAt + wait();
  }
  return (freeAt * users) / calls;
}

test.each([
  [10, 200],
  [5, 500],
])(
  "at the level found for %d ms of CPU on a %d ms model, a queue is 10%% slower",
  (cpuMs, modelMs) => {
    const slowdown = (users) => simulatedCallMs(users, cpuMs, modelMs) / (cpuMs + modelMs);
    const found = crossingOf(searched((users) => ({ slowdown: slowdown(users) }), 10));
    expect(slowdown(Math.round(found * 0.88))).toBeLessThan(1.1);
    expect(slowdown(Math.round(found * 1.12))).toBeGreaterThan(1.1);
  },
);

test("a level at which runs fail gives bounds, and no capacity", () => {
  const tried = searched((at) => ({ slowdown: 1, failures: Number(at > 50) }), 100);
  expect(crossingOf(tried)).toBeUndefined();
  expect(tellingOf(tried).metrics.failures).toBe(1);
});

test("the instrument is judged in the trial that missed", () => {
  const tried = levels({ 1000: level([1.05]), 1200: level([1.4], { gatewayCpuShare: 0.98 }) });
  expect(tellingOf(tried).concurrency).toBe(1200);
});

test("a search that never sees a slowdown ends at the largest load, with no capacity", () => {
  const tried = searched(() => ({ slowdown: 1 }), 1_000);
  expect([tried.at(-1).concurrency, crossingOf(tried)]).toEqual([10_000, undefined]);
});

test("one trial has the interval of one round, and the rounds that of their mean", () => {
  const rounds = [90, 100, 111, 100];
  const width = ({ interval: [low, high] }) => Math.log(high / low);
  expect(withSpread([900], rounds).value).toBeCloseTo(900);
  expect(width(withSpread([900], rounds))).toBeCloseTo(2 * width(withSpread(rounds, rounds)));
  expect(withSpread([900], [100]).interval).toBeNull();
});

test.each([
  [{}, ["chat streamed 9,3,1 4", "chat streamed saved 9,3,1 2"]],
  [{ plain: true }, ["chat streamed 9,3,1 4", "chat streamed saved 9,3,1 2", "chat 9,3,1 2"]],
  [{ loops: ["pi"] }, ["chat 9,3,1 1"]],
  [{ profile: "hosted", stream: true }, ["hosted streamed 3,1 3"]],
  [{ concurrency: [5] }, ["fast 1 3", "hosted 1 3"]],
])("%j plans %j", (flags, expected) => {
  const options = { source: SIMULATED, stream: false, quick: false, ...flags };
  const plans = planSearches(options, debateSize({}), true).map((one) =>
    [one.profile, one.stream && "streamed", one.saves && "saved", one.speeds, one.loops.length]
      .filter(Boolean)
      .join(" "),
  );
  expect(plans).toEqual(expected);
});
