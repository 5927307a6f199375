import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHATS, project, runOf, SERVICE } from "../../testing/agents.ts";
import { ROOT, runCli, startCli } from "../../testing/cli.ts";
import { startMcpServer } from "../../testing/mcp-server.ts";
import { startProvider } from "../../testing/provider.ts";
import { said, user } from "../../testing/traffic.ts";
import { json, startUpstream } from "../../testing/upstream.ts";
import { readRecording } from "../traffic/recording.ts";

const STORE_TOKEN = "madeUp0123456789storeToken";
const QUESTIONS = [
  "Is nuclear power safe?",
  "What does wind power cost?",
  "Do bees sleep at night?",
];
/** All three go on with the same bare word. */
const VISITS = QUESTIONS.map((text) => ({
  messages: [user(text), said("Shall I go on?"), user("yes"), said("Done.")],
}));
const RECORD = ["record", "./agent.json", "--from", "traffic.jsonl", "--out"];
const REFRESH = [...RECORD, "traffic.jsonl"];

/** Records the whole agent, and then stops its MCP server. */
async function recorded() {
  const [provider, mcp] = [await startProvider(), await startMcpServer()];
  onTestFinished(mcp.stop);
  const store = await startUpstream((response, received) =>
    setTimeout(json({ found: `Passage ${received.body.length}. `.repeat(40) }), 40, response),
  );
  const backends = { mcp: mcp.url, store: store.origin };
  const url = `http://127.0.0.1:\${PORT}`;
  const made = project(
    backends,
    {
      ...SERVICE,
      format: 2,
      open: { url: `${url}/threads`, body: {}, capture: { THREAD: "thread.id" } },
      request: { url: `${url}/chat`, body: { thread: `\${THREAD}`, message: `\${MESSAGE}` } },
      hosts: Object.fromEntries(Object.values(backends).map((at) => [new URL(at).host, "replay"])),
    },
    VISITS,
  );
  copyFileSync(join(ROOT, "testing/whole-agent.js"), join(made.cwd, "agent.mjs"));
  symlinkSync(join(ROOT, "node_modules"), join(made.cwd, "node_modules"));
  const ended = await runCli([...REFRESH, ...provider.flags], { ...made, env: { STORE_TOKEN } });
  expect(ended.code, ended.stderr).toBe(0);
  const heard = () => [provider, store, mcp].map(({ requests }) => requests.length);
  return { ...made, ...ended, provider, backends, heard };
}

test("a whole agent plays with its provider's calls and tokens, and with no backend", async () => {
  const { cwd, stdout, provider, heard, results, notes } = await recorded();
  expect(stdout).toContain("3 conversations, with 6 turns, 33 calls and 12 tool calls");
  expect(readFileSync(join(cwd, "traffic.jsonl"), "utf8")).not.toContain(STORE_TOKEN);
  expect(readdirSync(join(cwd, "scratch"))).toContainEqual(expect.stringMatching(/traffic.jsonl$/));

  const before = heard();
  const loops = ["--loops", "./agent.json,handwritten", "--recording", "traffic.jsonl"];
  const size = ["--quick", "--no-warm-up", "--concurrency", "1,20"];
  const { code, stderr } = await runCli(["run", ...loops, ...size], { cwd });
  expect(code, stderr).toBe(0);
  expect(heard()).toEqual(before);
  expect(new Set(notes().map(({ message }) => message))).toEqual(new Set([...QUESTIONS, "yes"]));
  const { modelCalls, inputTokens } = provider.logged(3);
  expect(results().rows).toHaveLength(4);
  for (const { metrics } of results().rows) {
    expect(metrics).toMatchObject({ failures: 0, unmatchedCalls: 0, modelCalls });
    expect(Math.abs(metrics.inputTokens / inputTokens - 1)).toBeLessThan(0.02);
  }

  const { metrics } = results().rows.find(({ loop }) => loop === "support");
  const parts = Object.entries(metrics).filter(([name]) => name.startsWith("turnMs:"));
  expect(parts.map(([name]) => name.slice(7))).toEqual(
    expect.arrayContaining([
      "before",
      "model:gpt-4o as the main agent",
      "model:gpt-4o-mini as Safety",
      "tool:research",
      expect.stringMatching(/^host:127/),
    ]),
  );
  expect(metrics["turnMs:model:gpt-4o as the main agent"]).toBeGreaterThan(3 * 20);
  expect(readFileSync(join(cwd, "scratch/REPORT.md"), "utf8")).toContain("largest part");
});

test("a changed outside request, an error event and a lost answer each fail the run", async () => {
  const { cwd, behave, backends } = await recorded();
  for (const [quirks, cause] of [
    [{ top: 500 }, /"top":500.*nearest recorded request is: POST 127.*"top":3/s],
    [{ breaks: true }, /the service sent an error.*Not saved/],
    [{ isSilent: true }, /answer did not reach the user/],
  ]) {
    behave({ ...backends, ...quirks });
    expect(await runCli(runOf("./agent.json"), { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(cause),
    });
  }
});

test("a provider needs a cap, and a cap or Ctrl-C keeps the finished conversations", async () => {
  const [{ cwd, behave }, { flags, requests }] = [project(), await startProvider()];
  const address = flags.slice(0, 2);
  const conversationsIn = (name) => readRecording(join(cwd, name)).conversations;
  expect(await runCli([...RECORD, "a.jsonl", ...address], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--max-tokens"),
  });
  expect([requests, existsSync(join(cwd, "a.jsonl"))]).toEqual([[], false]);

  const capped = await runCli([...REFRESH, ...address, "--max-tokens", "20000"], { cwd });
  expect(capped).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/holds \d of the 6.*cap/),
  });
  expect(conversationsIn("traffic.jsonl")).toHaveLength(CHATS.length);

  behave({ waitMs: 200 });
  const running = startCli([...RECORD, "b.jsonl", ...flags], { cwd });
  await running.printed(/\[2\/6\]/);
  running.child.kill("SIGINT");
  expect((await running.ended).code).toBe(130);
  expect(conversationsIn("b.jsonl").map(({ turns }) => turns.length)).toEqual([2, 2]);
});

test("a command that wraps its task gets a fresh workspace for each conversation", async () => {
  const file = { format: 2, workspace: "work", command: ["node", "./task.mjs", `\${MESSAGE}`] };
  const [{ cwd, write, results }, provider] = [project({}, file), await startProvider()];
  mkdirSync(join(cwd, "work"));
  write("work/log", "The log begins. ");
  write(
    "task.mjs",
    `import { appendFileSync, readFileSync } from "node:fs";
    const content = "Solve this: " + process.argv[2] + " Work with care. ".repeat(50) + readFileSync("log");
    appendFileSync("log", content);
    const body = JSON.stringify({ model: "m", messages: [{ role: "user", content }] });
    const reply = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    console.log((await reply.json()).choices[0].message.content);`,
  );
  write("prompts.txt", QUESTIONS.join("\r\n"));
  const args = ["record", "./agent.json", "--from", "prompts.txt", "--out", "tasks.jsonl"];
  expect((await runCli([...args, ...provider.flags], { cwd })).code).toBe(0);
  const run = await runCli(runOf("./agent.json", "--recording", "tasks.jsonl"), { cwd });
  expect(run.code, run.stderr).toBe(0);
  const { inputTokens } = provider.logged(3);
  expect(inputTokens).toBeLessThan(260);
  expect(results().rows[0].metrics.inputTokens).toBeCloseTo(inputTokens, 1);
  expect(readFileSync(join(cwd, "work/log"), "utf8")).toBe("The log begins. ");
});
