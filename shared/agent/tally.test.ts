import { expect, test } from "vitest";
import { adaptLoop } from "./adapter.ts";

test("the reason for a retry never holds the key", async () => {
  const apiKey = "sk-0123456789abcdef0123456789";
  const loop = adaptLoop(
    { baseUrl: "", model: "m", apiKey },
    ["plain"],
    () =>
      async ({ tally }) => {
        tally.step();
        tally.retry(`503 for ${apiKey}`);
        tally.reply({ text: "Done.", toolCalls: [] });
      },
  );
  const events = [];
  const request = { key: "k", messages: [], onEvent: (event) => events.push(event) };
  const { retries } = await loop.agent({ system: "", tools: [] }).run(request);
  const { reason } = events.find(({ type }) => type === "retry");
  expect([retries, reason.startsWith("503 for"), reason.includes(apiKey)]).toEqual([
    1,
    true,
    false,
  ]);
});
