// The one rule by which lines of code are counted.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { INSTALLED, ROOT } from "../core/paths.ts";

/** A line that is blank, or that begins as a comment or the continuation of one does. */
const NOT_CODE = /^\s*(\/\/|\/\*|\*\/|\* |\*$|$)/;

/** The lines of a formatted source file that are neither blank nor a comment. */
export function sourceLines(path: string): number {
  return readFileSync(sourceOf(path), "utf8")
    .split("\n")
    .filter((line) => !NOT_CODE.test(line)).length;
}

/** The compiler lays code out otherwise, so an installed package counts the source that it ships. */
function sourceOf(path: string): string {
  const dist = join(ROOT, "dist/");
  if (!INSTALLED || !path.startsWith(dist)) return path;
  return join(ROOT, path.slice(dist.length).replace(/\.js$/, ".ts"));
}
