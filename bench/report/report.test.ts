import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../testing/cli.ts";
import { Store } from "../results/store.ts";
import { SUITE_NAMES } from "../suites/index.ts";
import { markdownCode, markdownText } from "./markdown.ts";
import { renderReport } from "./report.ts";

const FIXTURES = join(ROOT, "bench/results/fixtures/format-1");
const fixture = () => new Store(FIXTURES).read(["debate"])[0];

/** The fixture, with these p95s in the rounds of every row of each loop. */
function withP95s(byLoop) {
  const results = fixture();
  for (const row of results.rows) {
    row.rounds = byLoop[row.loop].map((p95Ms) => ({ metrics: { p95Ms }, samplesMs: [] }));
  }
  return renderReport([results]);
}

test("REPORT.md is what the published results give", () => {
  const results = new Store(join(ROOT, "results")).read(SUITE_NAMES);
  expect(renderReport(results)).toBe(readFileSync(join(ROOT, "REPORT.md"), "utf8"));
});

test("results of format 1 open whole", () => {
  expect(fixture()).toEqual(JSON.parse(readFileSync(join(FIXTURES, "debate.json"), "utf8")));
});

test("the conclusion follows the figures", () => {
  const [quick, slow] = [
    [100, 101, 99],
    [200, 205, 197],
  ];
  expect(withP95s({ handwritten: quick, langgraph: slow })).toContain("`handwritten` is faster");
  const reversed = withP95s({ handwritten: slow, langgraph: quick });
  expect(reversed).toContain("`langgraph` is faster");
  expect(reversed).not.toContain("`handwritten` is faster");
  expect(withP95s({ handwritten: quick, langgraph: [90, 115, 100] })).toContain(
    "no difference found",
  );
  expect(withP95s({ handwritten: [100], langgraph: [900] })).toContain("too few rounds");
});

test("a busy gateway and a small sample are marked, and only they", () => {
  const report = (metrics) => {
    const results = fixture();
    for (const row of results.rows)
      Object.assign(row.metrics, { runs: 100, gatewayCpuShare: 0.1, gatewayLateP95Ms: 1 }, metrics);
    return renderReport([results]);
  };
  expect(report({})).not.toMatch(/[†‡]/);
  expect(report({ runs: 19 })).toMatch(/\d†/);
  expect(report({ gatewayCpuShare: 0.8 })).toMatch(/\d‡/);
  expect(report({ gatewayLateP95Ms: 30 })).toMatch(/\d‡/);
});

test("text stays text in Markdown", () => {
  expect(markdownText("a|b\n# <img> [x](https://y) *z* _u_ max_steps")).toBe(
    "a\\|b # &lt;img&gt; \\[x\\](https\\://y) \\*z\\* \\_u\\_ max_steps",
  );
  expect(markdownCode("a `b`\n<c>")).toBe("`` a `b` <c> ``");
});
