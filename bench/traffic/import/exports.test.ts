import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCli, tempFolder } from "../../../testing/cli.ts";
import { DATA, imported, jsonLines, NO_DATA, said, user } from "../../../testing/traffic.ts";
import { callsOf } from "../conversation.ts";
import { turnsOf } from "../turns.ts";
import { Redaction } from "./redact.ts";

const T = 1_760_000_000_000;
const iso = (ms) => new Date(T + ms).toISOString();
const system = (content) => ({ role: "system", content });
const ASK = {
  role: "assistant",
  tool_calls: [
    { id: "c1", function: { name: "ask", arguments: '{"task":"Will it rain this afternoon?"}' } },
  ],
};
const WORDS = "Should I water the roses?";
const FIRST = [system("You lead."), user(`The gardener asks: ${WORDS}`)];
const SECOND = [...FIRST, ASK, { role: "tool", tool_call_id: "c1", content: "Rain at three." }];

/** A lead that asks a sub-agent, and a second turn that sends no history. */
const TREE = [
  { id: "root", from: 0, to: 900, words: WORDS },
  { id: "a", parent: "root", from: 10, to: 200, input: FIRST, output: ASK },
  { id: "tool", parent: "root", from: 210, to: 610, tool: "ask" },
  {
    id: "b",
    parent: "tool",
    from: 220,
    to: 600,
    input: [system("You forecast."), user("Will it rain this afternoon?")],
    output: said("Rain at three."),
  },
  { id: "c", parent: "root", from: 620, to: 890, input: SECOND, output: said("No.") },
  { id: "next", trace: "u", from: 2_000, to: 2_400, words: "And the beans?" },
  {
    id: "d",
    trace: "u",
    parent: "next",
    from: 2_010,
    to: 2_300,
    input: [system("You lead."), user("And the beans?")],
    output: said("Yes."),
  },
].map((one) => ({ trace: "t", ...one }));

const genAi = ({ words, tool, input, output }) => ({
  "gen_ai.conversation.id": "s1",
  "gen_ai.operation.name": input ? "chat" : tool ? "execute_tool" : "invoke_agent",
  "gen_ai.tool.name": tool,
  "gen_ai.input.messages": JSON.stringify(input ?? (words && [user(words)])),
  "gen_ai.output.messages": JSON.stringify(output && [output]),
  ...(input && { "gen_ai.usage.input_tokens": 100, "gen_ai.response.time_to_first_chunk": 0.05 }),
});
const flat = (one, attributes = genAi(one)) => ({
  trace_id: one.trace,
  span_id: one.id,
  parent_span_id: one.parent,
  name: "chat",
  start_time: iso(one.from),
  end_time: iso(one.to),
  attributes,
});
const bare = (one) =>
  one.input
    ? { ...genAi(one), "gen_ai.input.messages": undefined, "gen_ai.output.messages": undefined }
    : genAi(one);
const eventsOf = ({ input = [], output }) => [
  ...input.map((message) => [`gen_ai.${message.role}.message`, message]),
  ...(output ? [["gen_ai.choice", { message: output }]] : []),
];

