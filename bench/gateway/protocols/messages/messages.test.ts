import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { CONVERSATION_HEADER } from "../../../../shared/model/endpoint.ts";
import { FaultyProvider } from "../../../study/suites/faults/provider.ts";
import { simulator } from "../../backends/simulator.ts";
import { Gateway } from "../../server.ts";

const cache_control = { type: "ephemeral" };
const long = " word".repeat(1500);
const text = (words, more = {}) => ({ type: "text", text: words, ...more });
const user = (content) => ({ role: "user", content });
const schema = { type: "object", properties: { q: { type: "string" } } };
const tool = { name: "find", description: "Finds.", input_schema: schema };
const use = { type: "tool_use", id: "a", name: "find", input: { q: "x" } };
const result = { type: "tool_result", tool_use_id: "a", content: "Found." };
const step = (call = use, answer = result) => [
  user(long),
  { role: "assistant", content: [call] },
  user([answer]),
];
const scripts = [
  () => ({ text: "I will look it up.", calls: [{ name: "find", args: use.input }] }),
];

async function start(
  backend = simulator({ profile: "instant", seed: 1, cache: "explicit", scripts }),
) {
  const gateway = await Gateway.start(backend);
  onTestFinished(() => gateway.close());
  const post = async (fields, { path = "messages", conversation = "c" } = {}) => {
    const { statusCode: status, body } = await request(`${gateway.baseUrl}/${path}`, {
      method: "POST",
      headers: { [CONVERSATION_HEADER]: conversation },
      body: JSON.stringify({ model: "m", max_tokens: 99, messages: [user("Hi")], ...fields }),
    });
    if (!fields.stream) return { status, ...(await body.json()) };
    const events = [...(await body.text()).matchAll(/^event: (.+)\ndata: (.+)\n\n/gm)];
    return events.map(([, name, data]) => ({ name, ...JSON.parse(data) }));
  };
  return { gateway, post };
}

test("a prompt has the same tokens in both protocols", async () => {
  const { gateway, post } = await start();
  await post({
    system: [text("Be brief.")],
    tools: [{ ...tool, cache_control }],
    messages: step(),
  });
  const call = { id: "a", type: "function", function: { name: "find", arguments: '{"q":"x"}' } };
  const declared = { name: "find", description: "Finds.", parameters: schema };
  const messages = [
    { role: "system", content: "Be brief." },
    user(long),
    { role: "assistant", content: null, tool_calls: [call] },
    { role: "tool", tool_call_id: "a", content: "Found." },
  ];
  const tools = [{ type: "function", function: declared, cache_control }];
  await post({ tools, messages }, { path: "chat/completions" });
  const [first, second] = gateway.ledger.conversationsOf("c").get("c");
  expect(first.prompt.fingerprint).toBe(second.prompt.fingerprint);
  expect(first.usage.input).toBeGreaterThan(1500);
});

test.each([
  ["the system prompt", { system: [text(long, { cache_control })] }],
  ["the tools", { tools: [{ ...tool, description: long, cache_control }] }],
  ["a tool call", { messages: step({ ...use, cache_control }) }],
  ["a tool result", { messages: step(use, { ...result, cache_control }) }],
  ["the request", { messages: step(), cache_control }],
])("a marker on %s writes, and then reads", async (_place, fields) => {
  const { gateway, post } = await start();
  const [cold, warm] = [(await post(fields)).usage, (await post(fields)).usage];
  const written = cold.cache_creation_input_tokens;
  expect(written).toBeGreaterThan(1500);
  expect(warm).toEqual({
    ...cold,
    cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: written,
  });
  expect(gateway.ledger.totals(["c"]).usage.input).toBe(2 * (cold.input_tokens + written));
});

test("a stream holds the plain reply, in Anthropic's order of events", async () => {
  const { post } = await start();
  const plain = await post({});
  expect(plain).toMatchObject({
    stop_reason: "tool_use",
    content: [text("I will look it up."), { type: "tool_use", name: "find", input: use.input }],
  });
  const events = await post({ stream: true }, { path: "messages?beta=true" });
  expect(events.map(({ name }) => name.replace("content_block_", "")).join(" ")).toMatch(
    /^message_start (start (delta )+stop ){2}message_delta message_stop$/,
  );
  const deltas = events.map(({ delta }) => delta?.text ?? delta?.partial_json ?? "");
  expect(deltas.join("")).toBe('I will look it up.{"q":"x"}');
  expect(events.at(-2)).toMatchObject({ delta: { stop_reason: "tool_use" }, usage: plain.usage });
});

