import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, tempFolder } from "../../testing/cli.ts";
import { NOT_OF_A_LOOP, PARTS } from "./source.ts";
import { sourceLines } from "./source-lines.ts";

test("every source file of the two loops, and of what they share, belongs to one part", () => {
  const files = globSync("{loops/{handwritten,langgraph},shared/{agent,model,state}}/**/*.ts", {
    cwd: ROOT,
  });
  const placed = Object.values(PARTS).flatMap((part) => Object.values(part.files).flat());
  expect(
    [...placed, ...NOT_OF_A_LOOP].filter((path) => !path.includes("/variants/")).sort(),
  ).toEqual(files.filter((path) => !path.endsWith(".test.ts")).sort());
});

test("blank lines and comments do not count", () => {
  const path = join(tempFolder(), "a.ts");
  writeFileSync(path, "// a\r\n\r\n/**\n * b\n */\nconst a = 1; // c\n  /** d */\n  *each() {}\n");
  expect(sourceLines(path)).toBe(2);
});
