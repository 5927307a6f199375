import { execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  chunk,
  DONE,
  events,
  reply,
  startMockProvider,
} from "../../loops/conformance/mock-provider.ts";
import { runCli, tempFolder } from "../../testing/cli.ts";
import { callsOf, DATA, NO_DATA, said, startGateway, user } from "../../testing/traffic.ts";
import { readRecording } from "./recording.ts";

async function recordFrom(baseUrl) {
  const cwd = tempFolder();
  const flags = ["--base-url", baseUrl, "--record", "r.jsonl", "--out", "out"];
  return { cwd, path: join(cwd, "r.jsonl"), gateway: await startGateway(flags, { cwd }) };
}

async function record(responder) {
  const provider = await startMockProvider([responder]);
  onTestFinished(provider.close);
  return recordFrom(provider.baseUrl);
}

const lengths = (path) => readRecording(path).conversations.map((one) => one.threads[0].calls.size);

test("tau-bench comes through the gateway as 50 conversations and 642 calls", async ({ skip }) => {
  skip(!DATA, NO_DATA);
  const file = join(DATA, "tau-bench/gpt-4o-airline-first-50.json");
  const cwd = tempFolder();
  await runCli(["import", file, "--out", "r.jsonl"], { cwd });
  const provider = await startGateway(["--recording", "r.jsonl"], { cwd });
  const { gateway, path } = await recordFrom(provider.baseUrl);
  const conversations = JSON.parse(readFileSync(file, "utf8")).map(({ traj }) => callsOf(traj));
  await Promise.all(
    conversations.map(async (calls) => {
      for (const { sent } of calls) await gateway.ask(sent);
    }),
  );
  const { stderr } = await gateway.stop();
  expect(stderr).toContain("50 conversations, with 370 turns, 642 calls and 282 tool calls");
  expect(lengths(path).sort()).toEqual(conversations.map((calls) => calls.length).sort());
});

test("twenty equal conversations at once, all with the call id call_0, stay apart", async () => {
  const { gateway, cwd, path } = await record((response, request) => {
    const number = (request.body.messages.length + 1) / 2;
    const calls = [{ name: "find_order", args: { id: "A17" }, id: "call_0" }];
    const usage = { prompt_tokens: 100 * number, completion_tokens: 10 };
    const answer = reply(number < 5 ? { calls, usage } : { text: "Found.", usage });
    setTimeout(() => answer(response, request), request.port % 7);
  });
  async function agent() {
    const messages = [user("Where is A17?")];
    for (let call = 1; call <= 5; call++) {
      const { message } = await gateway.ask(messages);
      messages.push(message, { role: "tool", tool_call_id: "call_0", content: "Sent." });
    }
  }
  await Promise.all(Array.from({ length: 20 }, agent));
  await gateway.stop();
  expect(lengths(path)).toEqual(Array(20).fill(5));

  const flags = ["--concurrency", "4", "--rounds", "1", "--loops", "handwritten"];
  const { stderr } = await runCli(["run", "--recording", "r.jsonl", ...flags], { cwd });
  const { rows } = JSON.parse(readFileSync(join(cwd, "scratch/workload.json"), "utf8"));
  expect(rows, stderr).toMatchObject([
    { params: { profile: "recorded" }, metrics: { modelCalls: 5, inputTokens: 1_500 } },
  ]);
});

test("a recording grows with the text, and not with the framing or the history", async () => {
  const words = (number) => Array.from({ length: 1_000 }, (_, at) => ` w${number}x${at}`);
  const { gateway, path } = await record((response, request) => {
    const pieces = words(request.body.messages.length).map((content) => chunk({ content }));
    events(...pieces, chunk({}, "stop"), DONE)(response, request);
  });
  const stream = async ({ baseUrl }, messages) => {
    const body = JSON.stringify({ model: "m", stream: true, messages });
    return (await fetch(`${baseUrl}/chat/completions`, { method: "POST", body })).text();
  };
  const messages = [];
  for (let turn = 1; turn <= 12; turn++) {
    messages.push(user(`Go on with part ${turn}.`));
    await stream(gateway, messages);
    messages.push(said(words(messages.length).join("")));
  }
  await gateway.stop();
  expect(statSync(path).size).toBeLessThan(1.1 * JSON.stringify(messages).length);
  const replay = await startGateway(["--recording", path, "--profile", "instant"]);
  const { message } = await replay.ask(messages.slice(0, -1));
  expect(message.content).toBe(messages.at(-1).content);
});

test.runIf(process.platform === "linux").each([
  ["for a moment", true, [5]],
  ["to the end", false, [2]],
])(
  "a disk that is full %s is named, fails no call, and what was written plays",
  async (...[, freed, calls]) => {
    const { gateway, cwd, path } = await record(reply({ text: "Hello." }));
    const limitFiles = (bytes) =>
      execFileSync("prlimit", ["--pid", `${gateway.pid}`, `--fsize=${bytes}:unlimited`]);
    const messages = [];
    async function turn(text) {
      messages.push(user(text.repeat(5_000)));
      messages.push((await gateway.ask(messages)).message);
      await gateway.ledger(); // The reply is recorded just after it is passed on.
    }
    for (const text of ["a ", "b "]) await turn(text);
    limitFiles(statSync(path).size + 100);
    for (const text of ["c ", "d "]) await turn(text);
    if (freed) limitFiles("unlimited");
    await turn("e ");

    const { code, stderr } = await gateway.stop();
    expect(code).toBe(1);
    expect(stderr).toContain("the disk refused a write to r.jsonl");
    const [{ metrics }] = JSON.parse(readFileSync(join(cwd, "out/gateway.json"), "utf8")).rows;
    expect(metrics).toMatchObject({ modelCalls: 5, failedCalls: 0, inputTokens: 500 });
    expect(lengths(path)).toEqual(calls);
  },
);

test("a recording whose last line is cut short plays without it, and a run says so once", async () => {
  const cwd = tempFolder();
  const talks = ["Hi.", "Bye."].map((text) => [user(text), said("Noted.")]);
  writeFileSync(join(cwd, "talks.json"), JSON.stringify(talks));
  await runCli(["import", "talks.json", "--out", "r.jsonl"], { cwd });
  const path = join(cwd, "r.jsonl");
  const notices = [];
  expect(readRecording(path, (text) => notices.push(text)).conversations).toHaveLength(2);
  expect(notices).toEqual([]);

  writeFileSync(path, readFileSync(path, "utf8").slice(0, -20));
  expect(readRecording(path, () => {}).conversations).toHaveLength(1);
  const flags = "--quick --no-warm-up --profile instant --concurrency 1 --loops handwritten";
  const { code, stderr } = await runCli(["run", "--recording", "r.jsonl", ...flags.split(" ")], {
    cwd,
  });
  expect(code).toBe(0);
  expect(stderr.match(/r\.jsonl, is cut short and was left out/g)).toHaveLength(1);
});
