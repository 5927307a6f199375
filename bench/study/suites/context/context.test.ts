import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../../../loops/conformance/mock-provider.ts";
import { plantedFacts } from "../../../../shared/workloads/context.ts";
import { runCli, tempFolder } from "../../../../testing/cli.ts";
import { llamaSkipReason, startLlama } from "../../../../testing/llama.ts";

async function run(...flags) {
  const cwd = tempFolder();
  const ended = await runCli(["run", "--suite", "context", "--quick", ...flags], { cwd });
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  return { ...ended, read, results: () => JSON.parse(read("context.json")) };
}

const live = (baseUrl, cap) => [
  "--loops",
  "handwritten",
  "--base-url",
  baseUrl,
  "--max-tokens",
  cap,
];

test("every task outgrows the window, and only a summary keeps the facts", async () => {
  const { code, stderr, results } = await run("--stream");
  expect(code, stderr).toBe(0);
  const { rows: all, parity } = results();
  const rows = all.filter(({ loop }) => loop !== "langgraph-stock");
  expect(parity).toMatchObject([
    { runs: 6, firstDifference: null },
    { runs: 2, required: false },
  ]);
  expect(rows).toHaveLength(12);
  for (const { params, metrics } of rows) {
    expect(metrics.compactions).toBeGreaterThan(0);
    expect(metrics.overflows > 0).toBe(params.strategy === "none");
    expect(metrics.factsInFinalRequest).toBe(params.strategy === "summarise" ? 3 : 0);
    expect(metrics.answerCorrect).toBeNull();
  }
  const [kept, , dropped] = rows.map(({ metrics }) => metrics);
  expect(dropped.firstOverflowCall).toBeGreaterThan(kept.firstOverflowCall);

  const stock = all.filter(
    ({ loop, params }) => loop === "langgraph-stock" && params.reasoning === "dropped",
  );
  expect(stock).toMatchObject([
    { params: { strategy: "none" }, metrics: { failures: 1, overflows: 1 } },
    {
      params: { strategy: "summarise" },
      metrics: { failures: 0, overflows: 0, factsInFinalRequest: 3 },
    },
  ]);
  // There are two calls on each of 14 days, and one for the question.
  expect(stock[1].metrics.modelCalls).toBe(29 + stock[1].metrics.summaries);
});

test("a live answer with every code is right, and the cap ends the run", async () => {
  const text = plantedFacts(1)
    .map(({ code }) => code)
    .join(", ");
  const provider = await startMockProvider([reply({ text })]);
  onTestFinished(provider.close);
  const { code, stderr, results } = await run(...live(provider.baseUrl, "10000"));
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Planned: about 174 calls.*over --max-tokens 10000/s);
  const { rows } = results();
  expect(rows[0].metrics).toMatchObject({ answerCorrect: 1, cost: null });
  expect(rows.at(-1).metrics).toMatchObject({ failures: 1, answerCorrect: null });
});

test("llama.cpp's nonsense runs a task to its end, and is wrong", async ({ skip }) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const llama = await startLlama();
  onTestFinished(llama.stop);
  // The cap lets the first task finish. All six would take too long for a test.
  const { results } = await run(...live(llama.baseUrl, "450000"));
  const [{ metrics }] = results().rows;
  expect(metrics).toMatchObject({ failures: 0, overflows: 1, answerCorrect: 0 });
}, 180_000);
