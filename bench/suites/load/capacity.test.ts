import { assert, double, integer, property } from "fast-check";
import { expect, test } from "vitest";
import { normal, seededRandom } from "../../../shared/random.ts";
import { SIMULATED } from "../../runner/model-source.ts";
import { capacityOf, guessOnLevel, measuredBreakEven, nextLevel, widerLevels } from "./capacity.ts";
import { capacitiesIn } from "./check.ts";
import { fixedLevels, planSearches } from "./plan.ts";
import { breakEven, costRow } from "./prediction.ts";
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
  [{ 10: held, 20: held, 40: slow, 80: slow }, "20 | 40 | the service"],
  [{ 10: held, 20: slow, 40: held }, "10 | 20 | the service"],
  [{ 10: held, 20: noisy, 40: slow }, "10 | 40 | the service"],
  [{ 10: level([1]), 20: level([3]) }, "n/a | n/a | not found"],
  [{ 10: held, 20: held }, "20 | n/a | not found"],
  [{ 10: slow }, "n/a | 10 | the service"],
  [{ 10: held, 20: level(HELD, { failures: 1 }) }, "10 | 20 | runs failed"],
  [{ 10: held, 20: level(HELD, { untimedFailures: 1 }) }, "10 | 20 | runs failed"],
  [{ 10: held, 20: level(SLOW, { gatewayCpuShare: 0.8 }) }, "10 | 20 | perhaps the gateway"],
  [{ 10: held, 20: level(SLOW, { generatorCpuShare: 0.8 }) }, "10 | 20 | perhaps the generator"],
  [{ 10: held, 20: level(SLOW, { ...late, loopCpuShare: 1 }) }, "10 | 20 | the service"],
  [{ 10: held, 20: level(SLOW, { ...late, loopCpuShare: 0.6 }) }, "10 | 20 | perhaps the gateway"],
])("a level holds or misses by its whole interval, case %#", (byLevel, expected) => {
  expect(capacityTable(rows(byLevel)).rows[0].slice(5).join(" | ")).toBe(expected);
});

test("four probes bracket the limit, even from a prediction that is off by half", async () => {
  await assert(
    property(
      integer({ min: 20, max: 1_200 }),
      double({ min: 0.5, max: 2, noNaN: true }),
      (full, error) => {
        const tried = [];
        for (let probe = 0; probe < 4; probe++) {
          const concurrency = nextLevel(tried, full * error);
          if (concurrency) tried.push({ concurrency, ...level([Math.max(1, concurrency / full)]) });
        }
        const bracket = capacityOf(tried, guessOnLevel);
        expect(new Set(tried.map(({ concurrency }) => concurrency)).size).toBe(tried.length);
        expect(bracket.missed.concurrency / bracket.held.concurrency).toBeLessThan(1.8);
      },
    ),
    { seed: 1 },
  );
});

test.each([
  [{ 100: held, 160: slow }, []],
  [{ 100: noisy, 160: slow }, [71]],
  [{ 100: slow, 160: slow }, [71]],
  [{ 100: held, 160: noisy }, [220]],
  [{ 100: held, 160: level([1.02, 1.15, 1.08], { gatewayCpuShare: 0.9 }) }, []],
])("a bracket that later rounds left open is widened, case %#", (byLevel, wider) => {
  expect(widerLevels(levels(byLevel))).toEqual(wider);
});

/** The mean time of a call where `users` share one thread, by simulating their queue. */
function simulatedCallMs(users, cpuMs, modelMs) {
  const random = seededRandom("queue");
  const wait = () => modelMs * Math.exp(0.35 * normal(random) - 0.35 ** 2 / 2);
  const dueAt = Array.from({ length: users }, () => random() * modelMs);
  const calls = 40_000;
  let freeAt = 0;
  for (let call = 0; call < calls; call++) {
    const next = dueAt.indexOf(Math.min(...dueAt));
    freeAt = Math.max(freeAt, dueAt[next]) - cpuMs * Math.log(1 - random());
    dueAt[next] = freeAt + wait();
  }
  return (freeAt * users) / calls;
}

test.each([
  [3, 50],
  [5, 500],
])(
  "at the break-even of %d ms of CPU on a %d ms model, a queue is 10%% slower",
  (cpuMs, modelMs) => {
    const users = Math.round(breakEven(cpuMs, modelMs));
    expect(simulatedCallMs(users, cpuMs, modelMs) / (cpuMs + modelMs)).toBeCloseTo(1.1, 1);
    expect(simulatedCallMs(users * 2, cpuMs, modelMs) / (cpuMs + modelMs)).toBeGreaterThan(1.4);
  },
);

test("the users' pauses raise the break-even point in proportion", () => {
  expect(breakEven(2, 2_000, 2_200) / breakEven(2, 2_000)).toBeCloseTo(2, 1);
});

test("the measured point lies between the levels, and is absent where the gateway was strained", () => {
  const { value } = measuredBreakEven(
    levels({ 100: level([1.025, 1.025]), 160: level([1.4, 1.4]) }),
  );
  expect(value).toBeCloseTo(Math.sqrt(100 * 160));
  const strained = level(SLOW, { gatewayCpuShare: 0.9 });
  expect(measuredBreakEven(levels({ 100: held, 160: strained }))).toBeNull();
  expect(measuredBreakEven(levels({ 100: held, 160: level([1.3, 1.05, 1.3]) }))).toBeNull();
});

test.each([
  [4, 0.8, 1.2],
  [2, 1.2, Infinity],
  [8, 0, 0.8],
])(
  "the prediction from %d ms of CPU is %d to %d times the measurement",
  (cpuMsPerCall, min, max) => {
    const params = { profile: "instant", stream: false, load: "saturated" };
    const full = { loop: "a", params, metrics: { cpuMsPerCall } };
    const [{ error }] = capacitiesIn([full, ...rows({ 100: held, 160: slow })]);
    expect(error.interval[0]).toBeGreaterThan(min);
    expect(error.interval[1]).toBeLessThan(max);
  },
);

test("a cost is taken from the fullest process, and for a stream from the slowest model", () => {
  const row = (profile, stream, loopBusyShare, failures = 0) => ({
    params: { profile, stream },
    metrics: { cpuMsPerCall: 1, loopBusyShare, failures },
  });
  const plain = [row("chat", false, 0.2), row("fast", false, 0.9), row("fast", false, 1, 3)];
  const streamed = [row("chat", true, 0.2), row("fast", true, 0.9)];
  expect([costRow(plain), costRow(streamed)]).toEqual([plain[1], streamed[0]]);
});

test("the full plan searches on two models, and gives all loops one level on chat", () => {
  const searches = planSearches({ source: SIMULATED, stream: false, quick: false });
  expect(
    searches.map((s) => [s.profile, s.stream, s.probes > 0, ...fixedLevels(s, "handwritten")]),
  ).toEqual([
    ["fast", false, true, 10],
    ["hosted", false, true, 1_000],
    ["chat", true, false, 100],
    ["chat", false, false, 2_500],
  ]);
});
