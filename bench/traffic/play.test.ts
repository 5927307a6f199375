import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, runCli, tempFolder } from "../../testing/cli.ts";
import { imported, jsonLines, lookUp, said, supportChat, user } from "../../testing/traffic.ts";
import { isInstalled } from "../runner/contestants/peers.ts";
import { playedText } from "../suites/sentences.ts";
import { onConversations } from "./play.ts";
import { readRecording } from "./recording.ts";
import { sampleOf } from "./sample.ts";
import { select } from "./selection.ts";

const SAMPLE = join(ROOT, "examples/bookshop.jsonl");
const BOTH = ["--loops", "handwritten,langgraph"];
const TINY = [
  "--quick",
  "--no-warm-up",
  "--profile",
  "instant",
  "--concurrency",
  "3",
  "--rounds",
  "1",
];

async function run(recording, flags, suite = "workload") {
  const cwd = tempFolder();
  const { code, stdout, stderr } = await runCli(["run", "--recording", recording, ...flags], {
    cwd,
  });
  expect(code, stderr).toBe(0);
  const read = (name) => readFileSync(join(cwd, "scratch", name), "utf8");
  return { ...JSON.parse(read(`${suite}.json`)), report: read("REPORT.md"), stdout, stderr };
}

test("both loops play every conversation of the sample, with the same prompts", async () => {
  const { rows, parity, recording, report } = await run(SAMPLE, [...TINY, ...BOTH, "--stream"]);
  expect(parity).toMatchObject([{ required: true, firstDifference: null }]);
  expect(recording).toMatchObject({ conversations: 8, played: 8 });
  expect(report).toMatch(/model-written/i);
  const [answer] = report.split("## The workload suite");
  expect(answer).toContain("Compared with handwritten, with 3 conversations at once");
  expect(answer).toMatch(/- langgraph: .*the same tokens/);
  expect(report).not.toMatch(/not measured/i);
  expect(rows.map(({ loop }) => loop)).toEqual(["handwritten", "langgraph"]);
  for (const { metrics } of rows) {
    expect(metrics).toMatchObject({
      failures: 0,
      unmatchedCalls: 0,
      modelCalls: 35 / 8,
      closingCalls: 1 / 8,
    });
    for (const name of [
      ...["inputTokens", "outputTokens", "cacheReadTokens", "cacheHitRate", "turnP50Ms"],
      ...["turnP95Ms", "firstTextP95Ms", "cpuMsPerCall", "peakRssMb", "ownMsPerCall"],
    ]) {
      expect(metrics[name], name).toBeGreaterThan(0);
    }
  }
});

test("default LangGraph and each installed peer play conversations, whatever model they name", async () => {
  const peers = ["ai-sdk", "pi", "openai-agents", "strands", "deepagents"];
  const required = Boolean(process.env.LOOP_BENCH_REQUIRE_PEERS);
  const loops = ["langgraph-default", ...peers.filter((peer) => required || isInstalled(peer))];
  const blank = [user("Is there a note on order Z1?"), ...lookUp("Z1", ""), said("No.")];
  const records = [supportChat("A17"), blank].map((messages) => ({
    messages,
    model: "gpt-5.2-pro",
  }));
  const { path } = imported(jsonLines(records)).recording;
  const { rows } = await run(path, [...TINY, "--stream", "--loops", loops.join(",")]);
  const metrics = { failures: 0, unmatchedCalls: 0, modelCalls: 3 };
  expect(rows).toMatchObject(loops.map((loop) => ({ loop, metrics })));
}, 240_000);

test("history carries across turns, and equal tool calls get their own results", async () => {
  const { recording } = imported(jsonLines([supportChat("A17")]));
  const answers = [
    "Order A17 is in the depot. Shall I look again?",
    "Order A17 is now on its way.",
  ];
  const seen = [];
  const loop = {
    agent: ({ tools: [tool] }) => ({
      async run({ messages }) {
        seen.push([messages.length, await tool.run({ id: "A17" })]);
        const text = answers[seen.length - 1] ?? "Sorry.";
        return { stop: "answer", text, history: [...messages, { role: "assistant", text }] };
      },
    }),
  };
  const play = onConversations(loop, select(recording, { most: 1, seed: 1 }).conversations);
  expect(await play({ id: "x", number: 0 })).toMatchObject({ stop: "answer", transcript: answers });
  expect(seen).toEqual([
    [1, "A17 is in the depot."],
    [3, "A17 has left the depot."],
  ]);
  expect((await play({ id: "y", number: 0 })).error).toContain("without its recorded answer");
});

test("a quick run plays a seeded sample that is like the whole, and says so", async () => {
  // Short conversations finish first, so they come first in a recording made under load.
  const chats = Array.from({ length: 100 }, (_, number) => [
    user(`Please look into case ${number} for me.`),
    ...Array.from({ length: Math.floor(number / 20) }, (_, at) => lookUp(`${at}`, "Open.")).flat(),
    said(`Case ${number} is open.`),
  ]);
  const { conversations, path } = imported(jsonLines(chats)).recording;
  expect(sampleOf(conversations, 10, 1)).toEqual(sampleOf(conversations, 10, 1));
  expect(sampleOf(conversations, 10, 1)).not.toEqual(sampleOf(conversations, 10, 2));
  const { rows, report, stdout } = await run(path, [...TINY, "--loops", "handwritten"]);
  expect(rows[0].metrics.modelCalls).toBe(3);
  for (const text of [report, stdout]) expect(text).toMatch(/sample of 10 of the 100/);
});

