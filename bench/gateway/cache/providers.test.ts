// The cache that a request meets by its protocol and model, and what parts two prompts there.
import { describe, expect, test } from "vitest";
import { Call } from "../call.ts";
import { PromptReader } from "../prompt.ts";
import { createCache } from "./index.ts";
import { cacheModelFor } from "./models.ts";

const MINUTE_MS = 60_000;
const CLAUDE = "claude-sonnet-4-5";
const words = (count, word = "word") => ` ${word}`.repeat(count);
const marked = (text, ttl) => [{ type: "text", text, cache_control: { type: "ephemeral", ttl } }];
const user = (content) => ({ role: "user", content });
const system = (content) => ({ role: "system", content });
const tool = (name, properties = {}) => ({
  type: "function",
  function: { name, description: words(1200, name), parameters: { type: "object", properties } },
});
const LONG = words(2900);

function cold({ cache, vendor = "openai", model = "m" } = {}) {
  const reader = new PromptReader();
  const clock = { ms: 0 };
  const subject = createCache({ cache }, () => clock.ms);
  function send(messages, fields) {
    const request = { model, messages, ...fields };
    const protocol = { vendor, readRequest: () => ({ request }) };
    const rules = cacheModelFor(request, vendor, cache);
    const prompt = new Call({ body: Buffer.from("{}"), protocol }, "", () => reader).promptAt(
      rules,
    );
    const lookup = subject.lookUp(prompt, rules, reader.tokenizer);
    lookup.store?.();
    return { ...lookup, input: prompt.tokenCount };
  }
  return { clock, send, hit: (...request) => send(...request).readTokens };
}

test.each([
  ["m", "openai", "openai", 1024],
  ["gpt-5.5", "openai", "openai", 1024],
  ["gpt-4.1-mini", "openai", "openai", 1024],
  ["gpt-4o", "openai", "openai", 1024],
  ["deepseek-chat", "openai", "openai", 128],
  ["gpt-6", "openai", "openai-5.6", 1024],
  ["m", "anthropic", "explicit", 1024],
  ["claude-haiku-4-5", "openai", "explicit", 4096],
  ["claude-haiku-5-5", "anthropic", "explicit", 512],
  ["claude-opus-5", "anthropic", "explicit", 512],
])("%s on the protocols of %s meets %s", (model, vendor, name, minTokens) => {
  expect(cacheModelFor({ model }, vendor)).toMatchObject({
    name,
    minTokens,
  });
  expect(cacheModelFor({ model }, vendor, "none").name).toBe("none");
});

test.each([
  ["openai", false],
  ["openai-5.6", false],
  ["explicit", false],
  ["blocks", true],
  ["llama.cpp", true],
])("on %s, whether a prompt with another schema of the reply is read: %s", (cache, isRead) => {
  const { hit } = cold({ cache });
  const hits = ["string", "number", "string"].map((type) =>
    hit([user(marked(LONG))], { response_format: { json_schema: { schema: { type } } } }),
  );
  expect(hits.map(Boolean)).toEqual([false, isRead, true]);
});

describe.each(["openai", "openai-5.6", "explicit", "blocks"])("on %s", (cache) => {
  const [a, b] = [{ type: "string" }, { type: "number" }];
  test.each([
    ["another model", { model: "big" }, { model: "small" }],
    ["another salt", { cache_salt: "a" }, { cache_salt: "b" }],
    ["reordered keys", { tools: [tool("t", { a, b })] }, { tools: [tool("t", { b, a })] }],
    [
      "another key at OpenAI",
      { model: "gpt-4o", prompt_cache_key: "a" },
      { model: "gpt-4o", prompt_cache_key: "b" },
    ],
  ])("a prompt with %s reads nothing", (_change, first, second) => {
    const { hit } = cold({ cache });
    const hits = [first, second, first].map((fields) => hit([user(marked(LONG))], fields));
    expect(hits.map(Boolean)).toEqual([false, false, true]);
  });
});

test("a tool that is added at the end spares those before it", () => {
  const { hit } = cold();
  hit([user("q")], { tools: [tool("a")] });
  expect(hit([user("q")], { tools: [tool("a"), tool("b")] })).toBe(1152);
});

