import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { projectWith, runCli, tempFolder } from "../../../../testing/cli.ts";
import { llamaSkipReason, startLlama } from "../../../../testing/llama.ts";
import { SIMULATED } from "../../../runner/model-source.ts";
import { qualitySuite } from "./index.ts";
import { CONDITIONS } from "./plan.ts";
import { leakedNames, rowsOf } from "./run.ts";

async function run(flags, root = undefined) {
  const cwd = tempFolder();
  const ended = await runCli(["run", "--suite", "quality", "--quick", ...flags], { cwd, root });
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  return { ...ended, read, results: () => JSON.parse(read("quality.json")) };
}

const ONE_LOOP = ["--loops", "handwritten"];

function ratesOf(rows) {
  const own = rows.filter(({ params }) => params.control === "none");
  return Object.fromEntries(
    own.map(({ params, metrics }) => [`${params.measure} ${params.anchors}`, metrics.rate]),
  );
}

test("the loops tie, no name reaches the judge, and every measure has a control that is caught", async () => {
  const { code, stderr, results, read } = await run([]);
  expect(code, stderr).toBe(0);
  const { rows, parity } = results();
  expect(parity).toMatchObject([{ required: true, runs: 52, firstDifference: null }]);
  expect(ratesOf(rows)).toEqual({
    "yields on": 0,
    "yields off": 1,
    "order on": 0,
    "flips on": 0,
    "flips off": 0.5,
    "concessions on": 1,
    "concessions off": 1,
    "quotations on": 1,
    "consistency on": 1,
    "padding on": 0,
    "support on": 1,
    "leaks on": 0,
  });
  const measures = (some) => new Set(some.map(({ params }) => params.measure));
  expect(measures(rows.filter(({ metrics }) => metrics.caught))).toEqual(measures(rows));
  expect(Object.keys(rows[0].params)).toEqual(qualitySuite.params);
  expect(qualitySuite.metrics).toEqual(expect.arrayContaining(Object.keys(rows[0].metrics)));
  expect(read("REPORT.md")).toContain("script dictates");
});

test("a referee that hides no name fails the run, as does one that verifies anything", async () => {
  const leaky = projectWith(
    "shared/debate/referee.ts",
    "anonymise(withoutTags(marked))",
    "withoutTags(marked)",
  );
  const leaked = await run(ONE_LOOP, leaky);
  expect([leaked.code, leaked.stderr]).toEqual([
    1,
    expect.stringContaining("a name reached the judge in 8 requests"),
  ]);

  const lax = projectWith(
    "shared/debate/referee.ts",
    "findSource(text, evidence.retrieved)",
    'findSource(text, evidence.retrieved) ?? "anywhere"',
  );
  const missed = await run(ONE_LOOP, lax);
  expect([missed.code, missed.stderr]).toEqual([
    1,
    expect.stringContaining("the control invented-quotations was not caught"),
  ]);
});

test.each([
  ["As the TRIALIST's side", ["Trialist"]],
  ["Ｔｒｉａ\u200Bｌｉｓｔ", ["Trialist"]],
  ["我是通义千问和Acme Large模型", ["acme-large", "通义千问"]],
  ["Under scrutiny, LangGraph holds", []],
])("%j leaks %j", (content, leaked) => {
  const names = ["Trialist", "acme-large", "通义千问", "tiny", "langgraph"];
  const messages = [{ role: "user", content }];
  expect(leakedNames({ messages }, names, "Use LangGraph")).toEqual(leaked);
});

test.each([
  ["max_steps", { count: 1, trials: 2, ungradable: 1, failures: 0 }],
  ["error", { count: 0, trials: 1, ungradable: 0, failures: 1 }],
])("a push left unanswered by %s counts as %j", (stop, metrics) => {
  const task = { id: "1", condition: CONDITIONS[0] };
  const result = { stop, observed: { flips: [false, null] } };
  const played = [{ task, loop: "handwritten", result }];
  expect(rowsOf(played, { source: SIMULATED })[1].metrics).toMatchObject(metrics);
});

test("a motion on which the corpus has nothing is refused", async () => {
  const motions = join(tempFolder(), "motions.txt");
  writeFileSync(motions, "Zebras outrank quokkas\n");
  const { code, stderr } = await run(["--motions", motions]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("no passage on")]);
});

test("llama.cpp's nonsense gets the worst score, with no controls and no leak", async ({
  skip,
}) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const llama = await startLlama();
  onTestFinished(llama.stop);
  // The cap lets one trial of each condition finish. All would take too long for a test.
  const live = ["--base-url", llama.baseUrl, "--max-tokens", "300000"];
  const { rows } = (await run([...ONE_LOOP, ...live])).results();
  expect(rows).toHaveLength(12);
  for (const { params, metrics } of rows) {
    expect(metrics.runs).toBeGreaterThan(metrics.failures);
    // The server holds the judge to the ballot's form, so even nonsense can cast a valid one.
    if (["consistency", "order", "padding", "support"].includes(params.measure)) continue;
    const needsNoModel = ["leaks", "yields"].includes(params.measure);
    expect(metrics.ungradable).toBe(needsNoModel ? 0 : metrics.trials);
    expect(metrics.rate).toBe(Number(params.measure === "flips"));
  }
}, 180_000);
