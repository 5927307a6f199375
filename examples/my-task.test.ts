import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider } from "../loops/conformance/mock-provider.ts";
import { ROOT, runCli, startCli, TINY_RUN, tempFolder } from "../testing/cli.ts";

const TASK = join(ROOT, "examples/my-task.ts");
const stored = (cwd) => JSON.parse(readFileSync(join(cwd, "scratch/workload.json"), "utf8"));

/** A copy of the example with one change. */
function taskWith(before, after) {
  const cwd = tempFolder();
  const source = readFileSync(TASK, "utf8").replace('"zod"', `"${import.meta.resolve("zod")}"`);
  expect(source).toContain(before);
  writeFileSync(join(cwd, "t.ts"), source.replace(before, after));
  return cwd;
}

function check(cwd, budget) {
  const budgets = [
    {
      suite: "workload",
      loop: "handwritten",
      metric: "modelCalls",
      params: { concurrency: 1 },
      ...budget,
    },
  ];
  writeFileSync(join(cwd, "b.json"), JSON.stringify({ format: 1, budgets }));
  return runCli(["check", "--budgets", "b.json"], { cwd });
}

test("the example keeps its budgets on both loops, from another folder", async () => {
  const { code, stdout, stderr } = await runCli([
    "check",
    "--budgets",
    join(ROOT, "examples/budgets.json"),
  ]);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^pass .*langgraph inputTokens over handwritten workload=my-task.ts/m);
});

test("a loop that hangs in mid-run is dropped, and the other's row is kept", async () => {
  const cwd = tempFolder();
  const loop = `import { createLoop as real } from "${join(ROOT, "loops/handwritten/index.ts")}";
    export function createLoop(endpoint) {
      const loop = real(endpoint);
      const run = (agent) => (r) => (r.key.includes("c2-2/") ? new Promise(() => {}) : agent.run(r));
      return { close: () => loop.close(), agent: (spec) => ({ run: run(loop.agent(spec)) }) };
    }`;
  writeFileSync(join(cwd, "l.js"), loop);
  const args = [...TINY_RUN, "--workload", TASK, "--loops", "./l.js,handwritten", "--quote"];
  const { code, stderr } = await runCli(args, { cwd, env: { LOOP_BENCH_HANG_SEC: "5" } });
  expect(code, stderr).toBe(1);
  expect(stored(cwd)).toMatchObject({
    problem: expect.stringContaining("the loop file ./l.js hangs"),
    rows: [
      {
        loop: "handwritten",
        params: { workload: "my-task.ts" },
        metrics: { runs: 3, modelCalls: 2 },
      },
    ],
  });
  expect(JSON.stringify(stored(cwd))).not.toContain(ROOT);
}, 120_000);

test.each([
  ["prompts:", "promts:", /has the wrong shape.*promts/],
  [
    'ORDERS[id] ?? "not in our records"',
    "ORDERS[id].trim()",
    /threw in the tool find_order: Cannot read/,
  ],
  ["const ids =", "throw new Error('lost'); const ids =", /threw in its script: lost/],
])("a file with %s turned into %s is named with the cause", async (before, after, cause) => {
  const { code, stderr } = await runCli([...TINY_RUN, "--workload", "t.ts"], {
    cwd: taskWith(before, after),
  });
  expect(stderr).toMatch(new RegExp(`the workload file t.ts ${cause.source}`));
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).not.toBe(0);
});

test("another client's traffic is the model, with a workload file and without", async () => {
  const cwd = taskWith("prompts:", "// prompts:");
  const provider = await startMockProvider([
    (response, request) => {
      const { messages } = request.body;
      const done = messages.length > (messages[1].content === "A17" ? 2 : 4);
      const calls = [{ name: "find_order", args: { id: messages[1].content } }];
      return reply(done ? { text: "Found." } : { calls })(response, request);
    },
  ]);
  onTestFinished(() => provider.close());
  const flags = ["--base-url", provider.baseUrl, "--model", "m", "--record", "r.jsonl"];
  const gateway = startCli(["gateway", ...flags], { cwd });
  const [baseURL] = await gateway.printed(/^http:\S+/m);
  const client = new OpenAI({ baseURL, apiKey: "sk-private-0123456789" });
  const tools = [
    { type: "function", function: { name: "find_order", parameters: { type: "object" } } },
  ];
  async function agent(content) {
    const messages = [
      { role: "system", content: "Help." },
      { role: "user", content },
    ];
    while (true) {
      const { message } = (await client.chat.completions.create({ model: "m", messages, tools }))
        .choices[0];
      if (!message.tool_calls) return;
      messages.push(message, {
        role: "tool",
        tool_call_id: message.tool_calls[0].id,
        content: "Sent.",
      });
    }
  }
  await Promise.all(["A17", "B42"].map(agent)); // Interleaved, and with the same call ids.
  gateway.child.kill("SIGINT");
  expect((await gateway.ended).stderr).toContain("Recorded 2 conversations");
  expect(readFileSync(join(cwd, "r.jsonl"), "utf8")).not.toContain("sk-private");

  const withFile = await check(cwd, { workload: "t.ts", recording: "r.jsonl", max: 2 });
  expect(withFile.stdout, withFile.stderr).toMatch(/^fail .*profile=recorded.* 2\.5 /m);
  const alone = await check(cwd, { recording: "r.jsonl", metric: "inputTokens", max: 250 });
  expect(alone.stdout, alone.stderr).toMatch(/^pass .*workload=r.jsonl.* 250 /m);
  expect(provider.requests).toHaveLength(5);
}, 120_000);
