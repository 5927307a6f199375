import { expect, test } from "vitest";
import { Ledger } from "./ledger.ts";
import { firstPromptDifference } from "./parity.ts";
import { PromptReader } from "./prompt.ts";

const reader = new PromptReader();

/** One conversation, with a call after each user message. */
function side({ name = undefined, second = "And then?", calls = 2 } = {}) {
  const messages = [
    { role: "user", content: "Hello." },
    { role: "assistant", content: "Hi.", ...(name && { name }) },
    { role: "user", content: second },
  ];
  const ledger = new Ledger();
  const prompts = [1, 3]
    .slice(0, calls)
    .map((end) => reader.read({ model: "m", messages: messages.slice(0, end) }));
  for (const prompt of prompts) ledger.open("r", prompt);
  return { ledger, lastTokens: prompts.at(-1).tokenCount };
}

const difference = (a, b) => firstPromptDifference(a.ledger, b.ledger, ["r"]);

test("the same prompts have no difference", () => {
  expect(difference(side(), side())).toBeUndefined();
});

test("a first difference does not hide a later one, and only the calls that differ are counted", () => {
  const [a, b] = [side(), side({ name: "model", second: "And what came after that?" })];
  expect(difference(a, b)).toMatchObject({
    where: "r, call 2, in the role and fields of message 2",
    extent: {
      parts: ["the fields of assistant messages", "the text of user messages"],
      calls: 1,
      tokens: [a.lastTokens, b.lastTokens],
    },
  });
});

test("a call that one side lacks counts with all its tokens", () => {
  const a = side();
  expect(difference(a, side({ calls: 1 })).extent).toEqual({
    parts: ["the number of calls"],
    calls: 1,
    tokens: [a.lastTokens, 0],
  });
});
