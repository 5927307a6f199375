// The one rule by which lines of code are counted.
import { readFileSync } from "node:fs";

/** A line that is blank, or that begins as a comment or the continuation of one does. */
const NOT_CODE = /^\s*(\/\/|\/\*|\*\/|\* |\*$|$)/;

/** The lines of a formatted source file that are neither blank nor a comment. */
export function sourceLines(path: string): number {
  return codeOf(path).length;
}

/**
 * The lines of the one statement, declaration or class member that begins with `opening`, after any
 * `export`. The formatter indents all that belongs to it, apart from the brackets that close it.
 */
export function statementLines(path: string, opening: string): number {
  const lines = codeOf(path);
  const opens = (line: string): boolean => line.replace(/^\s*(export )?/, "").startsWith(opening);
  const start = lines.findIndex(opens);
  if (start < 0 || start !== lines.findLastIndex(opens))
    throw new Error(`exactly one line of ${path} must begin with "${opening}"`);
  const depth = (lines[start] as string).search(/\S/);
  const inside = new RegExp(`^ {${depth}}[ )}\\]>]`);
  const end = lines.findIndex((line, at) => at > start && !inside.test(line));
  return (end < 0 ? lines.length : end) - start;
}

function codeOf(path: string): string[] {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter((line) => !NOT_CODE.test(line));
}
