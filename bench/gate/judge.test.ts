import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { InputError } from "../../shared/input-error.ts";
import { tempFolder } from "../../testing/cli.ts";
import { debateSuite } from "../study/suites/debate/index.ts";
import { readBudgets } from "./budgets.ts";
import { judgeBudget, judgeHealth, judgeSuite, overall } from "./judge.ts";
import { planRuns } from "./measure.ts";
import { junitXml, markdownSummary } from "./outputs.ts";

const BUDGET = { suite: "debate", loop: "handwritten", params: {}, metric: "p95Ms" };

function row(loop, p95s, concurrency = 1) {
  return {
    loop,
    params: { concurrency },
    metrics: { p95Ms: p95s[0], modelCalls: 20, cacheWriteTokens: null, failures: 0 },
    rounds: p95s.map((p95Ms) => ({ metrics: { p95Ms, modelCalls: 20 }, samplesMs: [] })),
  };
}

const ROWS = [row("handwritten", [100, 104, 96, 100]), row("langgraph", [200, 210, 190, 200])];

test.each([
  [{ max: 110 }, "pass"],
  [{ max: 101 }, "inconclusive"],
  [{ max: 99 }, "inconclusive"],
  [{ max: 90 }, "fail"],
  [{ min: 90 }, "pass"],
  [{ min: 110 }, "fail"],
  [{ relativeTo: "langgraph", max: 0.6 }, "pass"],
  [{ relativeTo: "langgraph", max: 0.5 }, "inconclusive"],
  [{ relativeTo: "langgraph", max: 0.4 }, "fail"],
  [{ metric: "modelCalls", max: 20 }, "pass"],
  [{ metric: "modelCalls", max: 19.99 }, "fail"],
  [{ metric: "modelCalls", relativeTo: "langgraph", max: 1 }, "pass"],
  [{ metric: "cacheWriteTokens", max: 1e9 }, "fail"],
])("%j is a %s", (budget, verdict) => {
  expect(judgeBudget({ ...BUDGET, ...budget }, ROWS)).toMatchObject([{ verdict }]);
});

test("a budget holds for each row that it selects, and the worst verdict stands", () => {
  const rows = [...ROWS, row("handwritten", [900, 910], 100)];
  expect(overall(judgeBudget({ ...BUDGET, max: 200 }, rows))).toBe("fail");
  expect(overall(judgeBudget({ ...BUDGET, params: { concurrency: 1 }, max: 200 }, rows))).toBe(
    "pass",
  );
});

test("a failed debate fails the gate, however fast the others were", () => {
  const failed = { ...ROWS[0], metrics: { failures: 1 } };
  expect(judgeHealth("debate", { rows: ROWS })).toEqual([]);
  expect(judgeHealth("debate", { rows: [failed] })).toMatchObject([{ verdict: "fail" }]);
  for (const metrics of [{ failedCalls: 1 }, { callsWithoutUsage: 1 }]) {
    expect(judgeHealth("gateway", { rows: [{ metrics }] })).toMatchObject([{ verdict: "fail" }]);
  }
});

test.each([
  [{ params: { concurency: 1 } }, /matches no row/],
  [{ params: { concurrency: "1" } }, /matches no row/],
  [{ loop: "nope" }, /matches no row/],
  [{ relativeTo: "nope" }, /matches no row/],
  [{ metric: "p95" }, /unknown metric/],
  [{ metric: "constructor" }, /unknown metric/],
])("%j is bad input, with stored results and before a run", (change, message) => {
  const budget = { ...BUDGET, max: 1, ...change };
  for (const attempt of [
    () => judgeBudget(budget, ROWS),
    () => planRuns([budget], [debateSuite], { rounds: 4 }),
  ]) {
    expect(attempt).toThrow(InputError);
    expect(attempt).toThrow(message);
  }
});

test.each([
  ["{", /not JSON/],
  [{ format: 2, budgets: [] }, /Upgrade/],
  [{ format: 1, budgets: [] }, /always pass/],
  [{ format: 1, budgets: [BUDGET] }, /"max" or "min"/],
  [{ format: 1, budgets: [{ ...BUDGET, max: "1" }] }, /budgets.0.max/],
  [{ format: 1, budgets: [{ ...BUDGET, max: 1, relativeto: "langgraph" }] }, /relativeto/],
])("the budgets file %j is refused", (content, message) => {
  const path = join(tempFolder(), "budgets.json");
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  expect(() => readBudgets(path)).toThrow(message);
});

test("budgets of format 1 open whole", () => {
  const path = join(import.meta.dirname, "fixtures/budgets-format-1.json");
  expect(readBudgets(path)).toEqual(JSON.parse(readFileSync(path, "utf8")).budgets);
});

test("text stays text in XML and Markdown, and inconclusive is not red", () => {
  const loop = '<a href="x">|&\u0001';
  const checks = [90, 100, 110].flatMap((max) =>
    judgeBudget({ ...BUDGET, loop, max }, [{ ...ROWS[0], loop }]),
  );
  const xml = junitXml(checks);
  expect(xml).toContain('tests="3" failures="1" errors="0" skipped="1"');
  expect(xml).toContain("&#60;a href=&#34;x&#34;&#62;|&#38;\ufffd");
  expect(markdownSummary({ checks })).toContain('&lt;a href="x"&gt;\\|&amp;');
});

test("a budget on a loop that is not supported, or that broke, fails", () => {
  const budget = { suite: "debate", loop: "./a.ts", params: {}, metric: "modelCalls", max: 9 };
  const rows = [{ loop: "handwritten", params: {}, metrics: { modelCalls: 1 } }];
  const verdicts = (more, change) =>
    judgeSuite("debate", { rows, parity: [], ...more }, [{ ...budget, ...change }]).map(
      (check) => check.verdict,
    );
  const unsupported = [{ loop: "./a.ts", params: {}, lacks: ["plain"] }];
  expect(verdicts({ unsupported })).toEqual(["fail"]);
  expect(verdicts({ unsupported }, { loop: "handwritten", relativeTo: "./a.ts" })).toEqual([
    "fail",
  ]);
  expect(verdicts({ unsupported }, { loop: "handwritten" })).toEqual(["pass"]);
  expect(verdicts({ problem: "./a.ts hangs." })).toEqual(["fail", "fail"]);
});
