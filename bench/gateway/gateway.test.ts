import { assert, constantFrom, oneof, property, string } from "fast-check";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { CONVERSATION_HEADER } from "../../shared/model/endpoint.ts";
import { loadCorpus } from "../../shared/tools/corpus.ts";
import { simulator } from "./backends/simulator.ts";
import { Ledger } from "./ledger.ts";
import { callTimeMs, PROFILES } from "./profiles.ts";
import { PromptReader, samePrompt } from "./prompt.ts";
import { Gateway } from "./server.ts";
import { Tokenizer } from "./tokenizer.ts";

const user = (content) => ({ role: "user", content });
const words = (count, word = " word") => word.repeat(count);
const read = (...messages) => new PromptReader().read({ model: "m", messages });

async function start(profile = "instant") {
  const gateway = await Gateway.start(simulator({ profile, seed: 1 }));
  onTestFinished(() => gateway.close());
  const post = async (messages, headers = {}) => {
    const body = typeof messages === "string" ? messages : JSON.stringify({ model: "m", messages });
    const response = await request(`${gateway.baseUrl}/chat/completions`, {
      method: "POST",
      headers,
      body,
    });
    return { status: response.statusCode, ...(await response.body.json()) };
  };
  const cached = async (text) =>
    (await post([user(text)])).usage.prompt_tokens_details.cached_tokens;
  return { gateway, post, cached };
}

test("the tokenizer's shortcuts give the tokens of the real encoding", async () => {
  const tokenizer = new Tokenizer();
  const check = (text) =>
    void expect(tokenizer.tokenize(text).flat()).toEqual(
      encode(text, { disallowedSpecial: new Set() }),
    );
  const awkward = constantFrom(..."\n\n/ .>]\",a1字。'sA\t\r", '",', "<|endoftext|>");
  await assert(
    property(
      string({
        unit: oneof(awkward, awkward, string({ unit: "grapheme", maxLength: 2 })),
        maxLength: 30,
      }),
      check,
    ),
    { numRuns: 2_000 },
  );
  check(
    loadCorpus()
      .map(({ text }) => text)
      .join("\n"),
  );
});

test("the cache needs 1,024 tokens, goes in steps of 128, and ends where prompts differ", async () => {
  const { cached } = await start();
  expect([await cached(words(1000)), await cached(words(1000))]).toEqual([0, 0]);
  expect([await cached(words(1500)), await cached(words(1500))]).toEqual([0, 1408]);
  expect(await cached(words(1200) + words(300, " other"))).toBe(1152);
  expect(await cached(`First${words(1500)}`)).toBe(0);
});

test("an entry is readable only once its request is answered", async () => {
  const { gateway, cached } = await start();
  // Holds both requests until both are there, so that the test does not depend on speed.
  const slow = simulator({ profile: "hosted", seed: 1 });
  const both = Promise.withResolvers();
  let arrived = 0;
  gateway.reset(async (call, response) => {
    if (++arrived === 2) both.resolve();
    await both.promise;
    return slow(call, response);
  });
  expect(await Promise.all([cached(words(1500)), cached(words(1500))])).toEqual([0, 0]);
  expect(await cached(words(1500))).toBe(1408);
});

test("only what cannot change a token count is normalised", () => {
  const assistant = { role: "assistant", content: "" };
  const prompt = read(user("hi"), assistant);
  expect(
    samePrompt(
      prompt,
      read(
        { content: [{ type: "text", text: "hi" }], role: "user" },
        { ...assistant, content: null },
      ),
    ),
  ).toBe(true);
  expect(samePrompt(prompt, read(user("hi "), assistant))).toBe(false);
  expect(samePrompt(prompt, read(user("hi"), { ...assistant, name: "model" }))).toBe(false);
});

const CALL = {
  role: "assistant",
  tool_calls: [{ id: "a", function: { name: "t", arguments: "{}" } }],
};

test.each([
  [
    "an orphan result",
    [user("q"), { role: "tool", tool_call_id: "a", content: "" }],
    {},
    400,
    "invalid_tool_results",
  ],
  ["a call with no result", [user("q"), CALL, user("q")], {}, 400, "invalid_tool_results"],
  ["an overlong prompt", [user(words(130_000))], {}, 400, "context_length_exceeded"],
  ["a body that is not JSON", "{", {}, 400, "invalid_json"],
  ["an unknown role", [{ role: "robot" }], {}, 400, "invalid_request"],
  ["a web page", [user("q")], { origin: "https://page.test" }, 403, "forbidden"],
])("the simulator refuses %s, and serves on", async (_name, messages, headers, status, code) => {
  const { post } = await start();
  expect(await post(messages, headers)).toMatchObject({ status, error: { code } });
  expect((await post([user("q")])).status).toBe(200);
});

test("the context window is that of the model", async () => {
  const { post } = await start();
  const messages = [user(words(210_000))];
  const statusOn = async (model) => (await post(JSON.stringify({ model, messages }))).status;
  expect([await statusOn("claude-haiku-4-5"), await statusOn("gpt-5")]).toEqual([400, 200]);
});

test("the ledger tells a retry from the next call, and completions have ids of their own", async () => {
  const { gateway, post } = await start();
  const ids = new Set();
  for (const text of ["one", "one", "two"])
    ids.add((await post([user(text)], { [CONVERSATION_HEADER]: "r/1" })).id);
  expect(ids.size).toBe(3);
  const entries = gateway.ledger.conversationsOf("r").get("r/1");
  expect(entries.map(({ number, attempt }) => [number, attempt])).toEqual([
    [1, 1],
    [1, 2],
    [2, 1],
  ]);
});

test("cached tokens that were not reported are not zero", () => {
  const ledger = new Ledger();
  [null, 0, 64].forEach((cacheRead, index) => {
    ledger.open(`r${index}`, read(user("q"))).usage = { ...NO_USAGE, input: 100, cacheRead };
  });
  expect(ledger.totals(["r0"]).usage.cacheRead).toBeNull();
  expect(ledger.totals(["r0", "r1", "r2"])).toMatchObject({
    calls: 3,
    usage: { cacheRead: 64 },
    cacheReports: { calls: 2, input: 200 },
  });
});

test("hosted delays repeat by key, with a median of 500 ms and a tail", () => {
  const times = () =>
    Array.from({ length: 2_000 }, (_, key) => callTimeMs(PROFILES.hosted, `1 ${key}`));
  expect(times()).toEqual(times());
  const sorted = times().sort((a, b) => a - b);
  expect(Math.abs(sorted[1_000] - 500)).toBeLessThan(20);
  expect(sorted[1_900]).toBeGreaterThan(800);
});
