import { expect, test } from "vitest";
import { html } from "./page/html.ts";
import { terminalJson, terminalText } from "./terminal.ts";

const TEXT = "std::map\n  ::error::A \u001b[2J ##[error]B ##vso[task.complete] \u202eC";

test.each([
  ["a terminal", terminalText(TEXT)],
  ["JSON", terminalJson(TEXT)],
])("text commands neither %s nor a CI runner", (_where, shown) => {
  expect(shown).not.toMatch(/^\s*::|##(vso)?\[/m);
  expect([...shown].filter((one) => "\u001b\u202e".includes(one))).toEqual([]);
  expect(shown).toContain("std::map");
});

test("JSON keeps the text whole, and a page has no control character", () => {
  expect(JSON.parse(terminalJson(TEXT))).toBe(TEXT);
  expect(html`${"A\u001bB\u202eC\n"}`.markup).toBe("A\ufffdB\ufffdC\n");
});
