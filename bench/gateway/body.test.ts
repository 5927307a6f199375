import {
  array,
  assert,
  constantFrom,
  dictionary,
  jsonValue,
  nat,
  property,
  record,
  string,
} from "fast-check";
import { expect, test } from "vitest";
import { BodyReader } from "./body.ts";
import { jsonOf } from "./request.ts";

const outcome = (parse, text) => {
  try {
    return JSON.stringify(parse(Buffer.from(text)));
  } catch (error) {
    return error.code;
  }
};

test("any body, whole or damaged, reads as JSON.parse reads it, whatever came before", async () => {
  const reader = new BodyReader();
  const parse = (body) => reader.parse(body);
  const values = constantFrom(
    1,
    12,
    "a",
    `${"long".repeat(99)}1`,
    `${"long".repeat(99)}2`,
    'a"',
    "\\",
    [],
    {},
    { a: "]" },
    null,
  );
  const names = constantFrom("messages", "input", "tools", "__proto__");
  const cases = record({
    body: dictionary(names, array(values)),
    more: jsonValue(),
    indent: constantFrom(0, 1),
    at: nat(60),
    insert: string({ unit: constantFrom(...'{}[]",:\\ 1'), maxLength: 2 }),
  });
  await assert(
    property(cases, ({ body, more, indent, at, insert }) => {
      const whole = JSON.stringify({ ...body, more }, null, indent);
      for (const text of [
        whole,
        whole.slice(0, at) + insert + whole.slice(at + 1),
        whole + insert,
      ]) {
        expect(outcome(parse, text), text).toBe(outcome(jsonOf, text));
      }
    }),
    { numRuns: 2_000 },
  );
});

test("a message that comes again is not parsed again", () => {
  const reader = new BodyReader();
  const read = (...texts) =>
    reader.parse(Buffer.from(JSON.stringify({ messages: texts.map((content) => ({ content })) })))
      .messages;
  const [first, , again] = [read("a", "b"), read("a", "c"), read("a", "b", "d")];
  expect(again[1]).toBe(first[1]);
});
