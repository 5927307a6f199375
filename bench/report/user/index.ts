// The report of a user's own run: their agent, their conversations or their choice of loops.
import { bulletList, markdownText } from "../../core/markdown.ts";
import type { Results } from "../../core/results.ts";
import type { Embedder } from "../charts.ts";
import { type Entry, usersFirst } from "../entry.ts";
import { suiteBlocks } from "../suite-page.ts";
import { isSideBySide } from "./scope.ts";
import { verdictOf } from "./verdict.ts";

/** Gives the report's blocks of Markdown, from its title on. */
export function userBlocks(entries: readonly Entry[], chart: Embedder): string[] {
  const ordered = usersFirst(entries);
  const [first] = ordered;
  return [
    ...(first && isSideBySide(first) ? verdictBlocks(first) : ["# loop-bench report"]),
    ...ordered.flatMap((results) => suiteBlocks(results, chart)),
  ];
}

function verdictBlocks(results: Results): string[] {
  const { title, lead, findings, caveats } = verdictOf(results);
  return [
    `# loop-bench report: ${markdownText(title)}`,
    ...(results.problem ? ["**This run failed in part.** The cause is below the verdict."] : []),
    markdownText(lead),
    bulletList(findings.map(markdownText)),
    ...(caveats.length > 0
      ? [`**Before you rely on it.** ${markdownText(caveats.join(" "))}`]
      : []),
  ];
}
