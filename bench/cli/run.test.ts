import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { projectWith, ROOT, runCli, startCli, TINY_RUN, tempFolder } from "../../testing/cli.ts";

const GUARD = `--import=${join(ROOT, "testing/loopback-only.js")}`;

test.each([[[]], [["--stream"]]])(
  "a run with %j proves parity, stays on loopback, and its report can be rebuilt",
  async (flags) => {
    const cwd = tempFolder();
    const BLOCKED_LOG = join(cwd, "blocked");
    const env = {
      NODE_OPTIONS: GUARD,
      BLOCKED_LOG,
      LANGSMITH_TRACING: "true",
      LANGSMITH_API_KEY: "k",
    };
    writeFileSync(join(cwd, ".env"), "LLM_BASE_URL=https://provider.invalid/v1\nLLM_MODEL=m\n");
    const loops = ["--loops", "handwritten,langgraph,langgraph-default"];
    const run = await runCli([...TINY_RUN, ...loops, ...flags], { cwd, env });
    expect(run.code, run.stderr).toBe(0);
    expect(run.stdout).toMatch(/instant +2 +langgraph /);
    expect(run.stderr).toMatch(/about \d+ s left/);
    expect(readdirSync(cwd).sort()).toEqual([".env", "scratch"]);

    const { rows, parity } = JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8"));
    const [hand, graph, stock] = rows.map(({ metrics }) => metrics);
    expect(rows[0].params).toEqual({
      profile: "instant",
      concurrency: 2,
      stream: flags.length > 0,
    });
    expect(hand).toMatchObject({ runs: 2, failures: 0, modelCalls: 20 });
    expect(hand.cacheReadTokens).toBeGreaterThan(hand.inputTokens / 2);
    expect(graph).toMatchObject({ inputTokens: hand.inputTokens, outputTokens: hand.outputTokens });
    expect(stock.inputTokens).toBeGreaterThan(hand.inputTokens);
    expect(parity).toMatchObject([
      { required: true, runs: 2, firstDifference: null },
      { required: false, firstDifference: expect.any(String) },
    ]);

    const path = join(cwd, "scratch/REPORT.md");
    const report = readFileSync(path, "utf8");
    expect(readFileSync(join(cwd, "scratch/debate.md"), "utf8")).toMatch(
      / --no-warm-up --(stream|profile)/,
    );
    rmSync(path);
    await runCli(["report", "--out", "scratch"], { cwd });
    expect(readFileSync(path, "utf8")).toBe(report);
  },
  120_000,
);

test("the loopback guard notices another host", async () => {
  const cwd = tempFolder();
  const env = { NODE_OPTIONS: GUARD, BLOCKED_LOG: join(cwd, "blocked") };
  await runCli(["ask", "q", "--base-url", "http://provider.invalid/v1", "--timeout", "1"], {
    cwd,
    env,
  });
  expect(readFileSync(env.BLOCKED_LOG, "utf8")).toContain("provider.invalid");
});

test("one changed word on one side fails the run, and is shown", async () => {
  const root = projectWith(
    "loops/langgraph/middleware.ts",
    "new SystemMessage({ content })",
    'new SystemMessage(content.replace("formal", "casual"))',
  );
  const cwd = tempFolder();
  const { code, stderr } = await runCli(TINY_RUN, { cwd, root });
  expect(stderr).toMatch(
    /parity is broken.*turn-1, call 1.*\n +handwritten: .*formal.*\n +langgraph: .*casual/,
  );
  expect(code).toBe(1);
  expect(readdirSync(join(cwd, "scratch"))).toEqual([".gitignore"]);
});

test("a failed debate is counted, has no latency, and fails the run", async () => {
  const root = projectWith(
    "loops/handwritten/index.ts",
    "runAgent(model, spec.tools, request)",
    'runAgent(model, spec.tools, { ...request, limits: { maxSteps: request.key.endsWith("c2-1/turn-1") ? 1 : 6 } })',
  );
  const cwd = tempFolder();
  const { code, stderr } = await runCli([...TINY_RUN, "--loops", "handwritten"], { cwd, root });
  expect(stderr).toMatch(/1 debate failed.*max_steps/);
  expect(code).toBe(1);
  const [row] = JSON.parse(readFileSync(join(cwd, "scratch/debate.json"), "utf8")).rows;
  expect(row.metrics).toMatchObject({ runs: 2, failures: 1 });
  expect(row.rounds[0].samplesMs).toHaveLength(1);
  expect(readFileSync(join(cwd, "scratch/REPORT.md"), "utf8")).toContain("This run failed");
});

test("results of a newer release are not written over", async () => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, "scratch"));
  writeFileSync(join(cwd, "scratch/debate.json"), '{"format":99}');
  const { code, stderr } = await runCli(TINY_RUN, { cwd });
  expect({ code, stderr }).toEqual({
    code: 2,
    stderr: expect.stringMatching(/format 99.*Upgrade/),
  });
  expect(readFileSync(join(cwd, "scratch/debate.json"), "utf8")).toBe('{"format":99}');
});

describe.runIf(existsSync("/proc/self/task"))("a run that is cut short", () => {
  const childrenOf = (pid) =>
    readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ").map(Number);
  const commandOf = (pid) =>
    existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/cmdline`, "utf8") : "";

  test.each([
    ["SIGINT", "main.ts", 130, /interrupted/],
    ["SIGKILL", "main.ts", null, /at once/],
    ["SIGKILL", "worker.ts", 1, /handwritten worker was ended by SIGKILL/],
    ["SIGKILL", "process.ts", 1, /gateway was ended by SIGKILL/],
  ])("by %s to %s leaves no process and no file", async (signal, victim, code, message) => {
    const cwd = tempFolder();
    const run = startCli(["run", "--quick", "--profile", "hosted", "--loops", "handwritten"], {
      cwd,
    });
    await run.printed(/1 at once/);
    const children = childrenOf(run.child.pid);
    expect(children).toHaveLength(3); // The gateway, the worker and the sweeper's shell.
    process.kill(
      [run.child.pid, ...children].find((pid) => commandOf(pid).includes(victim)),
      signal,
    );

    expect(await run.ended).toMatchObject({ code, stderr: expect.stringMatching(message) });
    await expect.poll(() => children.map(commandOf), { timeout: 10_000 }).toEqual(["", "", ""]);
    expect(readdirSync(join(cwd, "scratch")).filter((name) => name[0] !== ".")).toEqual([]);
  });
});
