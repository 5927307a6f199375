import { array, assert, constantFrom, integer, property, tuple } from "fast-check";
import { request } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { markedContent } from "../../../shared/model/breakpoints.ts";
import { simulator } from "../backends/simulator.ts";
import { Ledger } from "../ledger.ts";
import { firstPromptDifference } from "../parity.ts";
import { PROFILES, prefillShiftMs } from "../profiles.ts";
import { PromptReader } from "../prompt.ts";
import { Gateway } from "../server.ts";
import { createCache } from "./index.ts";
import { CACHE_MODELS, CACHE_NAMES } from "./models.ts";

const MINUTE_MS = 60_000;
const words = (count, word = "word") => ` ${word}`.repeat(count);
const user = (content) => ({ role: "user", content });
const marked = (text) => user(markedContent(text));
const fillers = (count) => Array.from({ length: count }, () => user("more"));
const LONG = words(1500);
/** With its role, two separators, and the separator of the empty list of tools. */
const LONG_TOKENS = 1504;

function cold(cache, cacheRules) {
  const reader = new PromptReader();
  const clock = { ms: 0 };
  const subject = createCache({ cache, cacheRules }, () => clock.ms);
  const read = (...messages) => reader.read({ model: "m", messages });
  const start = (...messages) =>
    subject.lookUp(read(...messages), CACHE_MODELS[cache], reader.tokenizer);
  function send(...messages) {
    const lookup = start(...messages);
    lookup.store?.();
    return lookup;
  }
  return { clock, read, start, send, hit: (...messages) => send(...messages).readTokens };
}

test("llama.cpp holds a reply that it generated, but not one that was edited or reasoned for", () => {
  const reply = words(200, "reply");
  const readAfter = (generated, sentBack) => {
    const { start, hit } = cold("llama.cpp");
    start(user(LONG)).store(generated);
    return hit(user(LONG), { role: "assistant", content: sentBack }, user("more"));
  };
  expect(readAfter(reply, reply)).toBe(LONG_TOKENS + 203);
  expect(readAfter(reply, `Edited.${reply}`)).toBe(LONG_TOKENS);
  expect(readAfter(undefined, reply)).toBe(LONG_TOKENS);
});

describe.each(["openai", "explicit"])("%s", (name) => {
  test("forgets after five idle minutes, and a hit renews", () => {
    const { clock, hit } = cold(name);
    const hits = [0, 4, 4, 5.1].map((minutes) => {
      clock.ms += minutes * MINUTE_MS;
      return hit(marked(LONG)) > 0;
    });
    expect(hits).toEqual([false, true, true, false]);
  });

  test("keeps a shared start alive while a longer prompt is in use", () => {
    const { clock, hit } = cold(name);
    for (let call = 0; call < 4; call++, clock.ms += 4 * MINUTE_MS) {
      hit(marked(LONG), marked(words(600)));
    }
    expect(hit(marked(LONG), marked(words(600, "other")))).toBeGreaterThan(1400);
  });

  test("misses throughout a cold burst", () => {
    const { start, hit } = cold(name);
    const burst = [start(marked(LONG)), start(marked(LONG))];
    expect(burst.map(({ readTokens }) => readTokens)).toEqual([0, 0]);
    burst[0].store();
    expect(hit(marked(LONG))).toBeGreaterThan(0);
  });
});

test.each([
  ["openai", 256],
  ["explicit", 2048],
  ["blocks", 2200],
])("a full %s cache forgets what was unused for longest", (name, capacityTokens) => {
  const { send, start } = cold(name, { capacityTokens });
  const [a, b, c] = ["a", "b", "c"].map((word) => marked(words(1100, word)));
  for (const message of [a, b, c]) send(message);
  expect([c, b, a].map((message) => start(message).readTokens > 1000)).toEqual([true, true, false]);
});

describe("explicit", () => {
  test("writes up to the last marker, and then only what is new", () => {
    const { send } = cold("explicit");
    expect(send(marked(LONG), user("tail"))).toMatchObject({ writtenTokens: LONG_TOKENS });
    expect(send(user(LONG), marked(words(10)))).toMatchObject({
      readTokens: LONG_TOKENS,
      writtenTokens: 13,
    });
  });

  test("does nothing without a marker, or under the minimum", () => {
    const { send } = cold("explicit");
    send(marked(LONG));
    for (const message of [user(LONG), marked(words(1000)), marked(words(1000))]) {
      expect(send(message)).toMatchObject({ readTokens: 0, writtenTokens: 0 });
    }
  });

  test("looks back 20 blocks, of which each tool call is one", () => {
    const { start, send } = cold("explicit");
    send(marked(LONG));
    const hit = (...between) => start(user(LONG), ...between, marked("end")).readTokens;
    const call = { id: "a", function: { name: "t", arguments: "{}" } };
    const calls = (count) => ({ role: "assistant", tool_calls: Array(count).fill(call) });
    expect([hit(...fillers(19)), hit(...fillers(20))]).toEqual([LONG_TOKENS, 0]);
    expect([hit(calls(19)), hit(calls(20))]).toEqual([LONG_TOKENS, 0]);
  });

  test("counts only the last four markers", () => {
    const { start, send } = cold("explicit");
    send(marked(LONG));
    const hit = (count) =>
      start(marked(LONG), ...fillers(30), ...Array(count).fill(marked("end"))).readTokens;
    expect([hit(3), hit(4)]).toEqual([LONG_TOKENS, 0]);
  });

  test("takes a marker in the middle of a message", () => {
    const { hit } = cold("explicit");
    const withTail = (text) => user([...markedContent(LONG), { type: "text", text }]);
    expect([hit(withTail("Monday")), hit(withTail("Tuesday"))]).toEqual([0, LONG_TOKENS]);
  });
});

