import { readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import {
  callsOf,
  FIND_ORDER,
  imported,
  jsonLines,
  lookUp,
  said,
  supportChat,
  user,
} from "../../../testing/traffic.ts";
import { MAX_RECORDING_BYTES } from "../format.ts";

const CHATS = ["A17", "B42"].map((order) => supportChat(order));
const TWO_CHATS = { conversations: 2, turns: 4, calls: 8, toolCalls: 4 };
const records = CHATS.map((messages) => ({ messages, tools: [FIND_ORDER] }));
const reasons = ({ skipped }) => Object.fromEntries(skipped.counts.map((s) => [s.reason, s.count]));
const texts = ({ recording }) =>
  recording.conversations.map((c) => c.threads[0].messages.map((m) => m.text));

describe("transcripts", () => {
  test.each([
    ["JSON Lines", jsonLines(records)],
    ["an indented array", JSON.stringify(records, null, 2)],
    ["tau-bench's traj", JSON.stringify(CHATS.map((traj) => ({ task_id: 1, traj })))],
    ["bare lists of messages", jsonLines(CHATS)],
    ["CRLF with a byte order mark", `\ufeff${jsonLines(records).replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${jsonLines(records)}`, "utf16le")],
  ])("%s gives the same conversations", (_, content) => {
    const result = imported(content);
    expect(result.totals).toEqual({ ...TWO_CHATS, inputTokens: null });
    expect(texts(result)).toEqual(CHATS.map((chat) => chat.slice(1).map((m) => m.content)));
    expect(result.skipped.counts).toEqual([]);
  });

  test("what is left out is counted by reason, and the rest is taken", () => {
    const image = { role: "user", content: [{ type: "text", text: "See" }, { type: "image_url" }] };
    const result = imported(
      jsonLines([
        { messages: [user("Hi"), said("Hello"), user("Bye")] },
        { messages: [image, ...lookUp("A1", "Sent.")] },
        { messages: [user("Nobody answers")] },
        { messages: [{ role: "narrator", content: "Once" }] },
        { colour: "red" },
      ]),
    );
    expect(result.totals).toMatchObject({ conversations: 2, calls: 2, toolCalls: 1 });
    expect(result.undescribedTools).toEqual(["find_order"]);
    expect(reasons(result)).toEqual({
      "a last user message that has no reply": 1,
      "a part of a message that is not text, such as an image": 1,
      "a transcript with no reply to a user message": 1,
      'a message with the unknown role "narrator"': 1,
      "a record of no known form": 1,
    });
  });

  test("each text is stored once, and --limit says what it left out", () => {
    const system = "A long policy. ".repeat(100);
    const chats = ["A", "B", "C"].map((order) => ({ messages: supportChat(order, system) }));
    const result = imported(jsonLines(chats), 2);
    const stored = readFileSync(result.recording.path, "utf8");
    expect([system, "Yes, please."].map((text) => stored.split(text).length - 1)).toEqual([1, 1]);
    expect(reasons(result)).toEqual({ "a conversation past --limit": 1 });
  });
});

test("interleaved pairs are joined, with their pace and usage, and a failed call is left out", () => {
  const [first, second] = CHATS.map((chat) =>
    callsOf(chat).map(({ sent, reply }) => ({
      request: { model: "m", messages: sent, tools: [FIND_ORDER] },
      response: { choices: [{ message: reply }], usage: { prompt_tokens: 50 } },
      durationMs: 700,
    })),
  );
  const failed = { request: first[0].request, status: 429, response: { error: {} } };
  const result = imported(jsonLines([failed, ...first.flatMap((one, at) => [one, second[at]])]));
  expect(result.totals).toEqual({ ...TWO_CHATS, inputTokens: 400 });
  expect(texts(result)).toEqual(texts(imported(jsonLines(records))));
  expect(result.recording.conversations[0].threads[0].calls.get(1).reply.pace).toEqual({
    totalMs: 700,
  });
  expect(reasons(result)).toEqual({ "a call that failed": 1 });
});

