import { setTimeout } from "node:timers/promises";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { assert, asyncProperty, integer } from "fast-check";
import { request } from "undici";
import { expect, onTestFinished, test, vi } from "vitest";
import { events, forwardTo, json, post, startUpstream, stream } from "../../../testing/upstream.ts";
import { rowOf } from "../../suites/gateway/row.ts";
import { Upstream } from "./upstream.ts";

const HELLO = { model: "m", max_tokens: 100, messages: [{ role: "user", content: "Hello" }] };
const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 };
const completion = (content, counts = usage) => ({
  choices: [{ message: { content }, finish_reason: "stop" }],
  usage: counts,
});
const delta = (content, finish_reason) => ({ choices: [{ delta: { content }, finish_reason }] });
const chat = ({ baseUrl }, body = HELLO, headers) =>
  post(`${baseUrl}/chat/completions`, body, headers);
const error = { code: "overloaded", message: "Try later." };

test.each([
  ["chat/completions", json({ error }), "overloaded: Try later."],
  ["chat/completions", stream(events(delta("Hi"), { error }, "[DONE]")), "Try later."],
  ["chat/completions", stream(events(delta("Hi", "error"), "[DONE]")), "finish reason"],
  ["chat/completions", stream(events(delta("Hi"))), "ended early"],
  ["chat/completions", json("<html>Sign in</html>"), "holds no reply"],
  ["chat/completions", json({ choices: [{ message: { tool_calls: [null] } }] }), "form"],
  ["messages", json({ type: "error", error }), "Try later."],
  [
    "messages",
    stream(events({ type: "message_start", message: {} }, { type: "error", error })),
    "Try later.",
  ],
  ["messages", stream(events({ type: "message_start", message: { content: [] } })), "ended early"],
  ["responses", json({ status: "failed", error, output: [] }), "Try later."],
  ["responses", stream(events({ type: "response.failed", response: { error } })), "Try later."],
  ["responses", stream(events({ type: "error", ...error })), "Try later."],
  [
    "responses",
    stream(events({ type: "response.created", response: { output: [] } })),
    "ended early",
  ],
  ["embeddings", json({ error }), "Try later."],
])("status 200 on %s is a failed call, case %#", async (path, answer, cause) => {
  const gateway = await forwardTo(answer);
  expect((await post(`${gateway.baseUrl}/${path}`, HELLO)).status).toBe(200);
  expect(gateway.statement()).toMatchObject({
    calls: 1,
    failedCalls: 1,
    failures: [{ request: 1, path: `POST /v1/${path}`, cause: expect.stringContaining(cause) }],
  });
});

test("a stream is asked for usage, which the client does not see, however it is cut up", async () => {
  const shown = [
    events({ choices: [], prompt_filter_results: [] }, delta("né"), delta("", "stop")),
    events("[DONE]"),
  ];
  let size = 1;
  const gateway = await forwardTo(async (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    const bytes = Buffer.from(shown.join(events({ choices: [], usage })));
    for (let at = 0; at < bytes.length; at += size) {
      await new Promise((done) => response.write(bytes.subarray(at, at + size), done));
    }
    response.end();
  });
  const body = `{"seed": 9007199254740993, "stream": true, ${JSON.stringify(HELLO).slice(1)}\n`;
  const run = asyncProperty(integer({ min: 1, max: 400 }), async (given) => {
    size = given;
    expect((await chat(gateway, body)).text).toBe(shown.join(""));
  });
  await assert(run, { numRuns: 20 });
  expect(String(gateway.requests[0].body)).toBe(
    body.replace(/}\n$/, ',"stream_options":{"include_usage":true}}\n'),
  );
  const asked = { ...HELLO, stream: true, stream_options: { include_usage: true } };
  expect((await chat(gateway, asked)).text).toContain("prompt_tokens");
  expect((await chat(gateway, { ...asked, stream_options: null })).text).toBe(shown.join(""));
  expect(gateway.statement()).toMatchObject({ usage: { input: 220, output: 44 }, failedCalls: 0 });
});

test.each([
  ["llama.cpp", 4],
  ["another", 2],
])("four calls to the server %s take %i connections", async (server, connections) => {
  const sockets = new Set();
  const gateway = await forwardTo((response, received) => {
    sockets.add(response.socket);
    json(completion("Hi"))(response.setHeader("server", server), received);
  });
  for (let call = 0; call < 4; call++) await chat(gateway, HELLO);
  expect(sockets.size).toBe(connections);
});

