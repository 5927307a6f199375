import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { reply, startMockProvider, status } from "../../loops/conformance/mock-provider.ts";
import { runCli, startCli, tempFolder } from "../../testing/cli.ts";
import { lookUp, said, user } from "../../testing/traffic.ts";
import { startUpstream } from "../../testing/upstream.ts";

const HELLO = { model: "m", messages: [{ role: "user", content: "Hello" }] };

async function serve(flags = [], options = {}) {
  const cli = startCli(["gateway", "--port", "0", ...flags], options);
  const [baseURL] = await cli.printed(/^http:\/\/127\.0\.0\.1:\d+\/v1$/m);
  async function post(body, headers = {}) {
    const response = await request(`${baseURL}/chat/completions`, {
      method: "POST",
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return { status: response.statusCode, ...(await response.body.json()) };
  }
  return {
    baseURL,
    post,
    ledger: async () => (await fetch(new URL("/ledger", baseURL))).json(),
    stop: (signal = "SIGINT") => cli.child.kill(signal) && cli.ended,
  };
}

test("a stranger's agent runs its tools, and is told of its timestamp and held to a budget", async () => {
  const cwd = tempFolder();
  const gateway = await serve(["--out", "out", "--name", "mine", "--runs", "2", "--quote"], {
    cwd,
  });
  const client = new OpenAI({ baseURL: gateway.baseURL, apiKey: "none", maxRetries: 0 });
  expect((await client.models.list()).data).toMatchObject([{ id: "simulator" }]);

  const days = { type: "integer", minimum: 3 };
  const parameters = { type: "object", properties: { days }, required: ["days"] };
  const history = [{ role: "user", content: [{ type: "text", text: "Will it rain?" }] }];
  const ask = (second) => ({
    model: "gpt-4o",
    tools: [{ type: "function", function: { name: "forecast", parameters } }],
    response_format: { type: "json_schema", json_schema: { name: "f", schema: parameters } },
    messages: [
      { role: "system", content: `<b>10:15:0${second}` },
      { role: "developer", content: "Be brief and kind. ".repeat(400) },
      ...history,
    ],
  });
  const { message } = (await client.chat.completions.create(ask(1))).choices[0];
  expect(message.tool_calls).toMatchObject([
    { function: { name: "forecast", arguments: '{"days":3}' } },
  ]);
  history.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "No." });
  expect(await client.chat.completions.stream(ask(2)).finalContent()).toBe('{"days":3}');

  const ledger = await gateway.ledger();
  expect(ledger).toMatchObject({ calls: 2, cacheHitRate: 0, causes: [{ cause: "systemChanged" }] });
  const { code, stdout } = await gateway.stop("SIGTERM");
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /Request 2 lost \d+ tokens.*request 1 at messages\[0\].*10:15:01.*10:15:02/,
  );
  const read = (name) => readFileSync(join(cwd, "out", name), "utf8");
  expect(JSON.parse(read("gateway.json")).rows).toMatchObject([
    {
      loop: "mine",
      metrics: { modelCalls: 1, inputTokens: ledger.usage.input / 2, cost: ledger.cost / 2 },
    },
  ]);
  await runCli(["report", "--out", "out", "--quote"], { cwd });
  expect(read("REPORT.md")).toMatch(/`Request 2 lost [^`]*<b>[^`]*`/);

  const budgets = [
    { suite: "gateway", loop: "mine", params: {}, metric: "cacheHitRate", min: 0.4 },
  ];
  writeFileSync(join(cwd, "budgets.json"), JSON.stringify({ format: 1, budgets }));
  const check = await runCli(["check", "--results", "out", "--budgets", "budgets.json"], { cwd });
  expect(check.code, check.stderr).toBe(1);
  expect(check.stdout).toContain("cacheHitRate");
});

