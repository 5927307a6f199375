// The gate passes only what it measured.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isRunning, project, runOf } from "../../testing/agents.ts";
import { ROOT, runCli } from "../../testing/cli.ts";
import { writeOwn } from "../core/own-files.ts";

const SYSTEM = `"Answer in a word.\\n".repeat(400)`;
const TASK = {
  suite: "workload",
  workload: "./task.js",
  loop: "handwritten",
  params: { concurrency: 1 },
};
const ON_TRAFFIC = { ...TASK, workload: undefined, recording: "./traffic.jsonl" };

/** Each run takes two calls. `tool` is the body of its one tool, which sees the prompt as `text`. */
function taskFile({ prompts = 1, tool = "", system = SYSTEM, top = "" } = {}) {
  return `import { defineTool } from "agent-loop-bench";
import { z } from "${ROOT}/node_modules/zod/index.js";
${top}
const look = defineTool({ name: "look", description: "Looks.", schema: z.object({ text: z.string() }),
  run: async ({ text }) => { ${tool}; return "Seen."; } });
export default { system: ${system}, tools: [look],
  prompts: Array.from({ length: ${prompts} }, (_, at) => "Task " + (at + 1)),
  script: ({ messages }) => messages.length > 1 ? { text: "Done." } : { calls: [{ name: "look", args: { text: messages[0].text } }] } };`;
}

function loopFile(before, top = "") {
  return `import { createLoop as ours } from "${ROOT}/loops/handwritten/index.ts";
${top}
export function createLoop(endpoint) {
  const loop = ours(endpoint);
  const agent = (spec) => ({ run: async (request) => { ${before}; return loop.agent(spec).run(request); } });
  return { agent, close: () => loop.close() };
}`;
}

async function judged({ cwd, write }, budgets, ...flags) {
  write("budgets.json", { format: 1, budgets });
  const { stdout, stderr } = await runCli(
    ["check", "--budgets", "budgets.json", "--json", ...flags],
    { cwd },
  );
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

test("every task is played, and a budget that holds on a stored sample is no pass", async () => {
  const made = project();
  const tool = `if (/1[12]$/.test(text)) await new Promise((done) => setTimeout(done, 1100))`;
  made.write("task.js", taskFile({ prompts: 12, tool }));
  const params = { concurrency: 1, profile: "instant" };
  const quick = [
    "--quick",
    "--no-warm-up",
    "--profile",
    "instant",
    "--concurrency",
    "1",
    "--rounds",
    "1",
  ];
  await runCli(["run", "--workload", "./task.js", "--loops", "handwritten", ...quick], made);
  const budgets = [{ ...TASK, params, metric: "p95Ms", max: 1000 }];
  expect(await judged(made, budgets, "--results", "scratch")).toMatchObject({
    verdict: "unmeasured",
    checks: [{ note: expect.stringContaining("Only 10 of the 12 tasks") }],
  });
  const { checks } = await judged(made, budgets, "--rounds", "2");
  expect(checks[0].measured.value).toBeGreaterThan(1000);
  expect(checks[0].verdict).not.toBe("pass");
});

test.each([
  ["no key", "{}"],
  ["a key of its own", '{ "x-loop-bench-conversation": "title-1" }'],
])("a call with %s counts, and finds the gateway in OPENAI_BASE_URL", async (_what, headers) => {
  const made = project();
  made.write("task.js", taskFile());
  const body = `JSON.stringify({ model: "m", messages: [{ role: "user", content: "A title, please." }] })`;
  const call = `await (await fetch(base + "/chat/completions", { method: "POST", headers: ${headers}, body: ${body} })).text()`;
  made.write("loop.js", loopFile(call, "const base = process.env.OPENAI_BASE_URL;"));
  const { checks } = await judged(made, [
    { ...TASK, loop: "./loop.js", metric: "modelCalls", max: 2 },
  ]);
  expect(checks).toMatchObject([{ verdict: "fail", measured: { value: 3 } }]);
});

/** A recording of one run, whose two calls report this usage. */
function runRecording(usages) {
  const call = { id: "c", type: "function", function: { name: "look", arguments: '{"text":"a"}' } };
  const messages = [{ content: null, tool_calls: [call] }, { content: "Done." }];
  const replies = messages.map((message, at) => ({
    type: "reply",
    conversation: "r-1/task",
    call: at + 1,
    status: 200,
    headers: { "content-type": "application/json" },
    writes: [{ atMs: 0, text: JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }) }],
    usage: { input: null, output: null, cacheRead: null, cacheWrite: null, ...usages[at] },
  }));
  const header = { format: 2, kind: "recording", date: "2026-01-01T00:00:00Z", model: "m" };
  const run = { type: "run", id: "r-1", number: 0, workload: "task.js" };
  return [header, ...replies, run].map((line) => `${JSON.stringify(line)}\n`).join("");
}

