import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../../../testing/cli.ts";
import { total } from "../../../core/rows.ts";
import { sum } from "../../../core/statistics.ts";
import { countLines } from "./index.ts";
import { sourceLines, statementLines } from "./lines.ts";
import { ALL_CODE, NOT_OF_A_LOOP } from "./parts.ts";

const WHOLE_FILES = ALL_CODE.filter(({ statements }) => !statements).map(({ path }) => path);

function fileWith(text: string): string {
  const path = join(tempFolder(), "a.ts");
  writeFileSync(path, text);
  return path;
}

test("every source file of the loops, and of what they share, belongs to one part", () => {
  const folders = "{loops/{handwritten,langgraph,stock},shared/{agent,model,state}}";
  const files = globSync(`${folders}/**/*.ts`, { cwd: ROOT });
  const placed = [...WHOLE_FILES, ...NOT_OF_A_LOOP.map(({ path }) => path)];
  expect(placed.filter((path) => !path.includes("/variants/")).sort()).toEqual(
    files.filter((path) => !path.endsWith(".test.ts")).sort(),
  );
});

test("the parts add up to their files, so no line is lost or counted twice", () => {
  expect(total(countLines(), "lines")).toBe(
    sum(WHOLE_FILES.map((path) => sourceLines(join(ROOT, path)))),
  );
});

test("blank lines and comments do not count", () => {
  const text = "// a\r\n\r\n/**\n * b\n */\nconst a = 1; // c\n  /** d */\n  *each() {}\n";
  expect(sourceLines(fileWith(text))).toBe(2);
});

const CLASS = `export class A {
  one(
    a: number,
  ): void {
    // Why.

    two();
  }
  last = 1;
}
export type B =
  | 1
  | 2;
`;

test.each([
  ["one(", 5],
  ["last", 1],
  ["class A", 8],
  ["type B", 3],
])("the statement that begins with %j has %i lines", (opening, lines) => {
  expect(statementLines(fileWith(CLASS), opening)).toBe(lines);
});

test.each(["three(", "|"])("%j names no one statement, and is an error", (opening) => {
  expect(() => statementLines(fileWith(CLASS), opening)).toThrow("exactly one line");
});
