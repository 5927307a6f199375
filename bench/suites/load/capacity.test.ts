import { assert, double, integer, property } from "fast-check";
import { expect, test } from "vitest";
import { capacityOf, nextLevel } from "./capacity.ts";
import { fixedLevels, planSearches } from "./plan.ts";
import { capacityTable, goalFindings } from "./view.ts";

function verdict(levels) {
  const rows = Object.entries(levels).map(([concurrency, metrics]) => ({
    loop: "a",
    params: { profile: "fast", stream: false, load: "closed", concurrency: Number(concurrency) },
    metrics: { unloadedP95Ms: 1_000, modelCalls: 20, peakRssMb: concurrency * 2, ...metrics },
  }));
  return capacityTable(rows).rows[0].slice(3).join(" | ");
}

const held = { slowdown: 1.1 };
const slow = { slowdown: 1.11 };

test.each([
  [{ 10: held, 20: held, 40: slow, 80: slow }, "20 | 40 | 40 | the service"],
  [{ 10: held, 20: slow, 40: held }, "10 | 20 | 20 | the service"],
  [{ 10: held, 20: held }, "at least 20 | 40 | n/a | nothing"],
  [{ 10: slow }, "no level held | n/a | 10 | the service"],
  [{ 10: held, 20: { ...held, failures: 1 } }, "10 | 20 | 20 | runs failed"],
  [{ 10: held, 20: { ...held, untimedFailures: 1 } }, "10 | 20 | 20 | runs failed"],
  [
    { 10: held, 20: { ...slow, gatewayCpuShare: 0.8 } },
    "at least 10 | 20 | 20 | perhaps the gateway",
  ],
  [
    { 10: held, 20: { ...slow, gatewayLateP95Ms: 6 } },
    "at least 10 | 20 | 20 | perhaps the gateway",
  ],
  [
    { 10: held, 20: { ...slow, generatorCpuShare: 0.8 } },
    "at least 10 | 20 | 20 | perhaps the generator",
  ],
  [
    { 10: held, 20: { ...slow, gatewayLateP95Ms: 6, loopBusyShare: 0.95, loopCpuShare: 1 } },
    "10 | 20 | 20 | the service",
  ],
  [
    { 10: held, 20: { ...slow, gatewayLateP95Ms: 6, loopBusyShare: 0.95, loopCpuShare: 0.6 } },
    "at least 10 | 20 | 20 | perhaps the gateway",
  ],
])("the levels %j give %s", (levels, expected) => {
  expect(verdict(levels)).toBe(expected);
});

test("three probes find a level near the limit of a process that fills, and try none twice", async () => {
  await assert(
    property(
      integer({ min: 20, max: 1_500 }),
      double({ min: 0.5, max: 1, noNaN: true }),
      (full, power) => {
        // A power under 1 is a process that works more cheaply the busier it is.
        const measure = (concurrency) => ({
          concurrency,
          metrics: {
            slowdown: Math.max(1, concurrency / full),
            loopBusyShare: Math.min(1, (concurrency / full) ** power),
          },
        });
        const levels = [measure(100)];
        for (let probe = 0; probe < 3; probe++) {
          const level = nextLevel(levels);
          if (level) levels.push(measure(level));
        }
        expect(new Set(levels.map(({ concurrency }) => concurrency)).size).toBe(levels.length);
        expect(capacityOf(levels).held.concurrency).toBeGreaterThan(full * 0.7);
      },
    ),
    { seed: 1 },
  );
});

test("the full plan tries a thousand plain debates on hosted", () => {
  const searches = planSearches({ source: { kind: "simulated" }, stream: false, quick: false });
  expect(searches.map((s) => `${s.profile} ${s.stream} ${fixedLevels(s, "handwritten")}`)).toEqual([
    "fast false 10",
    "fast true 10",
    "hosted false 100,1000",
    "hosted true 100",
  ]);
});

test.each([
  [{ ...held, peakRssMb: 499 }, "is met"],
  [{ ...held, peakRssMb: 500 }, "is missed"],
  [{ ...slow, peakRssMb: 400 }, "is missed"],
])("with %j at a thousand, the target %s", (metrics, verdict) => {
  const params = { profile: "hosted", stream: false, concurrency: 1_000 };
  expect(goalFindings([{ loop: "handwritten", params, metrics }])[0]).toContain(verdict);
  expect(goalFindings([{ loop: "langgraph", params, metrics }])).toEqual([]);
});
