import { expect, test } from "vitest";
import { hasThinking, withoutCalls, withoutThinking } from "./spoken.ts";

test.each([
  ["<think>a</think>Yes.<think>b", "Yes.", true],
  ["a\n</think>\nYes.", "Yes.", true],
  ["<think>\n\n</think>Yes.", "Yes.", false],
  ["I think <thinkers> agree.", "I think <thinkers> agree.", false],
])("without its thinking, %j is %j", (text, rest, isLapse) => {
  expect([withoutThinking(text).trim(), hasThinking(text)]).toEqual([rest, isLapse]);
});

test.each([
  '<tool_call>{"name": "x"}</tool_call> Yes.',
  'Yes. <tool_call>[{"name": "x", "argum',
  'Yes. <tool_call name="x" arguments="<query>a</query>" /> and so on',
  "<function=search_evidence>{}</function>Yes.",
  '```json\n[{"name": "x", "arguments": {"query": "a } b"}}]\n```\nYes.',
  'search_evidence(query="a (b)") Yes.',
  "search_evidence: nurses\nYes.",
  'Yes. {"query": "cut',
])("the call is struck from %j", (text) => {
  expect(withoutCalls(text).trim()).toBe("Yes.");
});

test.each([
  "My search_evidence call found {little} (so far) [].",
  "The function of a name: {1, 2}",
])("%j holds no call", (text) => expect(withoutCalls(text)).toBe(text));
