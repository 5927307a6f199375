import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { codingWorkload } from "../../../shared/workloads/coding/coding.ts";
import { onPrompts } from "../../../shared/workloads/one-agent.ts";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { dataLines } from "../../../testing/traffic.ts";
import { mean, percentile } from "../../core/statistics.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { Gateway } from "../../gateway/server.ts";
import { Tokenizer } from "../../gateway/tokenizer.ts";
import { loadLoop } from "../../registry.ts";

const workload = codingWorkload();
/** The calls of each task as the gateway counted them, in the form of the real data. */
const runs = [];
const stops = [];
let tools = [];

beforeAll(async () => {
  const backend = simulator({ profile: "instant", seed: 1, scripts: [workload.script] });
  const gateway = await Gateway.start(async (call, response) => {
    const served = await backend(call, response);
    const calls = runs[Number.parseInt(call.conversation, 10)];
    calls.push({ in: served.usage.input, out: served.usage.output });
    tools = call.request.tools;
    return served;
  });
  const { baseUrl } = gateway;
  const loop = (await loadLoop("handwritten", baseUrl))({ baseUrl, model: SIMULATED_MODEL });
  const run = onPrompts(loop, workload);
  for (const number of workload.prompts.keys()) {
    runs.push([]);
    stops.push((await run({ id: String(number), number })).stop);
  }
  await loop.close();
  await gateway.close();
}, 60_000);

function sizesOf(all) {
  return {
    calls: all.map((calls) => calls.length),
    first: all.map(([call]) => call.in),
    input: all.flat().map((call) => call.in),
    output: all.flat().map((call) => call.out),
    growth: all.flatMap((calls) => calls.slice(1).map((call, at) => call.in - calls[at].in)),
  };
}

test("every task ends with an answer, beyond the usual step limit and context window", () => {
  expect(stops).toEqual(Array(10).fill("answer"));
  const { calls, input, output, growth } = sizesOf(runs);
  expect(Math.max(...calls)).toBeGreaterThan(20);
  expect(Math.max(...input)).toBeGreaterThan(128_000);
  expect(Math.max(...output)).toBeGreaterThan(3_500);
  expect(Math.max(...output)).toBeLessThan(4_096);
  // A result that was clipped at the usual limit would have fewer tokens.
  expect(Math.max(...growth)).toBeGreaterThan(12_000);
  expect(codingWorkload().prompts).toEqual(workload.prompts);
});

test("a budget can name the workload, and tuned LangGraph sends the same prompts", async () => {
  const cwd = tempFolder();
  const budget = {
    suite: "workload",
    workload: "coding",
    loop: "langgraph",
    relativeTo: "handwritten",
    params: { concurrency: 1, stream: true },
    metric: "inputTokens",
    max: 1,
  };
  writeFileSync(join(cwd, "b.json"), JSON.stringify({ format: 1, budgets: [budget] }));
  const { code, stdout, stderr } = await runCli(["check", "--budgets", "b.json"], { cwd });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^pass .*langgraph inputTokens over handwritten workload=coding/m);
}, 180_000);

test("the sizes are those of the real coding agent", ({ skip }) => {
  const data = dataLines("coding-agent/calls.jsonl", skip);
  const [ours, real] = [sizesOf(runs), sizesOf(data.map(({ requests }) => requests))];
  const expectNear = (what, value, target, share) => {
    expect
      .soft(Math.abs(value / target - 1), `${what}: ${value} for ${target}`)
      .toBeLessThan(share);
  };
  for (const name of Object.keys(real)) {
    expectNear(`mean ${name}`, mean(ours[name]), mean(real[name]), 0.1);
    // Ten runs have no 95th percentile.
    for (const p of ours[name].length > 10 ? [50, 75, 90, 95] : [50, 75, 90]) {
      expectNear(`p${p} ${name}`, percentile(ours[name], p), percentile(real[name], p), 0.15);
    }
  }
  const tokenizer = new Tokenizer();
  const texts = { tool_tokens: JSON.stringify(tools), system_tokens: workload.system };
  for (const [name, text] of Object.entries(texts)) {
    expectNear(
      name,
      tokenizer.count(text),
      percentile(
        data.map((run) => run[name]),
        50,
      ),
      0.05,
    );
  }
});