const FORMS = {
  "flat spans": TREE.map((one) => flat(one)),
  "spans that were exported twice": [...TREE, ...TREE.toReversed()].map((one) => flat(one)),
  "two instrumentations side by side": TREE.flatMap((one) => [
    flat(one),
    ...(one.input ? [{ ...flat({ ...one, id: `${one.id}2` }), name: "SDK" }] : []),
  ]),
  Jaeger: [
    {
      data: [
        {
          spans: TREE.map((one) => ({
            traceID: one.trace,
            spanID: one.id,
            references: one.parent ? [{ spanID: one.parent }] : [],
            startTime: (T + one.from) * 1e3,
            duration: (one.to - one.from) * 1e3,
            tags: Object.entries(genAi(one)).map(([key, value]) => ({ key, value })),
          })),
        },
      ],
    },
  ],
  "span events": TREE.map((one) => ({
    ...flat(one, bare(one)),
    events: eventsOf(one).map(([name, body]) => ({
      name,
      attributes: { "gen_ai.event.content": JSON.stringify(body) },
    })),
  })),
  "log records": [
    ...TREE.map((one) => flat(one, bare(one))),
    {
      resourceLogs: [
        {
          scopeLogs: [
            {
              logRecords: TREE.flatMap((one) =>
                eventsOf(one).map(([eventName, body]) => ({
                  traceId: one.trace,
                  spanId: one.id,
                  eventName,
                  body: { stringValue: JSON.stringify(body) },
                })),
              ),
            },
          ],
        },
      ],
    },
  ],
  "the AI SDK's spans": TREE.map((one) =>
    flat(one, {
      "ai.telemetry.metadata.sessionId": "s1",
      "ai.operationId": one.input
        ? "ai.streamText.doStream"
        : one.tool
          ? "ai.toolCall"
          : "ai.streamText",
      "ai.toolCall.name": one.tool,
      "ai.prompt": JSON.stringify({ prompt: one.words }),
      "ai.prompt.messages": JSON.stringify(one.input),
      "ai.response.text": one.output?.content,
      "ai.response.toolCalls": JSON.stringify(one.output?.tool_calls),
      "ai.response.msToFirstChunk": 50,
      "ai.usage.inputTokens": 100,
    }),
  ),
  LangSmith: TREE.toReversed().map((one) => ({
    id: one.id,
    trace_id: one.trace,
    parent_run_id: one.parent,
    session_id: "the project",
    name: one.tool,
    run_type: one.input ? "llm" : one.tool ? "tool" : "chain",
    start_time: iso(one.from).replace("Z", ""),
    end_time: iso(one.to).replace("Z", ""),
    first_token_time: iso(one.from + 50),
    extra: { metadata: { thread_id: "s1" } },
    inputs: {
      messages: one.input
        ? [one.input.map(({ role, ...kwargs }) => ({ lc: 1, id: [`${role}Message`], kwargs }))]
        : [["user", one.words]],
    },
    outputs: {
      generations: [
        [
          {
            message: {
              kwargs: { type: "ai", ...one.output, usage_metadata: { input_tokens: 100 } },
            },
          },
        ],
      ],
    },
  })),
  Langfuse: ["t", "u"].map((id) => ({
    id,
    timestamp: iso(0),
    sessionId: "s1",
    observations: TREE.filter(({ trace }) => trace === id).map((one) => ({
      id: one.id,
      traceId: id,
      parentObservationId: one.parent,
      name: one.tool,
      type: one.input ? "GENERATION" : one.tool ? "TOOL" : "SPAN",
      startTime: iso(one.from),
      endTime: iso(one.to),
      completionStartTime: iso(one.from + 50),
      input: JSON.stringify(one.input ?? one.words),
      output: one.output,
      usageDetails: { input: 40, input_cache_read: 60 },
    })),
  })),
};

test.each(Object.entries(FORMS))("%s give the tree's turns, words and times", (_, records) => {
  const { totals, skipped, recording } = imported(jsonLines(records));
  expect([totals, skipped.counts]).toEqual([
    { conversations: 1, turns: 2, calls: 4, toolCalls: 1, inputTokens: 400 },
    [],
  ]);
  const [conversation] = recording.conversations;
  expect(turnsOf(conversation).map(({ messages, answer }) => [messages[0].text, answer])).toEqual([
    [WORDS, "No."],
    ["And the beans?", "Yes."],
  ]);
  expect(callsOf(conversation)[0]).toMatchObject({
    toolMs: [400],
    reply: { pace: { totalMs: 190, firstMs: 50 } },
  });
});

test("LiteLLM's calls are joined by a session, or else by their history", () => {
  const logs = (session) =>
    TREE.filter(({ input }) => input).map(({ id, from, to, input, output }) => ({
      id,
      trace_id: session ?? id,
      call_type: "acompletion",
      startTime: (T + from) / 1e3,
      endTime: (T + to) / 1e3,
      messages: input,
      response: { choices: [{ message: output }], usage: { prompt_tokens: 100 } },
    }));
  expect(imported(jsonLines(logs("s1"))).totals).toMatchObject({
    conversations: 1,
    turns: 2,
    calls: 4,
  });
  expect(imported(jsonLines(logs())).totals).toMatchObject({
    conversations: 2,
    turns: 2,
    calls: 4,
  });
});

