import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { llamaSkipReason, startLlama } from "../../../testing/llama.ts";
import { shoppingSuite, wasteOf } from "./shopping.ts";

async function run(...flags) {
  const cwd = tempFolder();
  const ended = await runCli(["run", "--suite", "shopping", ...flags], { cwd });
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  return { ...ended, read, results: () => JSON.parse(read("shopping.json")) };
}

test("the loops tie, and the guard ends the runaways that the script dictates", async () => {
  const { code, stderr, results, read } = await run("--quick", "--stream");
  expect(code, stderr).toBe(0);
  const { rows, parity } = results();
  expect(parity).toMatchObject([{ required: true, runs: 16, firstDifference: null }]);
  expect(rows).toHaveLength(16);
  for (const { params, metrics } of rows) {
    const runaways = Number(params.stopInstruction === "absent" && params.guard === "off");
    expect(metrics).toMatchObject({ runaways, failed: runaways, best: 2 - runaways });
    const habits = params.stopInstruction === "absent" || params.descriptions === "vague";
    expect([metrics.repeatedCalls > 0, metrics.wastedTokens > 0]).toEqual([habits, habits]);
  }
  expect(Object.keys(rows[0].params)).toEqual(shoppingSuite.params);
  expect(shoppingSuite.metrics).toEqual(expect.arrayContaining(Object.keys(rows[0].metrics)));
  expect(read("REPORT.md")).toMatch(/script dictates.*1\/2, 50% \(9% to 91%\)/s);
});

test("a step is wasted if it only repeats, and a runaway is wasted whole", () => {
  const step = (...ids) => ({
    role: "assistant",
    toolCalls: ids.map((id) => ({ name: "look", arguments: JSON.stringify({ id }) })),
  });
  const added = [step(1), step(1, 2), step(2), step()];
  const billed = [1, 10, 100, 1000].map((input, i) => ({
    number: i + 1,
    usage: { input, output: input },
  }));
  const refused = { number: 0, usage: { input: null, output: null } };
  expect(wasteOf({ stop: "answer", added }, [refused, ...billed])).toEqual({
    repeatedCalls: 2,
    wastedTokens: 200,
  });
  expect(wasteOf({ stop: "max_steps", added }, billed).wastedTokens).toBe(2222);
  expect(wasteOf({ stop: "answer", added }, [refused]).wastedTokens).toBeNull();
});

test("a loop that cannot hold the guard is refused", async () => {
  const { code, stderr } = await run("--loops", "langgraph-default");
  expect([code, stderr]).toEqual([2, expect.stringContaining("Leave it out of --loops.")]);
});

test("llama.cpp's nonsense runs to the end, and fails every task", async ({ skip }) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const llama = await startLlama();
  onTestFinished(llama.stop);
  const live = ["--base-url", llama.baseUrl, "--max-tokens", "2000000"];
  const { code, stderr, results } = await run("--quick", "--loops", "handwritten", ...live);
  expect(code, stderr).toBe(0);
  const { rows } = results();
  expect(rows).toHaveLength(8);
  for (const { metrics } of rows) expect(metrics).toMatchObject({ failed: 2, failures: 0 });
}, 180_000);
