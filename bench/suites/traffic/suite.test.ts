import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";

test("a quick run measures each step at two sizes, and finds every place", async () => {
  const out = tempFolder();
  const { code, stderr } = await runCli(["run", "--suite", "traffic", "--quick", "--out", out]);
  expect(code, stderr).toBe(0);
  const { rows } = JSON.parse(readFileSync(join(out, "traffic.json"), "utf8"));
  const { step, request } = Object.groupBy(rows, ({ params }) => Object.keys(params)[0]);
  expect(step.filter(({ params }) => params.step === "load")).toHaveLength(2);
  for (const { metrics } of step) expect(metrics.msPerMb * metrics.peakRssMb).toBeGreaterThan(0);
  expect(new Set(request.map(({ metrics }) => metrics.foundShare))).toEqual(new Set([1]));
});
