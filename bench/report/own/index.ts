// The report of a user's own run: their agent, their conversations or their choice of loops.
import { markdownText } from "../../core/markdown.ts";
import type { Results } from "../../core/results.ts";
import type { ChartName } from "../../core/section.ts";
import { answerSentences } from "../answer/index.ts";
import { suiteBlocks } from "../suite-page.ts";

export function isOwnRun(stored: readonly Results[]): boolean {
  return stored.length === 1 && stored[0]?.suite === "workload";
}

/** Gives the report's blocks of Markdown, from its title on. */
export function ownReport(
  stored: readonly Results[],
  chart: (name: ChartName) => string[],
): string[] {
  return [
    "# loop-bench report",
    ...answerSentences(stored).map(markdownText),
    ...stored.flatMap((results) => suiteBlocks(results, chart)),
  ];
}
