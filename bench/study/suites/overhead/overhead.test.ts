import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { LOG_SYSTEM_PROMPT, PAGE } from "../../../../shared/workloads/overhead.ts";
import { projectWith, ROOT, runCli, tempFolder } from "../../../../testing/cli.ts";
import { sectionBlocks } from "../../../report/layout.ts";
import { CONTROL, rungsOf } from "./plan.ts";
import { sharesByPackage } from "./profile.ts";
import { splitOf } from "./split.ts";
import { overheadSection } from "./view.ts";

const ONE_ROUND = ["run", "--suite", "overhead", "--quick", "--rounds", "1"];

/** A copy of the project that makes very few runs. */
function smallProject() {
  return projectWith(
    "bench/study/suites/overhead/plan.ts",
    "QUICK_SHARE = 0.6",
    "QUICK_SHARE = 0.015",
  );
}

function row(loop, cpuByRound, params = {}) {
  const rounds = cpuByRound.map((cpuMsPerCall) => ({ metrics: { cpuMsPerCall }, samplesMs: [] }));
  return { loop, params: { stream: false, ...params }, metrics: rounds[0].metrics, rounds };
}

test("the workload has a 1 KB result and a system prompt of about 1,200 tokens", () => {
  expect(Buffer.byteLength(PAGE)).toBe(1_024);
  expect(Math.abs(countTokens(LOG_SYSTEM_PROMPT) - 1_200)).toBeLessThan(30);
});

test("the control goes last, and only a full run has growth rows", () => {
  const quick = rungsOf({ quick: true, stream: false });
  const names = [
    "floor",
    "handwritten",
    "handwritten-chatopenai",
    "langgraph-default",
    "langgraph-stock",
    "langgraph",
    CONTROL,
  ];
  expect(quick.map(({ name }) => name)).toEqual(names);
  expect(quick.flatMap(({ conditions }) => conditions).filter(({ steps }) => steps)).toEqual([]);
  const [, full] = rungsOf({ quick: false, stream: false });
  expect(full.conditions.map(({ steps }) => steps)).toEqual([undefined, undefined, 10, 50, 200]);
});

test("a run stores both kinds of row, proves parity, and saves profiles", async () => {
  const out = tempFolder();
  const root = smallProject();
  const args = [...ONE_ROUND, "--loops", "floor,handwritten,langgraph", "--cpu-profile"];
  const { code, stderr } = await runCli([...args, "--out", out], { root });
  expect(code, stderr).toBe(0);

  const stored = readFileSync(join(out, "overhead.json"), "utf8");
  const { rows, parity } = JSON.parse(stored);
  expect(rows.map(({ loop, params }) => `${loop} ${params.stream}`)).toEqual(
    ["floor", "handwritten", "langgraph", CONTROL].flatMap((l) => [`${l} false`, `${l} true`]),
  );
  for (const { metrics } of rows) {
    expect(metrics).toMatchObject({ modelCalls: 21, inputTokens: rows[0].metrics.inputTokens });
    expect(metrics.cpuMsPerCall).toBeGreaterThan(0);
    expect(metrics.liveHeapMb).toBeGreaterThan(0);
    expect(metrics.liveHeapMb).toBeLessThan(metrics.peakRssMb);
  }
  expect(rows[2].rounds[0].metrics.latencyMargin).toBeGreaterThan(0);
  expect(rows[2].rounds[0].metrics.warmUpCpuMsPerCall).toBeGreaterThan(0);
  expect(parity).toEqual([
    { loops: ["handwritten", "langgraph"], required: true, runs: 2, firstDifference: null },
  ]);
  expect(readdirSync(out).filter((name) => name.endsWith(".cpuprofile"))).toHaveLength(6);
  expect(readFileSync(join(out, "REPORT.md"), "utf8")).toMatch(/langchain\/langgraph \d+%/);
  for (const folder of [root, ROOT]) expect(stored).not.toContain(folder);
}, 120_000);