describe("what an exporter lost is skipped as that", () => {
  const [, call, , , , , whole] = TREE;
  const inputs = JSON.stringify(FIRST);
  const openInference = {
    "openinference.span.kind": "LLM",
    "llm.input_messages.0.message.content": "Hi",
    "llm.output_messages.0.message.content": "Hello",
  };
  test.each([
    [
      { ...flat(call, openInference), dropped_attributes_count: 4 },
      "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
    ],
    [
      flat(call, { ...genAi(call), "gen_ai.input.messages": inputs.slice(0, 50) }),
      "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
    ],
    [flat({ ...call, input: [system("Help."), { role: "user" }] }), "a user message with no text"],
    [{ id: "r", run_type: "llm", inputs: {}, outputs: {} }, "LANGSMITH_HIDE_INPUTS"],
    [
      {
        id: "l",
        call_type: "completion",
        messages: [user("redacted-by-litellm")],
        response: { choices: [] },
      },
      "turn_off_message_logging",
    ],
  ])("%#", (record, setting) => {
    const { totals, skipped } = imported(jsonLines([record, flat(whole)]));
    expect([totals.calls, skipped.counts]).toEqual([
      1,
      [{ count: 1, reason: expect.stringContaining(setting) }],
    ]);
  });
});

test("each item of a reply is read, and counts that contradict each other are flagged", () => {
  const item = (at, field, value) => [`llm.output_messages.${at}.message.${field}`, value];
  const attributes = Object.fromEntries([
    ["openinference.span.kind", "LLM"],
    ["llm.input_messages.0.message.content", "Are rye and spelt in stock?"],
    item(0, "role", "assistant"),
    ...[1, 2].map((at) => item(at, "tool_calls.0.tool_call.function.name", "stock")),
    ["llm.token_count.prompt", 10],
    ["gen_ai.usage.cache_write.input_tokens", 3_000],
  ]);
  const { totals, doubts } = imported(jsonLines([flat(TREE[1], attributes)]));
  expect(totals).toMatchObject({ calls: 1, toolCalls: 2, inputTokens: 3_010 });
  expect(doubts.counts).toEqual([{ count: 1, reason: expect.stringContaining("contradict") }]);
});

describe("plain data", () => {
  const ROWS = [
    [1, "user", "Where is it?"],
    [2, "user", "Are you open?"],
    [1, "assistant", "It shipped.\nIt comes, I hope."],
    [2, "assistant", "Until six."],
  ];
  const csv = (delimiter) =>
    ROWS.map(([session, role, text]) => [session, role, `"${text}"`].join(delimiter)).join("\r\n");
  const snapshot = (turns) => ({
    thread: "t",
    messages: [1, 2, 3]
      .slice(0, turns)
      .flatMap((at) => [user(`Question ${at}`), said(`Answer ${at}`)]),
  });
  test.each([
    ["CSV", `session_id,role,content\n${csv(",")}`],
    [
      "a spreadsheet's CSV",
      `\ufeffChats of May;;\r\n\r\nSession ID;Role;Content\r\n${csv(";")}\r\n;;\r\n`,
    ],
    [
      "a spreadsheet's Unicode text",
      Buffer.from(`\ufeffthread\tspeaker\ttext\r\n${csv("\t")}`, "utf16le"),
    ],
    [
      "JSON Lines",
      jsonLines(ROWS.map(([session_id, role, content]) => ({ session_id, role, content }))),
    ],
  ])("rows as %s give each session", (_, content) => {
    const { conversations } = imported(content).recording;
    expect(conversations.map(({ threads }) => threads[0].messages.map(({ text }) => text))).toEqual(
      [
        [ROWS[0][2], ROWS[2][2]],
        [ROWS[1][2], ROWS[3][2]],
      ],
    );
  });

  test.each([
    ["1/3/2026 9:02 PM", "1/3/2026 10:00 AM", "Q1"],
    ["01.02.2026 00:01", "31.01.2026 23:59", "Q1"],
    ["soon", "earlier", "Q2"],
  ])("rows at %s and %s begin with %s", (late, early, first) => {
    const rows = [
      `user,Q2,${late}`,
      `assistant,A2,${late}`,
      `user,Q1,${early}`,
      `assistant,A1,${early}`,
    ];
    const { recording, doubts } = imported(["role,content,timestamp", ...rows].join("\n"));
    expect(recording.conversations[0].threads[0].messages[0].text).toBe(first);
    expect(doubts.counts).toHaveLength(Number(first === "Q2"));
  });

  test("snapshots of one thread, in any order, are one conversation", () => {
    expect(imported(jsonLines([1, 3, 2].map(snapshot))).totals).toMatchObject({
      conversations: 1,
      calls: 3,
    });
  });
});

