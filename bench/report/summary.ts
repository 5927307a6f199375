// What the terminal shows of a suite's results.
import type { Results } from "../core/results.ts";
import { terminalTable } from "../core/table.ts";
import { terminalText } from "../core/terminal.ts";
import { SUITES, type SuiteName } from "../suites/index.ts";
import { notSupported } from "../suites/sentences.ts";

export function suiteSummary(results: Results): string {
  const blocks = [
    ...SUITES[results.suite as SuiteName].summary(results),
    ...notSupported(results),
  ].filter((block) => typeof block === "string" || block.rows.length > 0);
  const lines = blocks.map((block, at) => {
    if (typeof block === "string") return block;
    return `${typeof blocks[at - 1] === "object" ? "\n" : ""}${terminalTable(block)}`;
  });
  return terminalText(lines.join("\n"));
}