describe("traces", () => {
  const span = (spanId, attributes, parentSpanId) => ({
    traceId: "t",
    spanId,
    parentSpanId,
    startTimeUnixNano: "1000000000",
    endTimeUnixNano: "1250000000",
    attributes: Object.entries(attributes).map(([key, value]) => ({
      key,
      value: typeof value === "number" ? { intValue: `${value}` } : { stringValue: value },
    })),
  });
  const document = (...spans) => ({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  const parts = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);
  const current = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": parts("user", "Hi"),
    "gen_ai.output.messages": parts("assistant", "Hello"),
    "gen_ai.usage.input_tokens": 12,
  };
  const older = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": "Hi",
    "gen_ai.completion.0.content": "Hello",
    "gen_ai.usage.prompt_tokens": 12,
  };
  const openInference = {
    "openinference.span.kind": "LLM",
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.content": "Hi",
    "llm.output_messages.0.message.content": "Hello",
    "llm.token_count.prompt": 12,
  };
  const tempo = { batches: [{ instrumentationLibrarySpans: [{ spans: [span("a", current)] }] }] };
  const nested = [span("c", older, "b"), span("b", { "http.method": "POST" }, "a")];

  test.each([
    ["current attributes", JSON.stringify(document(span("a", current)), null, 1)],
    ["older attributes in an array", JSON.stringify([document(span("a", older))])],
    ["OpenInference", jsonLines([document(span("a", openInference))])],
    ["Tempo's batches", JSON.stringify(tempo)],
    ["nested spans on two lines", jsonLines([document(...nested), document(span("a", current))])],
  ])("%s give one call", (_, content) => {
    const result = imported(content);
    expect(result.totals).toMatchObject({ conversations: 1, calls: 1, inputTokens: 12 });
    expect(texts(result)).toEqual([["Hi", "Hello"]]);
    expect(result.recording.conversations[0].threads[0].calls.get(1).reply.pace).toEqual({
      totalMs: 250,
    });
  });

  test.each([
    [{ "gen_ai.operation.name": "chat" }, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"],
    [{ "openinference.span.kind": "LLM" }, "OPENINFERENCE_HIDE_INPUTS"],
    [{ "http.method": "GET" }, "none of the 1 spans is a model call"],
  ])("a trace with only %j says %s", (attributes, remedy) => {
    expect(() => imported(JSON.stringify(document(span("a", attributes))))).toThrow(remedy);
  });
});

test("each line of a text file is a prompt", () => {
  const result = imported("[urgent] Where is A17?\r\n\r\n我的订单在哪里？\n");
  expect(texts(result)).toEqual([["[urgent] Where is A17?"], ["我的订单在哪里？"]]);
  expect(result.totals).toMatchObject({ conversations: 2, calls: 0 });
  expect(result.promptFiles).toHaveLength(1);
});

describe("the command", () => {
  test.each([
    ["", /is empty/],
    [`${jsonLines(records)}{"messages": [}\n`, /line 3/],
    [jsonLines(records).slice(0, -30), /line 2.*cut off/],
    ['{"name": "app", "version": 1}', /line 1 has no list of "messages".*name, version/],
    ['{"format":2,"kind":"recording"}\n{"messages":[]}', /is a recording already/],
    ['{"messages": []}\n{"messages": oops}', /line 2: Unexpected "o"\. Correct/],
    [`// exported\n${jsonLines(records)}`, /starts as text, but line 2 is JSON/],
    [`// exported\n${JSON.stringify(records)}`, /starts as text, but line 2 is JSON/],
    [`~~~json\n${JSON.stringify(records, null, 2)}\n~~~`, /starts as text, but line 2 is JSON/],
    ["interactions:\n- request:\n    body: hello\n", /is a VCR cassette in YAML/],
    ["name: app\nitems:\n  - id: 1\n  - id: 2\n", /is YAML/],
    ["id,prompt,score\n1,Hello,3\n", /no columns for role and content/],
    ["2026-01-01 10:00:00 started\n2026-01-01 10:00:01 ready\n", /a program's log/],
    ['{"log":{"entries":[]}}', /is a HAR file/],
    ["role,content\nuser,Yes, please\n", /row 2 of bad has more cells/],
    ["<!DOCTYPE html><p>Sign in", /is HTML or XML/],
    [Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3]), /is not UTF-8 or UTF-16 text/],
  ])("wrong file %# gets its cause and place, and nothing is written", async (content, cause) => {
    const cwd = tempFolder();
    writeFileSync(join(cwd, "good.jsonl"), jsonLines(records));
    writeFileSync(join(cwd, "bad"), content);
    const { code, stderr } = await runCli(["import", "good.jsonl", "bad", "--out", "r"], { cwd });
    expect(stderr).toMatch(cause);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect({ code, files: readdirSync(cwd) }).toEqual({ code: 2, files: ["bad", "good.jsonl"] });
  });

  test("a file over the limit is refused, and an existing recording is kept", async () => {
    const cwd = tempFolder();
    for (const name of ["huge", "good"]) writeFileSync(join(cwd, name), jsonLines(records));
    truncateSync(join(cwd, "huge"), MAX_RECORDING_BYTES + 1);
    expect((await runCli(["import", "huge", "--out", "r"], { cwd })).stderr).toMatch(/limit/);
    const again = await runCli(["import", "good", "--out", "good"], { cwd });
    expect(again.stderr).toContain("exists already");
    expect(readFileSync(join(cwd, "good"), "utf8")).toBe(jsonLines(records));
  });
});
