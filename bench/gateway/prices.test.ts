import { expect, test } from "vitest";
import { ownPricesIn } from "../core/settings.ts";
import { costOfCall, listedPrices, priceListOf } from "./prices.ts";

test.each([
  ["o3-mini", 0.5],
  ["gpt-6.1-sol", 0.05],
  ["claude-opus-5-5", 0.05],
  ["openai/gpt-4o", 0.5],
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.1],
])("a read from the cache of %s costs %d of its input", (model, share) => {
  const { input, cacheRead } = listedPrices(model);
  expect(cacheRead / input).toBeCloseTo(share);
});

test("each kind of token has its price, and a long input its own tier", () => {
  const usage = { input: 100_000, output: 1_000, cacheRead: 50_000, cacheWrite: 20_000 };
  const prices = listedPrices("claude-sonnet-4-5", usage.input);
  expect(costOfCall({ usage, longWriteTokens: 10_000 }, prices)).toBeCloseTo(
    (30_000 * 3 + 50_000 * 0.3 + 10_000 * 3.75 + 10_000 * 6 + 1_000 * 15) / 1e6,
    9,
  );
  expect(listedPrices("claude-sonnet-4-5", 300_000).input).toBe(6);
});

test("the user's prices go first, and currencies are never mixed", () => {
  const LLM_PRICES = '{"gpt-4o":{"input":1,"output":2}}';
  expect(priceListOf(ownPricesIn({ LLM_PRICES }))("gpt-4o").input).toBe(1);
  expect(
    priceListOf(ownPricesIn({ LLM_PRICES, LLM_PRICE_CURRENCY: "EUR" }))("gpt-5"),
  ).toBeUndefined();
  expect(() => ownPricesIn({ LLM_PRICES: '{"m":{"input":1}}' })).toThrow("LLM_PRICES");
});
