import { expect, test } from "vitest";
import { gainFindings, quotedFinding, triageSection, triageSummary } from "./view.ts";

const NAMES = ["fixed-script", "branching-script", "handwritten", "langgraph"];
const rows = (solved, more = {}) =>
  solved.map((count, i) => ({
    loop: NAMES[i],
    params: {},
    metrics: { runs: 30, solved: count, explained: 1, ...more },
  }));

test.each([
  [[6, 10, 20, 20], /from letting the model decide, and none of it from the framework\.$/],
  [[6, 20, 20, 20], /branches gets as many right as the plain loop/],
  [[6, 25, 20, 19], /none of it from the framework.*branches gets more right/],
  [[6, 10, 20, 23], /^14 of the gain .* 3 shows only with the framework/],
  [[6, 10, 6, 9], /^the gain shows only with the framework/],
  [[6, 10, 2, 5], /^no loop gains/],
  [[6, 10, 20], /framework's part is not measured/],
])("the conclusion follows the scores %j", (solved, conclusion) => {
  expect(gainFindings(rows(solved)).conclusion).toMatch(conclusion);
});

test("a gain that brings more wrong answers says so", () => {
  const scored = rows([6, 10, 20, 20], { wrong: 1 });
  scored[2].metrics.wrong = 4;
  expect(gainFindings(scored).conclusion).toMatch(/is wrong in 3 more tasks than the fixed/);
});

test("only a whole run without errors is set beside the quoted result", () => {
  const scores = [7, 10, 20, 21];
  expect(quotedFinding(rows(scores))).toMatch(
    /6 of 30.*25.*`fixed-script` solves 7 and explains 1/,
  );
  expect(quotedFinding(rows(scores, { runs: 6 }))).not.toContain("solves");
  expect(quotedFinding(rows(scores, { failures: 1 }))).not.toContain("solves");
});

test.each([triageSection, triageSummary])("only a live run is said to show a gain", (view) => {
  const known = rows([6, 10, 20, 20]).map((row) => ({ ...row, params: { set: "known" } }));
  const text = (source) =>
    JSON.stringify(view({ rows: known, provenance: { source }, parity: [] }));
  expect(text("simulated")).toContain("`fixed-script` 7 of 30, `branching-script` 11 of 30");
  expect(text("simulated")).not.toMatch(/\bgain|letting the model decide/i);
  expect(text("live")).toContain("the gain comes from letting the model decide");
  for (const source of ["simulated", "live"])
    expect(text(source)).toContain("no evidence of what a loop buys");
});
