import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../../../loops/conformance/mock-provider.ts";
import { PATTERNS } from "../../../../shared/patterns/patterns.ts";
import { projectWith, ROOT, runCli, tempFolder } from "../../../../testing/cli.ts";
import { sectionBlocks } from "../../../report/layout.ts";
import { patternsSuite } from "./index.ts";
import { LADDER, SCRIPTED_CALLS } from "./plan.ts";

async function run(flags, root = ROOT) {
  const cwd = tempFolder();
  const args = ["run", "--suite", "patterns", "--quick", "--rounds", "1", ...flags];
  const path = (name) => join(cwd, "scratch", name);
  return {
    ...(await runCli(args, { cwd, root })),
    stored: existsSync(path("patterns.json")),
    results: () => JSON.parse(readFileSync(path("patterns.json"), "utf8")),
    report: () => readFileSync(path("REPORT.md"), "utf8"),
  };
}

async function live(responder, cap) {
  const { baseUrl, close, requests } = await startMockProvider([responder]);
  onTestFinished(close);
  const flags = ["--loops", "handwritten", "--base-url", baseUrl, "--max-tokens", cap];
  return { ...(await run(flags)), requests };
}

test("every pattern runs on every rung, with parity", async () => {
  const { code, stderr, results, report } = await run(["--stream"]);
  expect(code, stderr).toBe(0);
  const { rows, parity } = results();
  expect(parity).toMatchObject(Array(2).fill({ required: true, runs: 27, firstDifference: null }));
  expect(rows.map(({ params, loop }) => [params.pattern, loop])).toEqual(
    PATTERNS.flatMap((pattern) => LADDER.map((loop) => [pattern, loop])),
  );
  for (const { params, metrics } of rows) {
    expect(patternsSuite.metrics).toEqual(expect.arrayContaining(Object.keys(metrics)));
    expect(metrics).toMatchObject({ failures: 0, modelCalls: SCRIPTED_CALLS[params.pattern].all });
    expect(metrics.cpuMsPerRun).toBeGreaterThan(0);
  }
  expect(report()).toContain("multiples are dictated by the script");
}, 90_000);

test("an engine that joins its branches in another order breaks parity", async () => {
  const file = "loops/langgraph/graph-patterns.ts";
  const root = projectWith(file, "[...all, ...some]", "[...some, ...all]");
  const { code, stderr, stored } = await run(["--loops", LADDER.slice(0, 2).join()], root);
  expect([code, stored]).toEqual([1, false]);
  expect(stderr).toMatch(/parity is broken.*orchestrator.*summariser/);
}, 90_000);

test("a live run gives the model's own multiples, and its cap ends it", async () => {
  const usage = { prompt_tokens: 900, completion_tokens: 100 };
  const { code, stderr, report, results } = await live(reply({ text: "Hm.", usage }), "22000");
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Planned: about 38 calls.*over --max-tokens 22000/s);
  expect(results().rows.at(-1)).toMatchObject({ metrics: { failures: 1, p50Ms: null } });
  expect(report()).toContain("| Several agents: orchestrator and workers | 3.0 | 3,000 | 3.0× |");
  expect(report()).not.toContain("dictate");
});

test("a provider that answers nothing is asked once", async () => {
  const { code, stderr, stored, requests } = await live(status(404, {}), "100000");
  expect([code, stored, requests.length]).toEqual([1, false, 1]);
  expect(stderr).toContain("no run finished on handwritten");
});

test("a loop with no engine is refused", async () => {
  const { code, stderr } = await run(["--loops", "handwritten,langgraph-default"]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^[^\n]*langgraph-default has no graph engine.*Choose from[^\n]*\n$/);
});

test("the page parts the engine's cost from that of the agents", () => {
  const rows = [10, 20, 50].map((ms, rung) => {
    const metrics = { p50Ms: 100 + ms, cpuMsPerRun: ms, runs: 20, failures: 0 };
    const params = { pattern: "chaining", profile: "fast", concurrency: 1, stream: false };
    return { loop: LADDER[rung], params, metrics, rounds: [{ metrics }, { metrics }] };
  });
  const section = patternsSuite.section({ rows, parity: [], provenance: { source: "simulated" } });
  expect(section.table.rows.map((cells) => cells.at(-2))).toEqual(["110.0", "120.0", "150.0"]);
  expect(sectionBlocks(section).join("\n")).toContain(
    "| 2.00× (2.00 to 2.00) | 2.50× (2.50 to 2.50) | 5.00× (5.00",
  );
});

test("a worker loads graph code only for the patterns", () => {
  const script = `
    import { registerHooks } from "node:module";
    const seen = [];
    registerHooks({ load: (url, context, next) => (seen.push(url), next(url, context)) });
    const { loadLoop, loadWorkload } = await import("./bench/registry.ts");
    const graphCode = () => seen.filter((url) => /\\/graph[\\w-]*\\.ts$|shared\\/patterns\\//.test(url));
    await loadLoop("handwritten");
    await loadWorkload("debate", "handwritten");
    const forDebate = graphCode();
    await loadWorkload("patterns", "handwritten");
    const framework = seen.filter((url) => url.includes("@langchain"));
    console.log(JSON.stringify({ forDebate, framework, forPatterns: graphCode().length > 0 }));`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: ROOT,
  });
  expect(JSON.parse(printed)).toEqual({ forDebate: [], framework: [], forPatterns: true });
});
