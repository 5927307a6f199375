import { expect, test } from "vitest";
import { readUsage } from "./wire.ts";

const READ = { cache_read_input_tokens: 3000 };
const chat = (input, cached, more) => ({
  prompt_tokens: input,
  completion_tokens: 5,
  prompt_tokens_details: { cached_tokens: cached },
  ...more,
});
const RESPONSES = {
  input_tokens: 3010,
  output_tokens: 5,
  input_tokens_details: { cached_tokens: 0 },
};

test.each([
  ["a zero beside a count", chat(3010, 0, READ), 3010, undefined],
  ["the same on Responses", { ...RESPONSES, ...READ }, 3010, undefined],
  ["a zero beside the input", chat(0, 3000, { input_tokens: 3010 }), 3010, undefined],
  ["two counts that differ", chat(3010, 64, READ), 3010, "both 64 and 3000"],
  ["reads outside the input", chat(10, 0, READ), 3010, "to which 3000 are added"],
  ["a total that confirms that", chat(10, 0, { ...READ, total_tokens: 3015 }), 3010, undefined],
  [
    "writes outside the input",
    chat(3010, 3000, { cache_creation_input_tokens: 500 }),
    3510,
    "to which 500 are added",
  ],
])("usage with %s reads 3,000 cached tokens", (_, raw, input, doubt) => {
  const { usage, mismatch } = readUsage(raw);
  expect(usage).toMatchObject({ input, output: 5, cacheRead: 3000 });
  expect(mismatch).toEqual(doubt && expect.stringContaining(doubt));
});