test("a measured process holds no more memory for a large recording", async () => {
  const peakMb = async (count) => {
    const chat = (number) => [
      user(`Tell me about item ${number}.`),
      said(`${number} `.repeat(2_000)),
    ];
    const chats = Array.from({ length: count }, (_, number) => chat(number + 1_000));
    const { path } = imported(jsonLines(chats)).recording;
    const { rows } = await run(path, [...TINY, "--sample", "10", "--loops", "handwritten"]);
    return rows[0].metrics.peakRssMb;
  };
  // The larger file has 40 MB of text.
  expect((await peakMb(4_000)) - (await peakMb(10))).toBeLessThan(15);
});

test("a loop that fails some conversations is named, and gets no ratio", async () => {
  const cwd = tempFolder();
  const source = `import { createLoop as real } from "${join(ROOT, "loops/handwritten/index.ts")}";
    export function createLoop(endpoint) {
      const loop = real(endpoint);
      const run = (spec, request) => {
        const failed = { stop: "error", error: "too long" };
        return loop.agent(spec).run(request).then((result) => ({ ...result, ...(request.messages.length > 5 && failed) }));
      };
      return { close: () => loop.close(), agent: (spec) => ({ run: (r) => run(spec, r) }) };
    }`;
  writeFileSync(join(cwd, "short.js"), source);
  const flags = ["--recording", SAMPLE, ...TINY, "--loops", "handwritten,./short.js"];
  const { code, stderr } = await runCli(["run", ...flags], { cwd });
  expect(stderr).toMatch(/on \.\/short\.js, \d+ conversations failed\. The first: too long/);
  expect(readFileSync(join(cwd, "scratch/REPORT.md"), "utf8")).toContain("no ratio is given");
  expect(code).toBe(1);
});

test("conversations that a workload file cannot play are not called a sample", () => {
  const chats = [supportChat("A17"), [user("Hello there."), said("Hello.")]];
  const wish = { most: 10, seed: 1, ownTools: { file: "task.ts", names: [] } };
  expect(playedText(select(imported(jsonLines(chats)).recording, wish))).toMatch(
    /^Each loop played 1 of the 2 conversations .* ruled out 1\.$/,
  );
});

test("a quick load takes a loop that cannot stream", async () => {
  const loop = join(ROOT, "examples/my-loop.ts");
  const flags = [
    "--suite",
    "load",
    "--quick",
    "--no-warm-up",
    "--concurrency",
    "2",
    "--profile",
    "instant",
  ];
  const { rows } = await run(SAMPLE, [...flags, "--loops", loop], "load");
  expect(rows.find(({ params }) => params.load === "closed").metrics.failures).toBe(0);
});

test("the simulator answers a file of prompts", async () => {
  const { path } = imported("Where is A17?\nWhere is B42?\n").recording;
  const { rows } = await run(path, [...TINY, "--loops", "handwritten"]);
  expect(rows[0].metrics).toMatchObject({ failures: 0, modelCalls: 1, unmatchedCalls: 1 });
});

test("a budget on the cache hit rate fails when a loop adds a timestamp", async () => {
  const cwd = tempFolder();
  const source = `import { createLoop as real } from "${join(ROOT, "loops/handwritten/index.ts")}";
    export function createLoop(endpoint) {
      const loop = real(endpoint);
      const stamped = (spec) => loop.agent({ ...spec, system: performance.now() + spec.system });
      return { close: () => loop.close(), agent: (spec) => ({ run: (r) => stamped(spec).run(r) }) };
    }`;
  writeFileSync(join(cwd, "stamped.js"), source);
  const budget = { suite: "workload", recording: SAMPLE, metric: "cacheHitRate", min: 0.7 };
  const budgets = ["handwritten", "./stamped.js"].map((loop) => {
    return { ...budget, loop, params: { concurrency: 1 } };
  });
  writeFileSync(join(cwd, "b.json"), JSON.stringify({ format: 1, budgets }));
  const { code, stdout, stderr } = await runCli(["check", "--budgets", "b.json"], { cwd });
  expect(stdout, stderr).toMatch(/^pass .*handwritten cacheHitRate/m);
  expect(stdout).toMatch(/^fail .*stamped.js cacheHitRate/m);
  expect(code).toBe(1);
});

const fixture = (name) => join(import.meta.dirname, "fixtures", name);

test("format 1 of a live run opens whole", () => {
  const recording = readRecording(fixture("runs-format-1.jsonl"));
  expect(recording).toMatchObject({ model: "tiny", runs: [{ id: "handwritten-s1r1c1-1" }] });
  expect([...recording.replies.values()].flat()).toHaveLength(20);
});

test.each([
  ["agent-format-1.jsonl", { modelCalls: 2, inputTokens: 200 }],
  ["agent-format-2.jsonl", { modelCalls: 4, inputTokens: 400 }],
  ["agent-format-3.jsonl", { modelCalls: 11, unmatchedCalls: 0 }],
])("%s plays on both loops with its recorded counts", async (name, metrics) => {
  const { rows } = await run(fixture(name), [...TINY, ...BOTH]);
  expect(rows).toMatchObject([{ metrics: { ...metrics, failures: 0 } }, { metrics }]);
});