test("a provider that refuses stream_options is answered with the flag that stops them", async () => {
  const gateway = await forwardTo(
    json({ error: { message: "Unknown field stream_options" } }, 400),
  );
  await chat(gateway, { ...HELLO, stream: true });
  expect(gateway.statement().failures[0].cause).toContain("--no-ask-usage");
});

test.each([
  ["gzip", gzipSync],
  ["br", brotliCompressSync],
])(
  "headers pass both ways, and a reply in %s is readable and counted",
  async (encoding, compress) => {
    const text = JSON.stringify(completion("Hi"));
    const own = {
      "x-request-id": "r1",
      "x-ratelimit-remaining": "9",
      "set-cookie": ["a=1", "b=2"],
    };
    const gateway = await forwardTo((response) =>
      response
        .writeHead(200, { ...own, "content-encoding": encoding, connection: "x-hop", "x-hop": "1" })
        .end(compress(text)),
    );
    const sent = {
      "api-key": "k",
      "openai-project": "p",
      "user-agent": "mine",
      "accept-encoding": encoding,
    };
    const reply = await post(`${gateway.baseUrl}/chat/completions?api-version=1`, HELLO, {
      ...sent,
      "proxy-authorization": "p",
    });
    expect(reply).toMatchObject({ text, headers: own });
    expect(Object.keys(reply.headers).join()).not.toMatch(/x-hop|content-encoding/);
    const [{ url, headers }] = gateway.requests;
    expect({ url, headers }).toMatchObject({
      url: "/v1/chat/completions?api-version=1",
      headers: sent,
    });
    expect(headers["proxy-authorization"]).toBeUndefined();
    expect(gateway.statement().usage.input).toBe(10);
  },
);

test("any other path passes with its bytes, and is counted apart", async () => {
  const audio = Buffer.from([0xff, 0xfb, 0x0a, 0x80, 0]);
  const gateway = await forwardTo(
    (response, received) =>
      received.url.includes("audio")
        ? response.writeHead(200, { "content-type": "audio/mpeg" }).end(audio)
        : json({ data: [], usage: { prompt_tokens: 7, total_tokens: 7 } })(response, received),
    { apiKey: "sk-of-the-gateway" },
  );
  await post(`${gateway.baseUrl}/embeddings`, { input: "Hi" });
  const { body } = await request(`${gateway.baseUrl}/audio/speech`, { method: "PUT", body: audio });
  expect([Buffer.from(await body.arrayBuffer()), gateway.requests[1].body]).toEqual([audio, audio]);
  expect(gateway.statement()).toMatchObject({
    calls: 2,
    otherCalls: 2,
    failedCalls: 0,
    callsWithoutUsage: 0,
    usage: { input: null },
    otherPaths: [
      { path: "POST /v1/embeddings", tokens: 7 },
      { path: "PUT /v1/audio/speech", tokens: null },
    ],
  });
});

test("the provider judges a request that the gateway cannot read, but not one that is no JSON", async () => {
  const gateway = await forwardTo(json(completion("Hi")));
  expect((await chat(gateway, { messages: [{ role: "robot" }] })).status).toBe(200);
  expect(JSON.parse((await post(`${gateway.baseUrl}/messages`, "{")).text).type).toBe("error");
  expect(gateway.requests).toHaveLength(1);
  expect(gateway.statement()).toMatchObject({
    unreadCalls: 1,
    failedCalls: 1,
    usage: { input: 10 },
  });
});

test.each([
  ["placeholder", 200, completion('<input placeholder="Name">')],
  ["sk-no-key-required", 200, completion("Use sk-no-key-required here.")],
  ["not-needed", 200, completion("That is not-needed.")],
  ["x", 400, { error: { code: "context_length_exceeded", message: "x is too long" } }],
])("the key %s changes no reply", async (key, status, body) => {
  for (const apiKey of [key, undefined]) {
    const gateway = await forwardTo(json(body, status), { apiKey });
    const { text } = await chat(gateway, HELLO, { authorization: `Bearer ${key}` });
    expect(text).toBe(JSON.stringify(body));
  }
});

test("a refused key is not kept even in the masked form that providers quote", async () => {
  const refusal = { error: { code: "invalid_api_key", message: "Incorrect key: sk-pr***Zq81" } };
  const gateway = await forwardTo(json(refusal, 401));
  await chat(gateway);
  expect(gateway.statement().failures[0].cause).toBe(
    'The provider answered 401. "invalid_api_key"',
  );
});

