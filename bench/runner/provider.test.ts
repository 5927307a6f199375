import { expect, test } from "vitest";
import { InputError } from "../../shared/input-error.ts";
import { pricesFrom } from "../core/settings.ts";
import { providerFrom } from "./provider.ts";

const SETTINGS = {
  LLM_BASE_URL: "https://api.deepseek.com/v1/",
  LLM_MODEL: "m",
  LLM_API_KEY: "sk-1",
};
const live = (settings, limit) =>
  providerFrom({ live: true, seed: 1 }, { ...SETTINGS, ...settings }, limit);

test("settings alone choose no provider", () => {
  expect(providerFrom({ seed: 1 }, SETTINGS)).toBeUndefined();
  expect(live()).toEqual({
    baseUrl: "https://api.deepseek.com/v1",
    model: "m",
    apiKey: "sk-1",
    body: {},
  });
});

test("a pasted endpoint is taken for its base", () => {
  expect(live({ LLM_BASE_URL: "http://localhost:1/v1/chat/completions" }).baseUrl).toBe(
    "http://localhost:1/v1",
  );
});

test.each([
  [{}, { max_tokens: 9 }],
  [{ LLM_BASE_URL: "https://api.openai.com/v1" }, { max_completion_tokens: 9 }],
  [
    { LLM_MAX_OUTPUT_FIELD: "max_completion_tokens", LLM_MAX_OUTPUT_TOKENS: "5" },
    { max_completion_tokens: 5 },
  ],
  [{ LLM_EXTRA_BODY: '{"enable_thinking":false}' }, { max_tokens: 9, enable_thinking: false }],
  [{ LLM_EXTRA_BODY: '{"max_completion_tokens":3}' }, { max_completion_tokens: 3 }],
])("%j gives the body %j", (settings, body) => {
  expect(live(settings, 9).body).toEqual(body);
});

test.each([
  { LLM_BASE_URL: "localhost:8080" },
  { LLM_BASE_URL: "https://me:SECRET@host.test/v1" },
  { LLM_BASE_URL: "https://host.test/v1?key=SECRET" },
  { LLM_API_KEY: "SECRET\nmore" },
  { LLM_EXTRA_BODY: "{SECRET" },
  { LLM_EXTRA_BODY: '{"messages":[]}' },
  { LLM_MAX_OUTPUT_TOKENS: "0" },
])("%j is refused by name, and not repeated", (settings) => {
  expect(() => live(settings)).toThrow(InputError);
  expect(() => live(settings)).toThrow(Object.keys(settings)[0]);
  expect(() => live(settings)).not.toThrow("SECRET");
});

test("a price of zero is known, and half a price list is not", () => {
  expect(pricesFrom({ LLM_PRICE_INPUT: "0", LLM_PRICE_OUTPUT: "0" }, 1)).toEqual({
    input: 0,
    output: 0,
  });
  expect(() => pricesFrom({ LLM_PRICE_INPUT: "1" }, 1)).toThrow("LLM_PRICE_OUTPUT");
  expect(() => pricesFrom({ LLM_PRICE_INPUT: "-1" }, undefined)).toThrow("LLM_PRICE_INPUT");
});
