import { readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { runCli, tempFolder } from "../../testing/cli.ts";
import {
  callsOf,
  DATA,
  FIND_ORDER,
  imported,
  jsonLines,
  lookUp,
  NO_DATA,
  said,
  startGateway,
  supportChat,
  user,
} from "../../testing/traffic.ts";
import { CLOSING_TEXT } from "./conversation.ts";

const POLICY = "Answer from the order book, and be brief. ".repeat(200);
const CHATS = ["A17", "B42", "C9"].map((order) => supportChat(order, POLICY));

let tick = 1000;
const rewrite = (role, change) => (sent) =>
  sent.map((one) => (one.role === role ? { ...one, content: change(one.content) } : one));
/** Keeps the system prompt, and the history from the second latest user message on. */
const trimmed = (sent) => {
  const starts = sent.flatMap(({ role }, at) => (role === "user" ? at : []));
  return [sent[0], ...sent.slice(starts.at(-2) ?? 1)];
};
const stamped = rewrite("system", (text) => `The time is ${tick++}.\n${text}`);
const CLIENTS = {
  "an unchanged request": (sent) => sent,
  "a timestamp in the system prompt": stamped,
  "other tool results": rewrite("tool", () => "Cleared."),
  "a template": rewrite("user", (text) => `<question>\n${text}\n</question>\nBe polite.`),
  "a template in JSON": rewrite("user", (text) => JSON.stringify({ channel: "web", text })),
  "a trimmed history": trimmed,
  "a summarised history": (sent) => trimmed(sent).toSpliced(1, 0, user("So far: a late parcel.")),
};

const gist = ({ content, tool_calls: calls = [] }) => [
  content ?? "",
  ...calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
];

function serve(records, flags = []) {
  return startGateway(["--recording", imported(jsonLines(records)).recording.path, ...flags]);
}

/** The share of calls that got their recorded reply, and the cache hit rate. */
async function play(gateway, calls, change) {
  const totals = { right: 0, input: 0, cached: 0 };
  for (const { sent, reply } of calls) {
    const { message, input, cached } = await gateway.ask(change(sent));
    totals.right += JSON.stringify(gist(message)) === JSON.stringify(gist(reply));
    totals.input += input;
    totals.cached += cached;
  }
  return { right: totals.right / calls.length, hitRate: totals.cached / totals.input };
}

test("a request finds its reply in any order, however the client changes it", async () => {
  const gateway = await serve(CHATS);
  const calls = CHATS.flatMap(callsOf).reverse();
  for (const [name, change] of Object.entries(CLIENTS)) {
    expect((await play(gateway, calls, change)).right, name).toBe(1);
  }
  const { sent, reply } = calls[0];
  const client = new OpenAI({ baseURL: gateway.baseUrl, apiKey: "none" });
  const stream = client.chat.completions.stream({ model: "other", messages: sent });
  expect(await stream.finalContent()).toBe(reply.content);
  expect(await gateway.ledger()).toMatchObject({ unmatchedCalls: 0 });
});

test("a conversation from chat completions plays on Anthropic's protocol", async () => {
  const { baseUrl } = await serve(CHATS);
  const call = { type: "tool_use", id: "toolu_1", name: "find_order", input: { id: "B42" } };
  const messages = [
    CHATS[1][1],
    { role: "assistant", content: [call] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: "Lost." }] },
  ];
  const body = JSON.stringify({ model: "m", max_tokens: 100, system: "Other.", messages });
  const response = await fetch(`${baseUrl}/messages`, { method: "POST", body });
  expect((await response.json()).content).toEqual([{ type: "text", text: CHATS[1][4].content }]);
});

test("a timestamp in the system prompt gets the same replies and a lower hit rate", async () => {
  const gateway = await serve(CHATS);
  const calls = CHATS.flatMap(callsOf);
  expect((await play(gateway, calls, (sent) => sent)).hitRate).toBeGreaterThan(0.8);
  expect(await play(gateway, calls, stamped)).toEqual({ right: 1, hitRate: 0 });
});

test("a call with no place is counted, and a last tool result gets a closing reply", async () => {
  const unfinished = [user("Please look for order Z1 for me."), ...lookUp("Z1", "Not found.")];
  const gateway = await serve([...CHATS, unfinished]);
  expect((await gateway.ask(unfinished)).message.content).toBe(CLOSING_TEXT);

  const quoted = CHATS[0].slice(1, 6).map(({ role, content }) => `${role}: ${content}`);
  const strangers = [
    [user(`Summarise this conversation.\n${quoted.join("\n")}`)],
    [user("What is the capital of Peru?"), said("Lima."), user("Yes, please.")],
  ];
  const recorded = CHATS.flat().map((message) => gist(message));
  for (const messages of strangers) {
    const { message } = await gateway.ask(messages, { tools: undefined });
    expect(recorded).not.toContainEqual(gist(message));
  }
  expect(await gateway.ledger()).toMatchObject({ calls: 3, unmatchedCalls: 2 });
});

test("the provider's count and pace are kept, and a change adds its difference", async () => {
  const [{ sent, reply }] = callsOf(supportChat("A17"));
  const pair = {
    request: { model: "m", messages: sent, tools: [FIND_ORDER] },
    response: { choices: [{ message: reply }], usage: { prompt_tokens: 777 } },
    durationMs: 400,
  };
  const gateway = await serve([pair]);
  const startedAt = performance.now();
  expect((await gateway.ask(sent)).input).toBe(777);
  expect(performance.now() - startedAt).toBeGreaterThan(395);
  const longer = rewrite("system", (text) => text + " more".repeat(50));
  expect((await gateway.ask(longer(sent))).input).toBe(827);
});

test("every call of tau-bench finds its reply, however the client changes it", async ({ skip }) => {
  skip(!DATA, NO_DATA);
  const file = join(DATA, "tau-bench/gpt-4o-airline-first-50.json");
  const cwd = tempFolder();
  await runCli(["import", file, "--out", "r.jsonl"], { cwd });
  const gateway = await startGateway(["--recording", "r.jsonl"], { cwd });
  const calls = JSON.parse(readFileSync(file, "utf8")).flatMap(({ traj }) => callsOf(traj));
  for (const [name, change] of Object.entries(CLIENTS)) {
    expect.soft((await play(gateway, calls, change)).right, name).toBe(1);
  }
});
