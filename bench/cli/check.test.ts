import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../testing/cli.ts";
import { plantedCopy, runGate } from "../../testing/planted/copies.ts";
import { BROKEN_PREFIX, EXTRA_PROMPT_LINE } from "../../testing/planted/plants.ts";

test("stored results give exit codes 0, 1, 2 and 3, with files for a CI page", async () => {
  const cwd = tempFolder();
  const results = join(ROOT, "bench/core/fixtures/format-1");
  const check = (change) => {
    const budget = {
      suite: "debate",
      loop: "handwritten",
      params: { concurrency: 10 },
      metric: "p95Ms",
      ...change,
    };
    writeFileSync(
      join(cwd, "b.json"),
      `\ufeff${JSON.stringify({ format: 1, budgets: [budget] })}\r\n`,
    );
    return runCli(["check", "--budgets", "b.json", "--results", results], { cwd });
  };
  expect((await check({ max: 5000 })).code).toBe(0);
  expect((await check({ max: 1100 })).code).toBe(3);
  expect((await check({ max: 5000, loop: "nope" })).code).toBe(2);
  expect(await check({ max: 100 })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^fail .* to .*at most 100$/m),
  });
  expect(readFileSync(join(cwd, "scratch/check/junit.xml"), "utf8")).toContain("<failure ");
  expect(readFileSync(join(cwd, "scratch/check/summary.md"), "utf8")).toContain("| fail |");
});

test.each([
  ["an extra prompt line", EXTRA_PROMPT_LINE, "inputTokens"],
  ["a broken cache prefix", BROKEN_PREFIX, "cacheReadTokens"],
])("the shipped count budgets catch %s", async (_name, plant, metric) => {
  const root = plantedCopy(plant);
  const path = join(root, "bench/budgets.json");
  const budgets = JSON.parse(readFileSync(path, "utf8")).budgets.filter(
    (b) => b.loop === "handwritten" && !b.params.profile,
  );
  writeFileSync(path, JSON.stringify({ format: 1, budgets }));
  const { verdict, checks } = await runGate(root, []);
  expect(checks).toContainEqual(expect.objectContaining({ verdict: "fail", metric }));
  expect(checks).toContainEqual(expect.objectContaining({ verdict: "pass", metric: "modelCalls" }));
  expect(verdict).toBe("fail");
});

test("--against refuses a name that is no commit", async () => {
  const root = plantedCopy(() => {});
  expect(await runCli(["check", "--against", "nope"], { root })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no commit"),
  });
}, 120_000);