test("a prompt that differs between the two loops fails the run", async () => {
  const out = tempFolder();
  const root = smallProject();
  const file = join(root, "loops/langgraph/messages.ts");
  const source = readFileSync(file, "utf8");
  writeFileSync(file, source.replace("HumanMessage({ content })", 'HumanMessage(content + "!")'));
  const args = [...ONE_ROUND, "--stream", "--loops", "handwritten,langgraph", "--out", out];
  const { code, stderr } = await runCli(args, { root });
  expect(stderr).toMatch(/parity is broken.*call 1, in the text of message 2/);
  expect(code).toBe(1);
  expect(readdirSync(out)).toEqual([]);
}, 120_000);

test.each([[["ask", "Why?", "--loop", "floor"]], [["run", "--loops", "floor"]]])(
  "%j refuses the floor",
  async (args) => {
    const { code, stderr } = await runCli(args);
    expect(stderr).toContain("only the overhead suite can run it");
    expect(code).toBe(2);
  },
);

test("the page warns only if the control differs from itself over its whole interval", () => {
  const findingsWith = (control) => {
    const rows = [row("handwritten", [2, 2.02, 1.98]), row(CONTROL, control)];
    return overheadSection({ rows, parity: [] }).findings;
  };
  expect(findingsWith([2.1, 1.9, 2])).toEqual([]);
  expect(findingsWith([3, 3.1, 2.9])).toHaveLength(1);
});

test("a loop is compared with the hand-written one on its own client", () => {
  const rows = [
    row("handwritten", [1, 1]),
    row("handwritten-chatopenai", [10, 10]),
    row("langgraph-stock", [40, 40]),
    row("langgraph", [15, 15]),
    row("langgraph", [90, 90], { steps: 200 }),
    row("./mine.ts", [20, 20]),
  ];
  expect(splitOf(rows, "langgraph-stock", false)).toMatchObject({
    clientMs: 9,
    loopMs: 30,
    sameClientLoop: "handwritten-chatopenai",
    sameClientRatio: { value: expect.closeTo(4) },
  });
  expect(splitOf(rows, "langgraph", false)).toMatchObject({
    clientMs: 0,
    loopMs: 14,
    sameClientLoop: "handwritten",
    sameClientRatio: { value: expect.closeTo(15) },
  });
  expect(splitOf(rows, "langgraph", true)).toBeUndefined();
  expect(splitOf(rows, "./mine.ts", false)).toBeUndefined();
  expect(splitOf(rows.toSpliced(1, 1), "langgraph-stock", false)).toBeUndefined();
});

test("each change to the stock loop has its share of the gap, even one that costs more", () => {
  const costs = {
    "-stock": 12,
    "-stock-limits": 6,
    "-stock-summaries": 7,
    "-stock-client": 4,
    "": 2,
  };
  const rows = Object.entries(costs).map(([name, ms]) => row(`langgraph${name}`, [ms, ms]));
  const reportOf = (some) => sectionBlocks(overheadSection({ rows: some, parity: [] })).join("\n");
  expect(reportOf(rows)).toMatch(/\| 60% \|\n.*\| -10% \|\n.*\| 30% \|/);
  expect(reportOf(rows)).toMatch(/all else .* 4\.000 \| 2\.000 \| 0\.50×.* 20% \|/);
  expect(reportOf(rows.toSpliced(2, 1))).not.toContain("of the gap");
});

test("a profile's native time goes to its caller, and idle time to nobody", () => {
  const node = (id, functionName, path, children = []) => ({
    id,
    children,
    callFrame: { functionName, url: path && pathToFileURL(join(ROOT, path)).href },
  });
  const nodes = [
    node(1, "(root)", "", [2, 3]),
    node(2, "(idle)", ""),
    node(3, "run", "loops/handwritten/loop.ts", [4]),
    node(4, "invoke", "node_modules/a/node_modules/@scope/b/index.js", [5]),
    node(5, "native", ""),
  ];
  expect(sharesByPackage({ nodes, samples: [2, 2, 3, 4, 5, 5] })).toEqual({
    "profileShare:loops/": 0.25,
    "profileShare:@scope/b": 0.75,
  });
});
