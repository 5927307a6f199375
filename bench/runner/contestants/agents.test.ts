import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHATS, project, runOf, SERVICE } from "../../../testing/agents.ts";
import { runCli } from "../../../testing/cli.ts";
import { said, user } from "../../../testing/traffic.ts";
import { freePort } from "../../core/port.ts";

const COMMAND = { format: 1, command: ["node", "agent.mjs", `\${HISTORY}`] };

test("a service stands in one table with a loop, and can be the baseline", async () => {
  const { cwd, results } = project({ waitMs: 20, lingersMs: 100, stamps: true });
  const { code, stdout, stderr } = await runCli(
    runOf("handwritten,./agent.json", "--baseline", "support"),
    { cwd },
  );
  expect(code, stderr).toBe(0);
  expect(stderr).toContain("really run");
  const { rows, parity } = results();
  expect(rows.map(({ loop }) => loop)).toEqual(["handwritten", "support"]);
  const { metrics } = rows[1];
  expect(metrics).toMatchObject({
    runs: 6,
    turns: 12,
    failures: 0,
    modelCalls: 4,
    cacheHitRate: 0,
  });
  // A turn has two calls, each after 20 ms, and goes on for 100 ms after its text.
  expect(metrics.ownMsPerCall).toBeGreaterThan(68);
  expect(metrics.firstTextP95Ms).toBeGreaterThan(38);
  expect(metrics.firstTextP95Ms).toBeLessThan(metrics.turnP95Ms - 50);
  expect(metrics.systemChangedMisses).toBeGreaterThanOrEqual(3);
  expect(parity.map(({ loops }) => loops)).toEqual([["support", "handwritten"]]);
  for (const text of [stdout, readFileSync(join(cwd, "scratch/REPORT.md"), "utf8")]) {
    expect(text).toContain("include its own HTTP server");
    expect(text).toContain("Changing text in the system prompt");
    expect(text).toMatch(/handwritten`? over `?support/);
  }
});

test("CPU and memory are those of the whole tree, and its helpers end with it", async () => {
  const helper = "const held = Buffer.alloc(4e8, 1); for (;;) held[0]++;";
  const [alone, helped] = [project({ waitMs: 60 }), project({ waitMs: 60, helper })];
  for (const { cwd } of [alone, helped]) {
    expect((await runCli(runOf("./agent.json"), { cwd })).code).toBe(0);
  }
  const [own, all] = [alone, helped].map(({ results }) => results().rows[0].metrics);
  expect(all.peakRssMb).toBeGreaterThan(own.peakRssMb + 100);
  expect(all.cpuMsPerCall).toBeGreaterThan(own.cpuMsPerCall);
  expect(helped.survivors()).toEqual([]);
});

test("a command gets the history as one argument, which no shell reads", async () => {
  const hostile = `Is "$(touch pwned)" in stock; or \`touch pwned\` and \${PORT}? 有货吗`;
  const chat = { messages: [user(hostile), said("No."), user("And now?"), said("Still not.")] };
  const { cwd, notes, results } = project({}, COMMAND, [chat, ...CHATS.slice(1)]);
  const { code, stderr } = await runCli(runOf("./agent.json"), { cwd });
  expect(code, stderr).toBe(0);
  expect(existsSync(join(cwd, "pwned"))).toBe(false);
  expect(notes().map(({ history }) => history)).toContainEqual([
    user(hostile),
    said("No."),
    user("And now?"),
  ]);
  // Each turn pays for the start of Node, which no sample of living processes would see whole.
  expect(results().rows[0].metrics.cpuMsPerCall).toBeGreaterThan(10);
});