test("refusals have Anthropic's shape", async () => {
  const { post } = await start();
  for (const [fields, words] of [
    [{ max_tokens: undefined }, "max_tokens"],
    [{ messages: [user([null])] }, "messages.0.content.0"],
    [{ messages: [user([result])] }, "answers no open call"],
    [{ system: Array(4).fill(text("a", { cache_control })), cache_control }, "At most 4"],
    [{ messages: [user(" word".repeat(130_000))] }, "prompt is too long"],
  ]) {
    expect(await post(fields)).toEqual({
      status: 400,
      type: "error",
      error: { type: "invalid_request_error", message: expect.stringContaining(words) },
    });
  }
});

const image = { type: "image", source: { type: "url", url: "https://example.test/a.png" } };
const found = { type: "search_result", source: "s", title: "t", content: [text("Found.")] };
const searched = [
  { type: "redacted_thinking", data: "c2VhbGVk" },
  { type: "server_tool_use", id: "s", name: "web_search", input: { query: "x" } },
  { type: "web_search_tool_result", tool_use_id: "s", content: [] },
];

test.each([
  [
    "a system message among the others",
    { messages: [user("Hi"), { role: "system", content: "Be brief." }] },
  ],
  ["an image and a search result", { messages: [user([image, found])] }],
  [
    "a tool reference",
    {
      messages: step(use, { ...result, content: [{ type: "tool_reference", tool_name: "find" }] }),
    },
  ],
  ["a hosted tool", { tools: [{ type: "web_search_20250305", name: "web_search" }] }],
  [
    "its blocks",
    { messages: [user("Hi"), { role: "assistant", content: searched }, user("And?")] },
  ],
  [
    "two replies in a row",
    { messages: step().toSpliced(2, 0, { role: "assistant", content: "Wait." }) },
  ],
])("%s is accepted", async (_, fields) => {
  expect(await (await start()).post(fields)).toMatchObject({ status: 200 });
});

test("max_tokens 0 only warms the cache, here for an hour", async () => {
  const { post } = await start();
  const fields = { system: long, cache_control: { ...cache_control, ttl: "1h" } };
  const { usage, ...reply } = await post({ ...fields, max_tokens: 0 });
  expect(reply).toMatchObject({ content: [], stop_reason: "max_tokens" });
  expect(usage.output_tokens).toBe(0);
  expect(usage.cache_creation.ephemeral_1h_input_tokens).toBeGreaterThan(1500);
  expect((await post(fields)).usage.cache_read_input_tokens).toBe(
    usage.cache_creation_input_tokens,
  );
});

test("count_tokens gives the input of the same request, and is no model call", async () => {
  const { gateway, post } = await start();
  const fields = { model: "claude-sonnet-4-6", tools: [tool], messages: step() };
  const counted = await post(
    { ...fields, max_tokens: undefined },
    { path: "messages/count_tokens" },
  );
  expect(counted).toEqual({ status: 200, input_tokens: (await post(fields)).usage.input_tokens });
  expect(gateway.ledger.totals(["c"]).calls).toBe(1);
});

test("thinking comes with a signature when it is asked for", async () => {
  const { post } = await start();
  const thinking = { type: "adaptive" };
  const [block] = (await post({ thinking })).content;
  expect(block).toMatchObject({ type: "thinking", signature: expect.stringMatching(/./) });
  const deltas = (await post({ thinking, stream: true })).map(({ delta }) => delta);
  expect(deltas).toContainEqual({ type: "signature_delta", signature: block.signature });
});

test("faults come in Anthropic's shape", async () => {
  const { post } = await start(new FaultyProvider({ seed: 1, share: 1 }).backend);
  const seen = new Set();
  for (let index = 0; index < 60; index++) {
    const options = { conversation: `c${index}` };
    const reply = await post({ stream: index % 2 === 0 }, options).catch(() => ({}));
    const last = Array.isArray(reply) ? reply.at(-1) : reply;
    seen.add(`${last?.status ?? last?.name} ${last?.error?.type}`);
  }
  expect([...seen]).toEqual(expect.arrayContaining(["429 rate_limit_error", "error api_error"]));
});

test("a thread continues with its system prompt, tools and history, and an unknown one says so", async () => {
  const { post } = await start();
  const setup = { system: long, tools: [tool] };
  const first = await post({ ...setup, thread: { type: "create" } });
  const answer = user([{ ...result, tool_use_id: first.content.at(-1).id }]);
  const next = (id) =>
    post({ messages: [answer], thread: { type: "continue", previous_message_id: id } });
  const whole = await post({
    ...setup,
    messages: [user("Hi"), { role: "assistant", content: first.content }, answer],
  });
  expect(await next(first.id)).toMatchObject({ status: 200, usage: whole.usage });
  expect(await next(whole.id)).toMatchObject({
    status: 404,
    error: { details: { error_code: "thread_not_found" } },
  });
});
