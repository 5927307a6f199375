// The report is a pure function of the stored results: no clock, no machine, no typed figure.

import { markdownText } from "../core/markdown.ts";
import { writeOwn } from "../core/own-files.ts";
import type { Results } from "../core/results.ts";
import type { Store } from "../core/store.ts";
import { terminalTable } from "../core/table.ts";
import { terminalText } from "../core/terminal.ts";
import { notSupported } from "../suites/sentences.ts";
import { type Charts, chartEmbedder, chartFile, chartsOf, loopColours } from "./charts.ts";
import type { Entry } from "./entry.ts";
import { suiteBlocks } from "./suite-page.ts";
import { svgOf } from "./svg.ts";
import { withUnlikeBlocks, withUnlikeMarkdown } from "./unlike.ts";
import { userBlocks } from "./user/index.ts";

export interface Report {
  /** The text of REPORT.md. */
  readonly front: string;
  /** The pages that stand beside the results, by the names of their files. */
  readonly pages: ReadonlyMap<string, string>;
  readonly charts: Charts;
}

/** The paths by which the report and its pages link to each other. */
export type Links = Pick<Store, "folderFromReport" | "reportFromFolder">;

export const EVIDENCE_FILE = "evidence.md";

export function pageFile(suite: string): string {
  return `${suite}.md`;
}

export function markdownPage(blocks: readonly string[], stored: readonly Results[]): string {
  return `${withUnlikeMarkdown(blocks, stored).join("\n\n")}\n`;
}

export function backLink({ reportFromFolder }: Links): string {
  return `This page is a part of [the report](${reportFromFolder}).`;
}

export function userReport(entries: readonly Entry[], links: Links): Report {
  const charts = chartsOf(entries, loopColours());
  const blocks = userBlocks(entries, chartEmbedder(charts, links.folderFromReport));
  return {
    front: markdownPage(blocks, entries),
    pages: suitePages(entries, charts, links),
    charts,
  };
}

export function suitePages(
  entries: readonly Entry[],
  charts: Charts,
  links: Links,
): Map<string, string> {
  const pages = entries.map((entry): [string, string] => {
    const [heading = "", ...blocks] = suiteBlocks(entry, chartEmbedder(charts));
    const file = `${entry.suite}.json`;
    const footer = `${backLink(links)} Its figures are stored in [${markdownText(file)}](${encodeURIComponent(file)}).`;
    return [pageFile(entry.suite), markdownPage([heading.slice(1), ...blocks, footer], [entry])];
  });
  return new Map(pages);
}

/** Also removes the charts that are out of date, and the pages of those `suites` that are not stored. */
export async function writeReport(
  store: Store,
  { front, pages, charts }: Report,
  suites: readonly string[],
): Promise<void> {
  const files = new Map(pages);
  for (const [name, chart] of charts) files.set(chartFile(name), await svgOf(chart));
  const earlier = [
    EVIDENCE_FILE,
    ...suites.map(pageFile),
    ...store.fileNames().filter((name) => /^chart-.+\.svg$/.test(name)),
  ];
  for (const name of new Set([...earlier, ...files.keys()])) store.update(name, files.get(name));
  writeOwn(store.reportPath, front);
}

/** What the terminal shows of a suite's results. */
export function suiteSummary(entry: Entry): string {
  const shown = [...entry.view.summary(entry), ...notSupported(entry)].filter(
    (block) => typeof block === "string" || block.rows.length > 0,
  );
  const blocks = withUnlikeBlocks(shown, entry);
  const lines = blocks.map((block, at) => {
    if (typeof block === "string") return block;
    return `${typeof blocks[at - 1] === "object" ? "\n" : ""}${terminalTable(block)}`;
  });
  return terminalText(lines.join("\n"));
}