test("Anthropic's requests are never sent to OpenAI, nor OpenAI's to Anthropic", async () => {
  const openAiOnly = await forwardTo(json({}), {
    endpoint: { baseUrl: "https://api.openai.com/v1" },
  });
  const anthropicOnly = await forwardTo(json({}), { endpoint: undefined });
  // Nothing can leave, even if the guard breaks.
  const send = vi.spyOn(Upstream.prototype, "send").mockThrow(new Error("it was to be sent"));
  onTestFinished(() => send.mockRestore());
  expect((await post(`${openAiOnly.baseUrl}/messages`, HELLO)).text).toContain(
    "--anthropic-base-url",
  );
  expect((await chat(anthropicOnly)).text).toContain("with --base-url");
});

test.each([
  [
    "reasoning outside the output",
    { total_tokens: 42, completion_tokens_details: { reasoning_tokens: 30 } },
    10,
    32,
    0,
  ],
  ["cached tokens outside the input", { total_tokens: 112, cached_tokens: 100 }, 110, 2, 0],
  ["a larger total", { total_tokens: 20 }, 10, 10, 1],
  ["a smaller total", { total_tokens: 5 }, 10, 2, 1],
  ["more cached tokens than input", { cached_tokens: 50 }, 60, 2, 1],
])("usage with %s is reconciled", async (_, fields, input, output, unreconciledCalls) => {
  const gateway = await forwardTo(json(completion("Hi", { ...usage, ...fields })));
  await chat(gateway);
  expect(gateway.statement()).toMatchObject({ usage: { input, output }, unreconciledCalls });
  expect(gateway.statement().unreconciled).toHaveLength(unreconciledCalls);
});

test("calls that do not fit under the cap yet wait, and only spending closes it", async () => {
  let [open, most] = [0, 0];
  const counts = { prompt_tokens: 10_000, completion_tokens: 0 };
  const gateway = await forwardTo(
    async (response, received) => {
      most = Math.max(most, ++open);
      await setTimeout(20);
      open--;
      json(completion("Hi", counts))(response, received);
    },
    { cap: { maxTokens: 200_000 } },
  );
  const long = { ...HELLO, messages: [{ role: "user", content: " word".repeat(10_000) }] };
  const burst = async (length) =>
    (await Promise.all(Array.from({ length }, () => chat(gateway, long)))).filter(
      ({ status }) => status === 200,
    ).length;
  expect(await burst(12)).toBe(12);
  expect(most).toBeLessThanOrEqual(3);
  expect(gateway.provider.spending.spent).toEqual({
    tokens: 120_000,
    cost: null,
    stopped: undefined,
  });
  expect(await burst(12)).toBe(3);
  expect(gateway.provider.spending.spent).toMatchObject({
    tokens: 150_000,
    stopped: "--max-tokens 200000",
  });
  expect((await chat(gateway)).status).toBe(200);
});

test("a client that leaves while it waits under the cap is never sent, and blocks no other", async () => {
  const release = Promise.withResolvers();
  const gateway = await forwardTo(
    (response, received) => release.promise.then(() => json(completion("Hi"))(response, received)),
    { cap: { maxTokens: 1_000 } },
  );
  const first = chat(gateway);
  await vi.waitUntil(() => gateway.requests.length === 1);
  const options = { method: "POST", body: JSON.stringify(HELLO), signal: AbortSignal.timeout(300) };
  await expect(fetch(`${gateway.baseUrl}/chat/completions`, options)).rejects.toThrow();
  await vi.waitUntil(() => gateway.statement().failedCalls === 1);
  release.resolve();
  expect([(await first).status, (await chat(gateway)).status]).toEqual([200, 200]);
  expect(gateway.requests).toHaveLength(2);
});

test("a screenshot is not charged to the cap as text", async () => {
  const gateway = await forwardTo(json(completion("Hi")), { cap: { maxTokens: 50_000 } });
  const url = `data:image/png;base64,${"QUJD".repeat(250_000)}`;
  const messages = [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }];
  expect((await chat(gateway, { ...HELLO, messages })).status).toBe(200);
});

