import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../../testing/cli.ts";
import { HISTORY_LENGTHS } from "./growth.ts";

test("every server answers the same calls of each workload, plain and streamed, in two passes", async () => {
  const cwd = tempFolder();
  const flags = ["--quick", "--rounds", "1", "--recording", join(ROOT, "examples/bookshop.jsonl")];
  const { code, stderr } = await runCli(["run", "--suite", "gateway-cpu", ...flags], { cwd });
  expect(code, stderr).toBe(0);
  const { rows } = JSON.parse(readFileSync(join(cwd, "scratch/gateway-cpu.json"), "utf8"));
  const groups = [...Map.groupBy(rows, ({ params }) => JSON.stringify(params)).values()];
  expect(groups).toHaveLength(3 * 2 * 2 + HISTORY_LENGTHS.length);
  for (const group of groups) {
    expect(group.map(({ loop }) => loop)).toEqual(["bare", "aimock", "gateway", "standalone"]);
    expect(new Set(group.map(({ metrics }) => metrics.calls)).size).toBe(1);
    expect(group.every(({ metrics }) => metrics.cpuMsPerCall > 0)).toBe(true);
  }
  expect(readFileSync(join(cwd, "scratch/REPORT.md"), "utf8")).toContain("is too few rounds");
});
