import { expect, test } from "vitest";
import { gateSuite, runScenarios, scenarios } from "./index.ts";
import { busyFor } from "./plants.ts";

test("the suite runs the gate against a commit, and stores what the gate measured", async () => {
  const [unchanged, slower] = scenarios({ quick: true });
  // The plant is many times a call's cost, so no machine's speed decides this.
  const planted = { ...slower, plant: (ms) => busyFor("handwritten", 10 * ms) };
  const { rows } = await runScenarios([unchanged, planted], ["--rounds", "2"]);
  const [before, after] = rows.map(({ metrics }) => metrics);
  expect(before.passed + before.failed + before.inconclusive).toBe(1);
  expect(before.earlierCpuMsPerCall).toBeGreaterThan(0);
  expect(after.cpuRatio).toBeGreaterThan(2);
  expect(after.passed).toBe(0);
  expect(gateSuite.section({ rows }).findings[1]).toContain(`in ${after.failed} of 1 runs`);
}, 180_000);
