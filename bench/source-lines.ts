// The one rule by which lines of code are counted.
import { readFileSync } from "node:fs";

/** A line that is blank, or that begins as a comment or the continuation of one does. */
const NOT_CODE = /^\s*(\/\/|\/\*|\*\/|\* |\*$|$)/;

/** The lines of a formatted source file that are neither blank nor a comment. */
export function sourceLines(path: string): number {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter((line) => !NOT_CODE.test(line)).length;
}
