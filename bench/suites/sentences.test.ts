import { expect, test } from "vitest";
import { excerptsAtDifference } from "../../shared/text/difference.ts";
import { parityFinding } from "./sentences.ts";

function findingOf(difference): string {
  const pair = { loops: ["a", "b"], required: true, runs: 1, firstDifference: "…", difference };
  return parityFinding(pair, "task");
}

test.each([
  ['{"to": "x"}', '{"to": "y"}', '`a` has `{"to": "x"}` and `b` has `{"to": "y"}`.'],
  ["one two", "one\ntwo", "`a` has `one two` and `b` has `one\\ntwo`."],
  ["C:\\", "", "`a` has `C:\\\\` and `b` has nothing."],
  ["`x`", "y", "`a` has `` `x` `` and `b` has `y`."],
])("the excerpts of %j and %j are shown apart, with plain quotes", (a, b, shown) => {
  expect(findingOf({ place: "run-1, call 2", excerpts: excerptsAtDifference(a, b) })).toBe(
    `Parity of \`a\` and \`b\` is broken. They first differ at \`run-1, call 2\`, where ${shown}`,
  );
});

test("a difference whose excerpts were left out is shown by its place", () => {
  expect(findingOf({ place: "run-1, call 2" })).toMatch(/They first differ at `run-1, call 2`\.$/);
});