describe("Anthropic", () => {
  function afterCalls(settings, count, steps = 1) {
    const { hit } = cold(settings);
    const calls = Array(count).fill({ id: "a", function: { name: "t", arguments: "{}" } });
    const results = calls.map(() => ({ role: "tool", tool_call_id: "a", content: "done" }));
    const added = Array(steps)
      .fill([{ role: "assistant", tool_calls: calls }, ...results])
      .flat();
    hit([user(marked(LONG))]);
    return hit([user(LONG), ...added.with(-1, { ...results[0], content: marked("done") })]) > 0;
  }

  test("looks back over a run of calls, and one of results, as one block each", () => {
    const messages = { cache: "explicit", vendor: "anthropic" };
    expect([11, 12, 50].map((count) => afterCalls(messages, count))).toEqual([true, true, true]);
    expect([10, 11].map((steps) => afterCalls(messages, 3, steps))).toEqual([true, false]);
    expect(afterCalls({ cache: "explicit" }, 11)).toBe(false);
  });

  test.each([{ tool_choice: "required" }, { thinking: { type: "enabled", budget_tokens: 2000 } }])(
    "drops only the messages for %j",
    (change) => {
      const { send, hit } = cold({ model: CLAUDE });
      const tools = [tool("a")];
      const { writtenTokens } = send([system(marked(LONG)), user("q")], { tools });
      const messages = [system(marked(LONG)), user(marked(LONG))];
      hit(messages, { tools });
      expect(hit(messages, { tools, tool_choice: "auto" })).toBeGreaterThan(writtenTokens + 2900);
      expect(hit(messages, { tools, ...change })).toBe(writtenTokens);
    },
  );

  test("takes a marker on any tool", () => {
    const { send } = cold({ model: CLAUDE });
    const first = { ...tool("a"), cache_control: { type: "ephemeral" } };
    const { writtenTokens, input } = send([user("q")], { tools: [first, tool("b")] });
    expect(input - writtenTokens).toBeGreaterThan(1200);
    expect(send([user("q")], { tools: [first, tool("c")] }).readTokens).toBe(writtenTokens);
  });

  test("keeps for an hour only what is marked so, and says which part that is", () => {
    const { send, clock } = cold({ vendor: "anthropic" });
    const messages = [system(marked(LONG, "1h")), user(marked(words(97)))];
    expect(send(messages)).toMatchObject({ writtenTokens: 3004, longWrittenTokens: 2904 });
    clock.ms += 59 * MINUTE_MS;
    expect(send(messages)).toMatchObject({ readTokens: 2904, longWrittenTokens: 0 });
    clock.ms += 61 * MINUTE_MS;
    expect(send(messages).readTokens).toBe(0);
  });
});

describe("GPT-5.6", () => {
  test("writes each prompt to its end, and finds it for 30 minutes from any distance", () => {
    const { send, hit, clock } = cold({ model: "gpt-5.6" });
    const { writtenTokens } = send([user(LONG)]);
    expect(writtenTokens).toBe(2904);
    expect(hit([user(`${LONG} more`)])).toBe(0);
    clock.ms += 29 * MINUTE_MS;
    expect(hit([user(LONG), ...Array(50).fill(user("more"))])).toBe(writtenTokens);
    clock.ms += 31 * MINUTE_MS;
    expect(hit([user(LONG)])).toBe(0);
  });

  test("writes only up to a breakpoint in explicit mode", () => {
    const { send } = cold({ model: "gpt-5.6" });
    const fields = { prompt_cache_options: { mode: "explicit" } };
    const start = { type: "text", text: LONG, prompt_cache_breakpoint: { mode: "explicit" } };
    const ask = (text) => send([user([start, { type: "text", text }])], fields);
    expect(send([user(LONG)], fields).writtenTokens).toBe(0);
    expect(ask("Monday")).toMatchObject({ readTokens: 0, writtenTokens: 2904 });
    expect(ask("Tuesday")).toMatchObject({ readTokens: 2904, writtenTokens: 0 });
  });
});

describe("OpenAI before GPT-5.6", () => {
  test("reads a developer message as a system message, and keeps a day on request", () => {
    const { hit, clock } = cold({ model: "gpt-5" });
    hit([system(LONG)], { prompt_cache_retention: "24h" });
    clock.ms += 600 * MINUTE_MS;
    expect(hit([{ role: "developer", content: LONG }])).toBe(2816);
  });

  test("reads the reasoning that it generated for an earlier prompt", () => {
    const { hit } = cold({ model: "gpt-5" });
    const reply = { role: "assistant", encrypted_reasoning: "x9Qz".repeat(3000) };
    hit([user("asked")]);
    expect(hit([user("never asked"), reply])).toBe(0);
    expect(hit([user("asked"), reply])).toBe(2048);
  });
});