test("tokens that only some calls report are not reported", async () => {
  const made = project();
  made.write("task.js", taskFile());
  made.write("runs.jsonl", runRecording([{ input: 2000, output: 10 }]));
  const { checks } = await judged(made, [
    { ...TASK, recording: "./runs.jsonl", metric: "inputTokens", max: 3000 },
  ]);
  expect(checks).toMatchObject([
    { verdict: "fail", note: expect.stringContaining("not reported") },
  ]);
});

test.each([
  ["runs.jsonl", 0.4],
  ["traffic.jsonl", 0.6],
])("a timestamp breaks a budget on the hit rate with %s, and is named", async (recording, min) => {
  const made = project();
  const usage = { input: 2100, output: 10 };
  made.write(
    "runs.jsonl",
    runRecording([
      { ...usage, cacheRead: 0 },
      { ...usage, cacheRead: 1920 },
    ]),
  );
  made.write("task.js", taskFile());
  const isRuns = recording === "runs.jsonl";
  const subject = isRuns ? { loop: "./loop.js" } : { ...ON_TRAFFIC, loop: "./agent.json" };
  const budgets = [{ ...TASK, ...subject, recording, metric: "cacheHitRate", min }];
  made.write("loop.js", loopFile(""));
  expect((await judged(made, budgets)).verdict).toBe("pass");

  made.behave({ stamps: true });
  const stamping = `import { Connection } from "${ROOT}/shared/model/connection.ts";
const { post } = Connection.prototype;
Connection.prototype.post = function (call, reader) {
  const body = String(call.body).replace("Answer in", "It is " + process.hrtime.bigint() + ". Answer in");
  return post.call(this, { ...call, body }, reader);
};`;
  made.write("loop.js", loopFile("", stamping));
  expect((await judged(made, budgets)).checks).toMatchObject([
    { verdict: "fail", note: expect.stringContaining("Changing text in the system prompt") },
  ]);
});

test.each([[["--budgets", "missing.json"]], [["--rounds", "0"]]])(
  "check %j leaves no earlier verdict",
  async (flags) => {
    const made = project();
    const files = ["out/summary.md", "out/junit.xml"];
    mkdirSync(join(made.cwd, "out"));
    for (const file of files) writeOwn(join(made.cwd, file), "pass");
    expect((await runCli(["check", ...flags, "--out", "out"], made)).code).toBe(2);
    expect(files.filter((file) => existsSync(join(made.cwd, file)))).toEqual([]);
  },
);

test("results name the version that the user's code ran on", async () => {
  const made = project();
  mkdirSync(join(made.cwd, "node_modules/langchain"), { recursive: true });
  made.write("node_modules/langchain/package.json", { version: "1.6.0" });
  mkdirSync(join(made.cwd, "node_modules/ai"));
  made.write("node_modules/ai/package.json", { version: "6.0.0" });
  made.write("package.json", { dependencies: { ai: "^6" } });
  made.write("loop.js", loopFile(""));
  await runCli(runOf("./loop.js"), made);
  expect(made.results().provenance.packages).toEqual({ langchain: "1.6.0", ai: "6.0.0" });
  await runCli(runOf("langgraph,./agent.json"), made);
  const { version } = JSON.parse(readFileSync(join(ROOT, "node_modules/langchain/package.json")));
  expect(made.results().provenance.packages).toMatchObject({
    langchain: version,
    "langchain (./agent.json)": "1.6.0",
  });
});

test("a workload's helpers end with the run, and four calls give no CPU figure", async () => {
  const made = project();
  const top = `import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
for (const stdio of ["inherit", "ignore"]) appendFileSync("pids", spawn("sleep", ["300"], { stdio }).pid + " ");`;
  made.write("task.js", taskFile({ top }));
  const quick = ["--quick", "--no-warm-up", "--concurrency", "1", "--rounds", "1"];
  const { code, stdout } = await runCli(
    ["run", "--workload", "./task.js", "--loops", "handwritten", ...quick],
    made,
  );
  expect(code).toBe(0);
  const pids = readFileSync(join(made.cwd, "pids"), "utf8").trim().split(" ");
  expect(pids.length).toBeGreaterThanOrEqual(4);
  expect(pids.filter(isRunning)).toEqual([]);
  expect(made.results().rows[0].metrics).toMatchObject({
    runs: 2,
    modelCalls: 2,
    cpuMsPerCall: null,
  });
  expect(stdout).toContain("too few calls for a figure");
});
