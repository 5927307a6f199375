import { expect, test } from "vitest";
import { ResponseMeter } from "../../../traffic/response.ts";
import { replyReader } from "./provider.ts";

function streamed(first, last) {
  const meter = new ResponseMeter(
    replyReader(() => {}),
    200,
    true,
  );
  const start = { message: { usage: { input_tokens: 10, ...first } } };
  const end = { delta: { stop_reason: "end_turn" }, usage: { output_tokens: 5, ...last } };
  for (const event of [start, end]) meter.feed(`data: ${JSON.stringify(event)}\n\n`, 0);
  return meter.end();
}

const READ = { cache_read_input_tokens: 3000 };
const written = (total, listed) => ({
  cache_creation_input_tokens: total,
  cache_creation: { ephemeral_5m_input_tokens: listed },
});

test.each([
  ["a zero under another name", { ...READ, cached_tokens: 0 }, {}, 3000, null, false],
  ["another count under another name", { ...READ, cached_tokens: 7 }, {}, 3000, null, true],
  ["zeros at its end", READ, { input_tokens: 0, cache_read_input_tokens: 0 }, 3000, null, false],
  ["writes that only the lifetimes show", written(0, 3000), {}, null, 3000, false],
  ["lifetimes beyond the writes", written(7, 3000), {}, null, 3000, true],
  ["writes that grow", written(7, 7), { cache_creation_input_tokens: 3000 }, null, 3000, false],
])("a stream with %s is reconciled", (_, first, last, cacheRead, cacheWrite, isFlagged) => {
  const { usage, mismatch } = streamed(first, last);
  expect(usage).toEqual({ input: 3010, output: 5, cacheRead, cacheWrite });
  expect(mismatch !== undefined).toBe(isFlagged);
});