test("bad requests get a 4xx in OpenAI's shape, and the gateway serves on", async () => {
  const { post, ledger } = await serve();
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
  const withMessage = (fields) => `{"model":"m","messages":[{"role":"user",${fields}}]}`;
  const cases = [
    [400, "{"],
    [400, "null"],
    [400, deep],
    [400, { ...HELLO, messages: [] }],
    [400, { ...HELLO, messages: [{ role: "user", content: [null] }] }],
    [400, { ...HELLO, tools: [{}] }],
    [400, withMessage(`"content":[{"type":"image_url","image_url":${deep}}]`)],
    [400, withMessage(`"name":${deep}`)],
    [400, `${JSON.stringify(HELLO).slice(0, -1)},"metadata":${deep}}`],
    [413, withMessage(`"content":"${"a".repeat(17 * 2 ** 20)}"`)],
    [431, HELLO, { "x-long": "a".repeat(20_000) }],
    [403, HELLO, { origin: "https://example.com" }],
    [403, HELLO, { host: "example.com" }],
    [403, HELLO, { "sec-fetch-site": "cross-site" }],
  ];
  for (const [expected, body, headers] of cases) {
    const error = { message: expect.any(String), type: "invalid_request_error" };
    expect(await post(body, headers)).toMatchObject({ status: expected, error });
  }
  expect(await post({ ...HELLO, tools: null })).toMatchObject({ status: 200 });
  const { usage, failures } = await ledger();
  expect(usage.input).toBeGreaterThan(0);
  expect(failures.map(({ status }) => status)).toEqual(cases.map(([status]) => status));
});

test.each([
  ["its own key", { LLM_API_KEY: "sk-of-the-gateway" }, "sk-of-the-gateway"],
  ["the caller's key", {}, "sk-of-the-caller"],
])(
  "a provider gets the request unchanged with %s, which goes nowhere else",
  async (_, env, key) => {
    const refusal = status(401, { error: { message: `Bad key ${key}` } });
    const provider = await startMockProvider([reply({ text: "Hi" }), refusal]);
    onTestFinished(provider.close);
    const cwd = tempFolder();
    const gateway = await serve(["--base-url", provider.baseUrl, "--out", "out"], { cwd, env });
    const body = { ...HELLO, temperature: 0.3 };
    const headers = { authorization: "Bearer sk-of-the-caller" };
    expect(await gateway.post(body, headers)).toMatchObject({ status: 200 });
    expect(provider.requests[0].body).toEqual(body);
    expect(provider.requests[0].headers.authorization).toBe(`Bearer ${key}`);

    const refused = await gateway.post(body, headers);
    const ledger = await gateway.ledger();
    expect(refused.status).toBe(401);
    expect(ledger).toMatchObject({ calls: 2, failedCalls: 1, cacheHitRate: null, cost: null });
    const ended = await gateway.stop();
    const results = JSON.parse(readFileSync(join(cwd, "out/gateway.json"), "utf8"));
    expect(results.rows[0].metrics).toMatchObject({ inputTokens: 100, avoidableMisses: null });
    expect(JSON.stringify([ledger, ended, results])).not.toContain("sk-of");
    expect(refused.error.message).toBe(`Bad key ${env.LLM_API_KEY ? "[key]" : key}`);
  },
);

test("a cap needs an output limit, and counts every choice", async () => {
  const provider = await startMockProvider([reply({ text: "Hi" })]);
  onTestFinished(provider.close);
  const { post, stop } = await serve(["--base-url", provider.baseUrl, "--max-tokens", "2000"]);
  expect(await post(HELLO)).toMatchObject({ status: 400, error: { code: "no_output_limit" } });
  expect(await post({ ...HELLO, max_tokens: 500 })).toMatchObject({ status: 200 });
  expect(await post({ ...HELLO, max_tokens: 500, n: 4 })).toMatchObject({ status: 403 });
  expect(provider.requests).toHaveLength(1);
  expect(await stop()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--max-tokens 2000"),
  });
});

test("a taken port and an unusable folder are refused at once, and no calls store nothing", async () => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, "file"), "");
  const first = await serve(["--out", "out"], { cwd });
  for (const [flags, said] of [
    [["--port", new URL(first.baseURL).port], "Choose another"],
    [["--out", "file/out"], "output folder"],
  ]) {
    const result = await runCli(["gateway", ...flags], { cwd });
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(said) });
  }
  expect((await first.stop()).code).toBe(1);
  expect(existsSync(join(cwd, "out/gateway.json"))).toBe(false);
});