test("a stream of over 32 MiB passes whole, and is counted", async () => {
  const piece = {
    id: "x".repeat(220),
    choices: [{ delta: { tool_calls: [{ index: 0, function: { arguments: "abc" } }] } }],
  };
  const text =
    events(piece).repeat(107_000) + events({ ...delta("", "tool_calls"), usage }, "[DONE]");
  expect(text.length).toBeGreaterThan(2 ** 25);
  const gateway = await forwardTo(stream(text));
  expect((await chat(gateway, { ...HELLO, stream: true })).text === text).toBe(true);
  expect(gateway.statement()).toMatchObject({ failedCalls: 0, usage: { output: 2 } });
});

test("a provider that hangs up cuts the client off too", async () => {
  const gateway = await forwardTo((response) =>
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .write(events(delta("Hi")), () => response.destroy()),
  );
  await expect(chat(gateway, { ...HELLO, stream: true })).rejects.toThrow();
  expect(gateway.statement().failures[0].cause).toContain("provider hung up");
});

const step = (input_tokens, output_tokens) => ({ input_tokens, output_tokens });

test.each([
  [
    "a compaction on the server",
    "messages",
    { content: [], usage: { ...step(10, 1), iterations: [step(900, 30), step(10, 1)] } },
    { usage: { input: 910, output: 31 } },
  ],
  [
    "a compaction on its own path",
    "responses/compact",
    { usage: step(900, 30) },
    { usage: { input: 900 } },
  ],
  [
    "usage of zero",
    "chat/completions",
    completion("Hi", { prompt_tokens: 0, completion_tokens: 0 }),
    { callsWithoutUsage: 1 },
  ],
])("%s cannot pass for a cheap call", async (_, path, body, expected) => {
  const gateway = await forwardTo(json(body));
  await post(`${gateway.baseUrl}/${path}`, HELLO);
  await fetch(`${gateway.baseUrl}/responses/resp_1`); // A response that is fetched again was paid for once.
  expect(gateway.statement()).toMatchObject({
    ...expected,
    otherCalls: 1,
    otherPaths: [{ tokens: null }],
  });
});

test("calls with a history that the gateway has not seen go one at a time, and pass no budget on misses", async () => {
  const usage = { ...step(40_000, 1), input_tokens_details: { cached_tokens: 0 } };
  const gateway = await forwardTo(json({ output: [], usage }), { cap: { maxTokens: 50_000 } });
  const body = {
    model: "m",
    input: "More",
    max_output_tokens: 100,
    previous_response_id: "resp_old",
  };
  await Promise.all(Array.from({ length: 5 }, () => post(`${gateway.baseUrl}/responses`, body)));
  expect(gateway.provider.spending.spent).toMatchObject({
    tokens: 80_002,
    stopped: "--max-tokens 50000",
  });
  const { metrics } = rowOf(gateway.statement(), { name: "agent", runs: 1, params: {} });
  expect(metrics).toMatchObject({
    unreadCalls: 2,
    avoidableMisses: null,
    systemChangedMisses: null,
  });
});

test("of two providers, neither gets the caller's key for the other", async () => {
  const anthropic = await startUpstream();
  const gateway = await forwardTo(json({}), { anthropic: { baseUrl: anthropic.origin } });
  const both = { authorization: "Bearer sk-proj-1", "x-api-key": "sk-ant-1" };
  for (const path of ["responses", "messages"])
    await post(`${gateway.baseUrl}/${path}`, HELLO, both);
  await chat(gateway, HELLO, { authorization: "Bearer sk-ant-1" });
  const keys = ({ requests }) =>
    requests.map(({ headers }) => JSON.stringify(headers).match(/sk-\w+/g));
  expect([keys(gateway), keys(anthropic)]).toEqual([[["sk-proj"], null], [["sk-ant"]]]);
});

test("a call that is open when the gateway stops is not blamed on its client", async () => {
  const gateway = await forwardTo(() => {});
  const open = chat(gateway).catch(() => {});
  await vi.waitUntil(() => gateway.requests.length === 1);
  await Promise.all([gateway.close(), open]);
  expect(gateway.statement().failures).toMatchObject([
    { cause: expect.stringContaining("was stopped") },
  ]);
});

test("a client gets the headers before the body, and one that hangs up ends the provider's work", async () => {
  const closed = Promise.withResolvers();
  const gateway = await forwardTo((response) => {
    response.on("close", closed.resolve).writeHead(200, { "content-type": "text/event-stream" });
    response.flushHeaders();
  });
  const response = await fetch(`${gateway.baseUrl}/messages`, { method: "POST", body: "{}" });
  await response.body.cancel();
  await closed.promise;
  expect(gateway.statement().failures).toMatchObject([
    { cause: expect.stringContaining("client hung up") },
  ]);
});
