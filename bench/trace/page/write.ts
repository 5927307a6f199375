import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { explainingFailure, statInput } from "../../../shared/text/files.ts";
import { replaceFile } from "../../core/store.ts";
import type { Trace } from "../format.ts";
import { OPENING, page } from "./page.ts";
import { sideOf } from "./side.ts";

/** Replaces only an earlier page, so that a slip in the order of the arguments costs no trace. */
export async function writePage(
  target: string,
  traces: readonly { path: string; trace: Trace }[],
): Promise<void> {
  if (existsSync(target) && !isReplaceable(target)) {
    throw new InputError(
      `${target} exists, and is not a page that replay wrote. Give --html a new file, such as replay.html.`,
    );
  }
  const sides = await Promise.all(
    traces.map(({ path, trace }, at) => sideOf(trace, at === 0 ? "A" : "B", basename(path))),
  );
  explainingFailure(target, "page", () => mkdirSync(dirname(target), { recursive: true }));
  replaceFile(target, page(sides));
}

function isReplaceable(path: string): boolean {
  if (!statInput(path, "page").isFile()) return false;
  const bytes = explainingFailure(path, "page", () => readFileSync(path));
  return bytes.length === 0 || bytes.toString("utf8", 0, OPENING.length) === OPENING;
}