test("a running service is measured through its own port of the gateway, and is left running", async () => {
  const [port, gatewayPort] = [await freePort(), await freePort()];
  const request = { ...SERVICE.request, url: `http://localhost:${port}/chat` };
  const { cwd, results, survivors } = project({}, { format: 1, request, gatewayPort });
  expect((await runCli(runOf("./agent.json"), { cwd })).stderr).toContain("is not running");
  const env = { PORT: String(port), OPENAI_BASE_URL: `http://127.0.0.1:${gatewayPort}/v1` };
  const service = spawn(process.execPath, ["agent.mjs"], { cwd, env });
  onTestFinished(() => void service.kill());
  let printed = "";
  while (!printed.includes("Listening")) printed += await once(service.stdout, "data");
  const { code, stderr } = await runCli(runOf("./agent.json"), { cwd });
  expect(code, stderr).toBe(0);
  expect(results().rows[0].metrics).toMatchObject({
    modelCalls: 4,
    cpuMsPerCall: null,
    peakRssMb: null,
  });
  expect(survivors()).toEqual([service.pid]);
});

test("a rate and a time between turns hold for loops and agents, and no latency includes that time", async () => {
  const { cwd, results } = project();
  const flags = ["--rate", "4", "--think-time", "1.5", "--no-warm-up", "--profile", "instant"];
  const loops = ["--loops", "handwritten,./agent.json", "--recording", "traffic.jsonl"];
  const { code, stderr } = await runCli(["run", ...loops, ...flags, "--quick", "--rounds", "1"], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  expect(results().rows).toHaveLength(2);
  for (const { params, metrics } of results().rows) {
    expect(params).toMatchObject({ arrivalsPerSec: 4, thinkMs: 1500 });
    expect(metrics).toMatchObject({ failures: 0, modelCalls: 4 });
    expect(metrics.meanConcurrency).toBeGreaterThan(2);
    expect(metrics.p50Ms).toBeLessThan(1500);
    expect(metrics.firstTextP95Ms).toBeLessThan(metrics.turnP95Ms + 750);
  }
});

test("the load suite puts closed and open load on an agent", async () => {
  const { cwd, results } = project();
  const flags = runOf("./agent.json", "--suite", "load", "--profile", "fast", "--concurrency", "3");
  const { code, stdout, stderr } = await runCli(flags, { cwd });
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("its own HTTP server");
  const { rows } = results("load");
  expect(rows.map(({ loop, params }) => `${loop} ${params.load}`)).toEqual([
    "support unloaded",
    "support closed",
    "support open",
  ]);
  for (const { metrics } of rows) {
    expect(metrics).toMatchObject({ failures: 0, modelCalls: 4 });
    expect(metrics.unloadedP95Ms).toBeGreaterThanOrEqual(200);
  }
});

test("an agent gets no model key and no tracing, and its secrets reach no result", async () => {
  const { cwd, notes, write } = project({ showsEnv: true, trouble: "refuses" });
  const keys = ["sk-proj-0123456789abcdefgh", "gsk_0123456789abcdefgh", "AIza0123456789abcdefgh"];
  write(".env", `GEMINI_API_KEY=${keys[2]}\n`);
  const env = {
    OPENAI_API_KEY: keys[0],
    GROQ_API_KEY: keys[1],
    MY_SETTINGS: JSON.stringify({ key: keys[0] }),
    SHOP_TOKEN: "shop-0123456789",
    LANGSMITH_TRACING: "true",
  };
  const { stderr } = await runCli(runOf("handwritten,./agent.json", "--quote"), { cwd, env });
  const [{ env: given }] = notes();
  for (const key of keys) expect(JSON.stringify(given)).not.toContain(key);
  expect(given).toMatchObject({
    GEMINI_API_KEY: "dummy-key",
    SHOP_TOKEN: env.SHOP_TOKEN,
    LANGSMITH_TRACING: "false",
    OPENAI_API_BASE: `${given.ANTHROPIC_BASE_URL}/v1`,
  });
  for (const text of [stderr, readFileSync(join(cwd, "scratch/workload.json"), "utf8")]) {
    expect(text).toContain("The agent is starting. [key]");
  }
});
