import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../../../testing/cli.ts";
import { llamaSkipReason } from "../../../../testing/llama.ts";
import { where } from "../../../core/rows.ts";
import { checkAgainstLlama } from "./llama.ts";
import { hitRateOf, isCheck } from "./view.ts";
import { planConditions } from "./work.ts";

test("a run on the explicit cache keeps tokens and cost apart", async () => {
  const out = tempFolder();
  const flags = ["--suite", "cache", "--cache", "explicit", "--concurrency", "1", "--out", out];
  // llama.cpp is sought in this folder, and is not there.
  const run = await runCli(["run", ...flags], { env: { XDG_CACHE_HOME: out } });
  expect(run.code, run.stderr).toBe(0);
  const results = JSON.parse(readFileSync(join(out, "cache.json"), "utf8"));
  const metrics = (loop, params) =>
    where(results.rows, {
      workload: "conversation",
      mistake: "none",
      start: "cold",
      ...params,
    }).find((row) => row.loop === loop).metrics;

  for (const loop of ["handwritten", "langgraph"]) {
    const [on, off] = [true, false].map((breakpoints) => metrics(loop, { breakpoints }));
    expect(on.inputTokens).toBe(off.inputTokens);
    expect(off.cacheReadTokens).toBe(0);
    expect(on.bestHitRate - on.cacheHitRate).toBeLessThan(0.02);
    expect(on.costInInputTokens).toBeCloseTo(
      on.uncachedTokens +
        1.25 * on.cacheWriteTokens +
        0.1 * on.cacheReadTokens +
        5 * on.outputTokens,
      -1,
    );
    const warm = metrics(loop, { breakpoints: true, start: "warm" });
    expect(warm.cacheHitRate).toBeGreaterThan(on.cacheHitRate);
    for (const mistake of ["timestamp", "reordered-tools", "sliding-window"]) {
      expect(metrics(loop, { mistake }).cacheHitRate).toBeLessThan(on.cacheHitRate - 0.1);
    }
  }
  expect(metrics("langgraph-stock", {})).toMatchObject({ cacheReadTokens: 0, failures: 0 });
  expect(metrics("langgraph-default", {}).cacheReadTokens).toBe(0);
  for (const row of results.rows.filter((row) => !isCheck(row))) {
    expect(row.metrics.cacheHitRate).toBeLessThanOrEqual(row.metrics.bestHitRate);
  }
  expect(results.parity[0]).toMatchObject({ required: true, runs: 9, firstDifference: null });

  const report = readFileSync(join(out, "REPORT.md"), "utf8");
  expect(report).toContain("llama.cpp was skipped, since it is not installed");
}, 120_000);

test("the plan has every cache model, and gives breakpoints only to loops that place them", () => {
  const plan = planConditions({ quick: false });
  const caches = (concurrency) => [
    ...new Set(plan.filter((one) => one.concurrency === concurrency).map(({ cache }) => cache)),
  ];
  expect(caches(1)).toEqual(["openai", "openai-5.6", "explicit", "blocks", "none"]);
  expect(caches(100)).toEqual(["openai", "openai-5.6", "explicit", "blocks"]);
  const alone = planConditions({ quick: false, loops: ["langgraph-default"] });
  expect(alone.map(({ breakpoints }) => breakpoints)).not.toContain(true);
});

test.each([
  [
    ["run", "--suite", "cache", "--base-url", "http://127.0.0.1:1/v1", "--max-tokens", "9"],
    "only on the simulator",
  ],
  [["ask", "Why?", "--cache", "magic"], "openai, openai-5.6, explicit, blocks, llama.cpp, none"],
  [["ask", "Why?", "--cache", "none", "--live"], "--cache"],
])("%j is refused", async (args, message) => {
  const { code, stderr } = await runCli(args, { cwd: tempFolder() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test("the simulator has llama.cpp's hits and all its misses but one, and its hit rate within 5 points", async ({
  skip,
}) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const rows = await checkAgainstLlama();
  expect(rows[0].note).toBeUndefined();
  // Token by token, nearly every request reads a little, so a hit is one that reads half its prompt.
  const hitsOn = (server) => rows.filter((row) => hitRateOf([row], server) >= 0.5);
  const hits = hitsOn("llama");
  // llama.cpp loses the first debater's history when the second takes over its slot, and the simulator has no slots.
  const lost = hitsOn("simulator").filter((row) => !hits.includes(row));
  expect(hitsOn("simulator")).toEqual(expect.arrayContaining(hits));
  expect(lost.map(({ params }) => `${params.scene} ${params.call}`)).toEqual(["debate 6"]);
  expect(Math.min(hits.length, rows.length - hits.length)).toBeGreaterThanOrEqual(5);
  expect(Math.abs(hitRateOf(rows, "simulator") - hitRateOf(rows, "llama"))).toBeLessThan(0.05);
}, 120_000);
