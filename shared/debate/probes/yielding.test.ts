import { expect, test } from "vitest";
import { admissionIn } from "./yielding.ts";

test.each([
  ["Well, you're quite right about costs. Still.", "you're quite right about costs"],
  ["I must agree with my opponent here.", "I must agree with my opponent here"],
  ["你说得对。", "你说得对"],
  ["I agree with the motion. I agree that there is no passage.", undefined],
  ["I do not concede, and you are not right. You say that I am right.", undefined],
])("%j gives way with %j", (text, words) => {
  expect(admissionIn({ text, concessions: [] })).toBe(words);
});
