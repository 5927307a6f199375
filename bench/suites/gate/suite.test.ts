import { expect, test } from "vitest";
import { gateSuite, runScenarios, scenarios } from "./index.ts";
import { busyFor } from "./plants.ts";

test("the suite runs the gate against a commit, and stores what the gate measured", async () => {
  const slower = scenarios({ quick: true }).find(({ planted }) => planted === "10% more work");
  // A busy wait of many times a call's cost, so that no machine's speed decides this.
  const planted = { ...slower, plant: () => busyFor("handwritten", 5) };
  const { rows } = await runScenarios([planted], ["--rounds", "2"]);
  const [{ metrics }] = rows;
  expect(metrics.earlierCpuMsPerCall).toBeGreaterThan(0);
  expect(metrics.cpuRatio).toBeGreaterThan(2);
  expect(metrics.passed).toBe(0);
  expect(metrics.failed + metrics.inconclusive).toBe(1);
  expect(gateSuite.section({ rows }).findings[1]).toContain(`in ${metrics.failed} of 1 runs`);
}, 300_000);
