import { expect, test } from "vitest";
import { usageOf } from "./attributes.ts";

test.each([
  ["a zero under another name", { input_tokens: 3010, "cache_read.input_tokens": 0 }, 3010],
  ["an input that cannot hold the cached tokens", { input_tokens: 10 }, 3010],
  ["a total that shows them to be outside it", { input_tokens: 4000, total_tokens: 7005 }, 7000],
])("a span's usage with %s is reconciled", (_, fields, input) => {
  const counts = Object.entries({ output_tokens: 5, cache_read_input_tokens: 3000, ...fields });
  const attributes = new Map(counts.map(([name, count]) => [`gen_ai.usage.${name}`, count]));
  expect(usageOf(attributes).usage).toEqual({
    input,
    output: 5,
    cacheRead: 3000,
    cacheWrite: null,
  });
});