describe("blocks", () => {
  test("reads the full blocks of a common start, even of a request in flight", async () => {
    const sizes = tuple(constantFrom(1, 16), array(integer({ min: 0, max: 40 }), { maxLength: 4 }));
    await assert(
      property(sizes, integer({ min: 0, max: 40 }), ([size, lengths], same) => {
        const { start } = cold("blocks", { granularityTokens: size, capacityTokens: 1000 });
        const history = lengths.map((length) => user(words(length)));
        start(...history, user(`${words(same)} left`));
        const common = lengths.reduce((sum, length) => sum + length + 3, 3 + same);
        const { readTokens } = start(...history, user(`${words(same)} right`));
        expect(readTokens).toBe(common - (common % size));
      }),
    );
  });

  test("computes the last token again, and evicts a prompt from its end", () => {
    const { hit } = cold("blocks", { granularityTokens: 1, capacityTokens: 1600 });
    expect([hit(user(LONG)), hit(user(LONG))]).toEqual([0, LONG_TOKENS - 1]);
    hit(user(words(599, "other"))); // 600 tokens after the three that they share.
    expect(hit(user(LONG))).toBe(1000);
  });
});

test("a marker adds no token, and is part of parity", () => {
  const { read } = cold("none");
  const prompts = [read(user("a"), marked("b")), read(marked("a"), user("b"))];
  expect(prompts[0].content).toBe(read(user("a"), user("b")).content);
  const [a, b] = prompts.map((prompt) => {
    const ledger = new Ledger();
    ledger.open("r", prompt);
    return ledger;
  });
  expect(firstPromptDifference(a, b, ["r"])).toEqual({
    where: "r, call 1, in the cache markers",
    sides: ["marks blocks [2]", "marks blocks [1]"],
    extent: {
      parts: ["the cache markers"],
      calls: 1,
      tokens: prompts.map((one) => one.tokenCount),
    },
  });
});

test("content with a part that is no object is refused", () => {
  expect(() => cold("none").read(user([null]))).toThrow("content");
});

test("each model reports usage as its provider does", async () => {
  const gateway = await Gateway.start(simulator({ profile: "instant", seed: 1 }));
  onTestFinished(() => gateway.close());
  async function details(model) {
    const body = JSON.stringify({ model, messages: [marked(LONG)] });
    const response = await request(`${gateway.baseUrl}/chat/completions`, { method: "POST", body });
    return (await response.body.json()).usage.prompt_tokens_details;
  }
  const seen = {};
  for (const cache of CACHE_NAMES) {
    gateway.reset(simulator({ profile: "instant", seed: 1, cache }));
    const model = cache === "openai-5.6" ? "gpt-5.6" : "m";
    seen[cache] = [await details(model), await details(model)];
  }
  expect(seen).toEqual({
    openai: [{ cached_tokens: 0 }, { cached_tokens: 1408 }],
    "openai-5.6": [
      { cached_tokens: 0, cache_write_tokens: LONG_TOKENS },
      { cached_tokens: LONG_TOKENS, cache_write_tokens: 0 },
    ],
    explicit: [
      { cached_tokens: 0, cache_creation_input_tokens: LONG_TOKENS },
      { cached_tokens: LONG_TOKENS, cache_creation_input_tokens: 0 },
    ],
    blocks: [{ cached_tokens: 0 }, { cached_tokens: 1488 }],
    "llama.cpp": [{ cached_tokens: 0 }, { cached_tokens: LONG_TOKENS - 1 }],
    none: [{ cached_tokens: 0 }, { cached_tokens: 0 }],
  });
});

test("only on hosted does a miss delay the reply", () => {
  const savedMs = (profile) => prefillShiftMs(profile, 10_000) - prefillShiftMs(profile, 0);
  expect([PROFILES.instant, PROFILES.fast, PROFILES.hosted].map(savedMs)).toEqual([0, 0, 500]);
});