test.each([0, 1])(
  "refused calls are named and fail the gate, beside %i good ones",
  async (good) => {
    const cwd = tempFolder();
    const { baseURL, post, stop } = await serve(["--out", "out"], { cwd });
    await fetch(`${baseURL}/embeddings?key=hidden`, { method: "POST", body: "{}" });
    await post({ model: "m" });
    if (good) await post(HELLO);
    const { stdout } = await stop();
    expect(stdout).toMatch(
      /2 calls failed.\n.*1, POST \/v1\/embeddings: .*no such path.*\n.*2, POST \/v1\/chat\/completions: .*messages/,
    );
    expect(readFileSync(join(cwd, "out/REPORT.md"), "utf8")).toContain("1, POST /v1/embeddings`");
    const budgets = [{ suite: "gateway", loop: "agent", params: {}, metric: "modelCalls", max: 9 }];
    writeFileSync(join(cwd, "budgets.json"), JSON.stringify({ format: 1, budgets }));
    const check = await runCli(["check", "--results", "out", "--budgets", "budgets.json"], { cwd });
    expect(check).toMatchObject({ code: 1, stdout: expect.stringContaining("2 calls failed") });
  },
);

test("each of two providers gets its own requests and its own key", async () => {
  const [openai, anthropic] = [await startUpstream(), await startUpstream()];
  const env = {
    LLM_BASE_URL: `${openai.origin}/v1`,
    LLM_API_KEY: "sk-for-openai",
    LLM_ANTHROPIC_BASE_URL: anthropic.origin,
    LLM_ANTHROPIC_API_KEY: "sk-for-anthropic",
  };
  const { baseURL } = await serve(["--live", "--no-ask-usage"], { env });
  const [bearer, version] = [{ authorization: "Bearer unused" }, { "anthropic-version": "1" }];
  const body = JSON.stringify({ ...HELLO, stream: true });
  for (const [path, headers] of [
    ["chat/completions", bearer],
    ["responses", {}],
    ["messages", { "x-api-key": "unused" }],
    ["messages/count_tokens", {}],
  ]) {
    await fetch(`${baseURL}/${path}`, { method: "POST", headers, body });
  }
  for (const headers of [bearer, version]) await fetch(`${baseURL}/models`, { headers });
  const seen = ({ requests }) =>
    requests.map(({ url, headers }) => [url, headers.authorization, headers["x-api-key"]]);
  expect(seen(openai)).toEqual(
    ["chat/completions", "responses", "models"].map((path) => [
      `/v1/${path}`,
      "Bearer sk-for-openai",
      undefined,
    ]),
  );
  expect(seen(anthropic)).toEqual(
    ["messages", "messages/count_tokens", "models"].map((path) => [
      `/v1/${path}`,
      undefined,
      "sk-for-anthropic",
    ]),
  );
  expect(String(openai.requests[0].body)).toBe(body);
});

test("a caller's key in a tool result is stored and printed nowhere, even in part", async () => {
  const key = `sk-${"Zq81".repeat(40)}`;
  const cwd = tempFolder();
  const provider = await serve();
  const gateway = await serve(
    ["--base-url", provider.baseURL, "--out", "out", "--record", "r.jsonl"],
    { cwd },
  );
  const history = (result) => [
    user("Look."),
    ...lookUp("1", result),
    said("Done."),
    user(" word".repeat(2000)),
  ];
  const headers = { "x-api-key": key };
  await gateway.post({ model: "m", messages: history(`KEY=${key}`) }, headers);
  await gateway.post(
    { model: "m", messages: [...history("cleared"), said("Yes."), user("On.")] },
    headers,
  );
  const ledger = await gateway.ledger();
  expect(ledger.causes[0].misses[0].excerpts.closest).toContain("KEY=[key]");
  const ended = await gateway.stop();
  const files = ["out/gateway.json", "out/REPORT.md", "r.jsonl"].map((name) =>
    readFileSync(join(cwd, name), "utf8"),
  );
  expect(JSON.stringify([ledger, ended, files])).not.toContain("Zq81");
});