describe("a recording that a team may commit", () => {
  test("holds no key or token", () => {
    const text = 'Use sk-proj-0123456789abcdefgh, or {"access_token": "madeUp0123456789"}.';
    const { path } = imported(jsonLines([{ messages: [user(text), said("Done.")] }])).recording;
    expect(readFileSync(path, "utf8")).not.toContain("0123456789");
  });

  test("has one stand-in of about the same length for each address and number", () => {
    const redaction = new Redaction();
    const kept =
      "Order 4512345678901235 of 2026-03-04 10:15:00, 03-04-2026, costs 1,250.00 at 1760000000000.";
    const text = `Mail:\nann.lee@shop.test, +1 (415) 555-0134, 4111 1111 1111 1111. ${kept}`;
    const plain = redaction.of(text);
    expect(plain).toMatch(
      /^Mail:\nuser1@example.com, \+1 \(\d{3}\) \d{3}-\d{4}, 4\d{3}( \d{4}){3}\. /,
    );
    expect(plain).not.toMatch(/555-0134|1111 1111/);
    expect(plain).toContain(kept);
    expect(JSON.parse(redaction.of(JSON.stringify(text)))).toBe(plain);
    expect(redaction.of("It is 4155550134")).toContain(
      plain.split(", ")[1].replace(/\D/g, "").slice(1),
    );
    expect(redaction.counts).toEqual({ emails: 1, phones: 1, cards: 1 });
    const bare = "4155550199 07700900123 13812345678 555-0132 4111.1111.1111.1111 jo%40shop.test";
    for (const one of bare.split(" ")) expect(redaction.of(`Use ${one}.`)).not.toContain(one);
  });
});

/** Conversations, calls, tool calls and input tokens. */
const REAL = {
  "logs/langsmith/runs.jsonl": [1, 2, 1, 1_559],
  "logs/litellm/standard-logging.jsonl": [1, 2, 0, 136],
  "logs/langfuse/pydantic-ai-tools-2025-12-04.trace.json": [1, 4, 4, 1_315],
  "logs/strands-evals/openai_agents_genai_live_spans.json": [1, 8, 5, 1_870],
  "logs/strands-evals/openai_agents_openinference_live_spans.json": [1, 5, 4, 1_228],
  "logs/openinference/all-spans.json": [4, 4, 0, 142],
  "otlp/agentevals/helm_3.json": [1, 2, 1, 4_047],
  "otlp/agentevals/tempo_export_with_batches.json": [1, 2, 1, 4_648],
  "otlp/agent-prism/rag_earnings_agent.json": [1, 1, 0, 629],
};

test.for(
  Object.entries({ ...REAL, "tau-bench/gpt-4o-airline-first-50.json": [50, 642, 282, null] }),
)("the real file %s", ([file, counts], { skip }) => {
  skip(!DATA, NO_DATA);
  const { conversations, calls, toolCalls, inputTokens } = imported(
    readFileSync(join(DATA, file)),
  ).totals;
  expect([conversations, calls, toolCalls, inputTokens]).toEqual(counts);
});

test("the real files play with the calls and tokens that they hold", async ({ skip }) => {
  skip(!DATA, NO_DATA);
  const cwd = tempFolder();
  const files = Object.keys(REAL).map((file) => join(DATA, file));
  const { stdout } = await runCli(["import", ...files, "--out", "r", "--redact"], { cwd });
  expect(stdout).toContain("Names and postal addresses are not found");
  const flags =
    "--loops handwritten --recording r --no-warm-up --profile instant --concurrency 1 --rounds 1";
  await runCli(["run", ...flags.split(" ")], { cwd });
  const [{ metrics }] = JSON.parse(readFileSync(join(cwd, "scratch/workload.json"), "utf8")).rows;
  const total = (at) => Object.values(REAL).reduce((sum, counts) => sum + counts[at], 0);
  expect(metrics).toMatchObject({ runs: total(0), failures: 0, unmatchedCalls: 0 });
  expect(metrics.modelCalls * total(0)).toBeCloseTo(total(1), 1);
  expect(metrics.inputTokens * total(0)).toBeCloseTo(total(3), 1);
  expect(metrics.closingCalls * total(0)).toBeCloseTo(1, 1);
});
