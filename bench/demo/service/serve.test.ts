import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  reply,
  startMockProvider,
  status,
  unfinished,
} from "../../../loops/conformance/mock-provider.ts";
import { runCli, startCli } from "../../../testing/cli.ts";
import { MAX_BODY_BYTES } from "../../runner/service/request.ts";

const motion = "Nuclear power should be expanded to cut emissions";
const SOON = { timeout: 10_000 };

async function serve(flags, env) {
  const cli = startCli(["serve", "--port", "0", ...flags], { env });
  const [url] = await cli.printed(/http:\/\/127\.0\.0\.1:\d+(?=\n)/);
  const post = (body, init) =>
    fetch(`${url}/debate`, { method: "POST", body: JSON.stringify(body), ...init });
  const health = async () => (await fetch(`${url}/health`)).json();
  return { ...cli, url, post, health };
}

async function serveMock(script, flags = [], env = {}) {
  const provider = await startMockProvider(script);
  onTestFinished(() => provider.close());
  const called = (count) => vi.waitFor(() => expect(provider.requests).toHaveLength(count), SOON);
  return { provider, called, ...(await serve(["--base-url", provider.baseUrl, ...flags], env)) };
}

async function eventsOf(response) {
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  return [...(await response.text()).matchAll(/^event: (.*)\ndata: (.*)\n\n/gm)].map(
    ([, name, data]) => ({ name, data: JSON.parse(data) }),
  );
}

test("both forms give the same debate, and a signal lets the last one finish", async () => {
  const { post, child, ended, url } = await serve([]);
  const order = { motion, id: "one" };
  const [plain, events] = await Promise.all([
    post(order).then((response) => response.json()),
    post(order, { headers: { accept: "text/event-stream" } }).then(eventsOf),
  ]);
  expect(plain).toMatchObject({ id: "one", stop: "answer", modelCalls: 20 });
  expect(events.at(-1)).toMatchObject({
    name: "result",
    data: { turns: plain.turns, verdict: plain.verdict },
  });
  expect(events.filter(({ name }) => name === "turn_end")).toHaveLength(8);
  expect(events.filter(({ name }) => name === "delta").length).toBeGreaterThan(8);

  const taken = await runCli(["serve", "--port", new URL(url).port]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining("is in use") });

  const last = await post({ motion, stream: true });
  child.kill("SIGTERM");
  expect((await eventsOf(last)).at(-1).name).toBe("result");
  expect(await ended).toMatchObject({ code: 0, stdout: `${url}\n` });
});

test("a bad request gets its reason in JSON, and never reaches the provider", async () => {
  const { url, provider } = await serveMock([reply({ text: "No." })]);
  const body = JSON.stringify({ motion });
  for (const [expected, message, { path = "/debate", body: sent, ...options }] of [
    [400, /not JSON/, { body: "{" }],
    [400, /not JSON/, { body: "" }],
    [400, /not UTF-8/, { body: Buffer.from([0x22, 0xff, 0x22]) }],
    [400, /In the body/, { body: "null" }],
    [400, /In motion/, { body: '{"motion":7}' }],
    [400, /is empty/, { body: '{"motion":" "}' }],
    [400, /500 characters/, { body: JSON.stringify({ motion: "x".repeat(501) }) }],
    [400, /In id/, { body: JSON.stringify({ motion, id: "a/b" }) }],
    [400, /steam/, { body: JSON.stringify({ motion, steam: true }) }],
    [413, /16 KiB/, { body: body.padEnd(MAX_BODY_BYTES + 1) }],
    [413, /16 KiB/, { body: body.padEnd(2 ** 21) }],
    [403, /web page/, { body, headers: { origin: "https://example.com" } }],
    [403, /web page/, { body, headers: { host: "example.com" } }],
    [404, /POST \/debate/, { path: "/" }],
    [405, /Use POST/, { method: "GET" }],
  ]) {
    const outgoing = request(url + path, { method: "POST", ...options }).end(sent);
    const [response] = await once(outgoing, "response");
    const { error } = JSON.parse((await response.toArray()).join(""));
    expect([response.statusCode, error.message]).toEqual([
      expected,
      expect.stringMatching(message),
    ]);
  }
  expect(provider.requests).toEqual([]);
});

test("a failed debate is no success in either form, and does not show the key", async () => {
  const key = "sk-test-0123456789";
  const refusal = status(401, { error: { message: `Bad key ${key}` } });
  const { post } = await serveMock([refusal], [], { LLM_API_KEY: key });
  const plain = await post({ motion });
  const text = await plain.text();
  expect(plain.status).toBe(502);
  expect(JSON.parse(text)).toMatchObject({ verdict: null, error: { code: "error" } });
  expect(text).toContain("401");
  expect(text).not.toContain(key);
  const events = await eventsOf(await post({ motion, stream: true }));
  expect(events.map(({ name }) => name)).toEqual(["turn_start", "error"]);
});

test("the cost cap and the time limit hold for each debate", async () => {
  const prices = { LLM_PRICE_INPUT: "10000", LLM_PRICE_OUTPUT: "0" }; // One for each call.
  const speech = reply({ text: "A speech." });
  const flags = ["--max-cost", "2", "--timeout", "2"];
  const { post } = await serveMock([speech, speech, speech, unfinished()], flags, prices);
  const capped = await post({ motion });
  expect([capped.status, await capped.json()]).toMatchObject([502, { stop: "max_cost", cost: 2 }]);
  const slow = await post({ motion });
  expect([slow.status, await slow.json()]).toMatchObject([504, { stop: "timeout" }]);
});

test.each(["handwritten", "langgraph"])(
  "%s refuses beyond its load, and a client that leaves frees its place and the provider",
  async (loop) => {
    const flags = ["--loop", loop, "--max-load", "1"];
    const { post, health, provider, called } = await serveMock([unfinished()], flags);
    for (const [index, stream] of [false, true].entries()) {
      const client = new AbortController();
      // Read, since fetch hangs up when an unread response is collected as garbage.
      post({ motion, stream }, { signal: client.signal })
        .then((response) => response.text())
        .catch(() => {});
      await called(index + 1);
      const refused = await post({ motion, stream });
      expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "1"]);
      expect(await health()).toEqual({ status: "ok", inFlight: 1, maxLoad: 1 });
      client.abort();
      expect(await provider.requests[index].hungUp).toBe(true);
      await vi.waitFor(async () => expect((await health()).inFlight).toBe(0), SOON);
    }
  },
);

test("a shutdown accepts nothing new, and cuts off what outlasts the grace time", async () => {
  const { post, child, ended, printed, called } = await serveMock([unfinished()], ["--grace", "1"]);
  const stuck = post({ motion });
  await called(1);
  child.kill("SIGINT");
  await printed(/Waiting up to 1 s for 1 debate/);
  await expect(post({ motion })).rejects.toThrow("fetch failed");
  expect((await stuck).status).toBe(503);
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining("1 debate cut") });
});
