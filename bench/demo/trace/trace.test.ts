import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  reply,
  startMockProvider,
  status,
  unfinished,
} from "../../../loops/conformance/mock-provider.ts";
import { projectWith, runCli, startCli, tempFolder } from "../../../testing/cli.ts";
import { readTrace } from "./format.ts";
import { rerun } from "./rerun.ts";
import { timeline } from "./timeline.ts";

const search = (query) => ({ name: "search_evidence", args: { query } });

async function askAgainst(script, flags = []) {
  const mock = await startMockProvider(script);
  onTestFinished(() => mock.close());
  const path = join(tempFolder(), "t.jsonl");
  const cli = startCli([
    "ask",
    "核电贵吗？",
    "--base-url",
    mock.baseUrl,
    "--trace",
    path,
    ...flags,
  ]);
  return { mock, path, cli };
}

test("a debate traced on one loop runs again on the other, until a prompt changes", async () => {
  const cwd = tempFolder();
  const motion = "城市应当按垃圾量向居民收费";
  await runCli(["debate", motion, "--stream", "--profile", "instant", "--trace", "t.jsonl"], {
    cwd,
  });
  const shown = await runCli(["replay", "t.jsonl"], { cwd });
  expect(shown.stdout.match(/ ms {2}step \d/g)).toHaveLength(20);
  expect(shown.stdout).toMatch(/finished: answer\n$/);

  const again = await runCli(["replay", "t.jsonl", "--loop", "langgraph"], { cwd });
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining("does the same") });

  const root = projectWith("shared/debate/prompts.ts", '"rebuttal"', '"reply"');
  const changed = await runCli(["replay", "t.jsonl", "--loop", "handwritten"], { cwd, root });
  expect(changed.stdout).toMatch(/at run s1\/turn-3\.\n.*rebuttal.*\n.*reply/);
  expect(changed.code).toBe(1);
});

test("failures, bad calls, an overflow and a summary all replay, and an edit is found", async () => {
  const bad = [
    { name: "nope" },
    { name: "search_evidence", args: { query: 1 } },
    { name: "search_evidence", args: '{"q' },
  ];
  const { path, cli } = await askAgainst(
    [
      status(503, "Busy.", { "retry-after": "0" }),
      reply({ calls: [search("nuclear cost"), ...bad], extra: { reasoning_content: "Hm." } }),
      reply({ calls: [search("nuclear waste")] }),
      status(400, { error: { code: "context_length_exceeded" } }),
      reply({ calls: [search("reactor"), search("wind")] }),
      reply({ text: "Dear." }),
    ],
    ["--context-tokens", "1100", "--summarise"],
  );
  expect((await cli.ended).code).toBe(0);
  const trace = readTrace(path);
  expect(trace.lines.filter(({ type }) => type === "compaction").map(({ cause }) => cause)).toEqual(
    ["overflow", "budget"],
  );
  for (const loop of ["handwritten", "langgraph"]) {
    expect((await rerun(trace, loop)).divergence).toBeUndefined();
  }

  trace.lines.find((line) => line.type === "tool_result" && !line.message.isError).message.text +=
    "!";
  expect((await rerun(trace, "handwritten")).divergence.where).toBe("run ask, step 2");
});

test("a trace that a crash cut off opens at any byte, and runs as far as it goes", async () => {
  const { mock, path, cli } = await askAgainst([
    reply({ calls: [search("垃圾 收费")] }),
    unfinished(),
  ]);
  await expect.poll(() => mock.requests.length, { timeout: 30_000 }).toBe(2);
  cli.child.kill("SIGKILL");
  await cli.ended;
  expect(timeline(readTrace(path)).slice(-2)).toEqual([
    expect.stringContaining("step 2"),
    "The trace is cut off here.",
  ]);
  expect(await rerun(readTrace(path), "langgraph")).toEqual({ matched: 6 });

  const bytes = readFileSync(path);
  for (let end = bytes.indexOf("\n"); end < bytes.length; end += 7) {
    const kept = bytes.subarray(0, end);
    writeFileSync(path, kept);
    expect(readTrace(path).lines.length).toBeGreaterThanOrEqual(
      kept.toString().split("\n").length - 2,
    );
  }
});

test("damage before the last line is an error that names the line", () => {
  const lines = readFileSync(join(import.meta.dirname, "fixtures/format-1.jsonl"), "utf8").split(
    "\n",
  );
  const path = join(tempFolder(), "t.jsonl");
  writeFileSync(path, lines.with(2, "{oops").join("\n"));
  expect(() => readTrace(path)).toThrow(/line 3 of the trace .* not JSON/);
});

test("a trace of format 1 opens whole", () => {
  const path = join(import.meta.dirname, "fixtures/format-1.jsonl");
  const [header, ...lines] = readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(readTrace(path)).toEqual({ header, lines });
});
