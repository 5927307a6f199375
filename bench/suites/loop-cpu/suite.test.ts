import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../../testing/cli.ts";
import { section } from "./view.ts";

test("the floor makes the hand-written loop's calls on each workload, and a slower loop is the fastest other one", async () => {
  const cwd = tempFolder();
  const flags = ["--quick", "--rounds", "1", "--stream", "--loops", "handwritten-fetch"];
  const recording = ["--recording", join(ROOT, "examples/bookshop.jsonl")];
  const ran = await runCli(["run", "--suite", "loop-cpu", ...flags, ...recording], { cwd });
  expect(ran.code, ran.stderr).toBe(0);
  const results = JSON.parse(readFileSync(join(cwd, "scratch/loop-cpu.json"), "utf8"));
  const groups = Map.groupBy(results.rows, ({ params }) => params.workload);
  expect([...groups.keys()]).toEqual(["debate", "coding", "bookshop.jsonl"]);
  for (const rows of groups.values()) {
    expect(rows.map(({ loop }) => loop)).toEqual(["floor", "handwritten", "handwritten-fetch"]);
    const counts = rows.map(({ metrics }) => `${metrics.modelCalls} ${metrics.inputTokens}`);
    expect(new Set(counts).size).toBe(1);
  }
  expect(groups.get("debate")[0].metrics.modelCalls).toBe(20);
  expect(section(results).findings.join(" ")).toContain("too few rounds");
});

test("each target's verdict follows the figures", () => {
  const row = (loop, ms) => ({
    loop,
    params: { workload: "debate", stream: true },
    metrics: { cpuMsPerCall: ms },
    rounds: [1, 1, 1, 1, 1].map(() => ({ metrics: { cpuMsPerCall: ms }, samplesMs: [] })),
  });
  const findings = (ms) =>
    section({ rows: [row("floor", 1), row("handwritten", ms), row("ai-sdk", 40), row("pi", 15)] })
      .findings;
  for (const finding of findings(1.2)) expect(finding).toContain("That is met on");
  for (const finding of findings(2)) expect(finding).toContain("That is missed on");
  expect(findings(2)).toHaveLength(2);
});
