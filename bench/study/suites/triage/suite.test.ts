import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../../../../loops/conformance/mock-provider.ts";
import { triageTasks } from "../../../../shared/workloads/triage/tasks.ts";
import { startCli, tempFolder } from "../../../../testing/cli.ts";
import { llamaSkipReason, startLlama } from "../../../../testing/llama.ts";
import { triageSuite } from "./index.ts";

function start(...flags) {
  const [cwd, TMPDIR] = [tempFolder(), tempFolder()];
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  return {
    ...startCli(["run", "--suite", "triage", "--quick", ...flags], { cwd, env: { TMPDIR } }),
    read,
    results: () => JSON.parse(read("triage.json")),
    folders: () => readdirSync(TMPDIR),
  };
}

const live = ({ baseUrl }, cap = "1000000") => [
  ...["--loops", "handwritten"],
  ...["--base-url", baseUrl, "--max-tokens", cap],
];

function gradesOf(rows, name, set) {
  return rows
    .filter(({ loop, params }) => loop === name && params.set === set)
    .map(({ metrics }) => ["solved", "explained", "failed", "wrong"].find((g) => metrics[g] === 1));
}

async function mock(...script) {
  const provider = await startMockProvider(script);
  onTestFinished(provider.close);
  return provider;
}

test("both loops tie with parity, and the two sets are reported apart", async () => {
  const run = start("--stream", "--seed", "7");
  const { code, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  const { rows, parity } = run.results();
  expect(parity).toMatchObject([{ required: true, runs: 14, firstDifference: null }]);
  expect(rows).toHaveLength(4 * 14);
  const allRight = ["solved", "solved", "explained", "solved", "solved", "solved"];
  expect(gradesOf(rows, "fixed-script", "known")).toEqual(["solved", ...Array(5).fill("failed")]);
  for (const name of ["branching-script", "handwritten", "langgraph"]) {
    expect(gradesOf(rows, name, "known")).toEqual(allRight);
  }
  const unseen = gradesOf(rows, "handwritten", "unseen");
  expect(gradesOf(rows, "langgraph", "unseen")).toEqual(unseen);
  expect(new Set(unseen).size).toBe(4);
  for (const { params, metrics } of rows) {
    expect(Object.keys(params)).toEqual(triageSuite.params);
    expect(triageSuite.metrics).toEqual(expect.arrayContaining(Object.keys(metrics)));
  }
  expect(run.read("REPORT.md")).toMatch(/>The known faults<.*>The unseen faults</s);
  expect(run.folders()).toEqual([]);
});

test("a live model is told nothing of the class, and the cap ends the run", async () => {
  const [{ truth }] = triageTasks({ seed: 1, quick: true });
  const usage = { prompt_tokens: 3_000, completion_tokens: 10 };
  const provider = await mock(reply({ text: `CAUSE: ${truth.cause}`, usage }));
  const run = start(...live(provider, "12000"));
  const { code, stderr } = await run.ended;
  expect(code).toBe(1);
  expect(stderr).toContain("over --max-tokens 12000");
  const { rows } = run.results();
  const grades = gradesOf(rows, "handwritten", "known");
  expect([...new Set(grades)]).toEqual(["solved", "wrong", "failed"]);
  expect(gradesOf(rows, "fixed-script", "known")).toHaveLength(grades.length);
  expect(run.read("REPORT.md")).toContain("This run failed");
  const prompts = provider.requests.map(({ body }) =>
    JSON.stringify(body).replace(/incidents\/[a-z]+-\d+/, ""),
  );
  expect(new Set(prompts).size).toBe(1);
  expect(prompts[0]).not.toContain(truth.cause);
});

test("Ctrl-C leaves no folder behind", async () => {
  const asked = Promise.withResolvers();
  const run = start(...live(await mock(() => asked.resolve())));
  await asked.promise;
  expect(run.folders()).toHaveLength(1);
  run.child.kill("SIGINT");
  expect((await run.ended).code).toBe(130);
  expect(run.folders()).toEqual([]);
});

test("llama.cpp's nonsense runs to the end, and fails every task", async ({ skip }) => {
  skip(llamaSkipReason() !== undefined, llamaSkipReason());
  const llama = await startLlama();
  onTestFinished(llama.stop);
  const run = start(...live(llama));
  const { code, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  const rows = run.results().rows.filter(({ loop }) => loop === "handwritten");
  expect(rows.map(({ metrics }) => metrics)).toMatchObject(
    Array(14).fill({ runs: 1, failed: 1, failures: 0 }),
  );
}, 120_000);
