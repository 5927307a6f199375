// The report is a pure function of the stored results: no clock, no machine, no typed figure.

import { existsSync, readFileSync } from "node:fs";
import { bulletList, markdownCode, markdownText } from "../core/markdown.ts";
import { replaceFile, writeOwn } from "../core/own-files.ts";
import type { Results } from "../core/results.ts";
import type { ChartName } from "../core/section.ts";
import type { Store } from "../core/store.ts";
import { terminalTable } from "../core/table.ts";
import { terminalText } from "../core/terminal.ts";
import { methodSentences } from "../study/answer/compared.ts";
import { soundRun } from "../study/answer/evidence.ts";
import { answerBlocks, evidenceBlocks, withHeadline } from "../study/answer/index.ts";
import { CHART_NAMES, chartFile, chartsOf } from "../study/charts/index.ts";
import { SUITE_NAMES, SUITES, type SuiteName } from "../suites/index.ts";
import { notSupported } from "../suites/sentences.ts";
import { ownReport } from "./own/index.ts";
import { withoutQuotes } from "./own/quotes.ts";
import { isOwnRun } from "./own/whose.ts";
import { runsSentences, runsTable } from "./provenance.ts";
import { suiteBlocks } from "./suite-page.ts";
import { svgOf } from "./svg.ts";
import { withUnlikeBlocks, withUnlikeMarkdown } from "./unlike.ts";

const TITLE = "# loop-bench report";
const EVIDENCE = "evidence.md";

function pageFile(suite: string): string {
  return `${suite}.md`;
}

function pageOf(blocks: readonly string[], stored: readonly Results[]): string {
  return `${withUnlikeMarkdown(blocks, stored).join("\n\n")}\n`;
}

/** `folder` leads from the report to its charts and pages, and ends in a slash unless it is empty. */
export function renderReport(stored: readonly Results[], folder = ""): string {
  const chart = chartEmbedder(stored, folder);
  if (isOwnRun(stored)) return pageOf(ownReport(stored, chart), stored);
  const [only, second] = stored;
  // One suite that is not a finished debate answers its own question, and not the project's.
  const blocks =
    only && !second && !soundRun(stored, "debate")
      ? [...suiteBlocks(only, chart), ...chart("break-even"), ...evidenceLink(stored, folder)]
      : [
          ...warnings(stored, folder),
          ...answerBlocks(stored, chart, folder + EVIDENCE),
          ...methodBlocks(stored, folder),
          ...detailBlocks(stored, folder),
        ];
  return pageOf([TITLE, ...blocks], stored);
}

/** The pages that stand beside the results, by the names of their files. `report` leads back from them. */
export function renderPages(stored: readonly Results[], report = "REPORT.md"): Map<string, string> {
  const back = `This page is a part of [the report](${report}).`;
  const pages = stored.map((results): [string, string] => {
    const [heading = "", ...blocks] = suiteBlocks(results, chartEmbedder(stored, ""));
    const figures = `Its figures are stored in [${results.suite}.json](${results.suite}.json).`;
    return [
      pageFile(results.suite),
      pageOf([heading.slice(1), ...blocks, `${back} ${figures}`], [results]),
    ];
  });
  if (isOwnRun(stored)) return new Map(pages);
  const evidence = [
    "# The evidence",
    `${back} It holds the figures behind the report's conclusions, and the findings that the report has no room for.`,
    ...evidenceBlocks(stored, chartEmbedder(stored, "")),
    "## Where the results come from",
    runsSentences(stored),
    runsTable(stored),
  ];
  return new Map([...pages, [EVIDENCE, pageOf(evidence, stored)]]);
}

/** The stored results as a report may show them: with no text of a conversation, unless `quote` is set. */
export function shownResults(store: Store, quote = false): Results[] {
  const stored = store.read(SUITE_NAMES);
  return quote ? stored : stored.map(withoutQuotes);
}

export async function rebuildReport(store: Store, quote = false): Promise<void> {
  const stored = shownResults(store, quote);
  writeOwn(store.reportPath, renderReport(stored, store.folderFromReport));
  const charts = chartsOf(stored);
  for (const name of CHART_NAMES) {
    const chart = charts.get(name);
    store.update(chartFile(name), chart && (await svgOf(chart)));
  }
  const pages = renderPages(stored, store.reportFromFolder);
  for (const name of [EVIDENCE, ...SUITE_NAMES.map(pageFile)]) {
    store.update(name, pages.get(name));
  }
  if (store.readmePath && existsSync(store.readmePath)) refreshReadme(store.readmePath, stored);
}

/** Without the markers it is someone else's README, which `withHeadline` gives back as it is. */
function refreshReadme(path: string, stored: readonly Results[]): void {
  const before = readFileSync(path, "utf8");
  const after = withHeadline(before, stored);
  if (after !== before) replaceFile(path, after);
}

/** Shows a chart where it is first asked for, and links to it after that. */
function chartEmbedder(stored: readonly Results[], folder: string): (name: ChartName) => string[] {
  const charts = chartsOf(stored);
  const shown = new Set<ChartName>();
  return (name) => {
    const chart = charts.get(name);
    if (!chart) return [];
    const path = folder + chartFile(name);
    if (shown.has(name)) return [`The chart is above: [${markdownText(chart.title)}](${path}).`];
    shown.add(name);
    return [`![${markdownText(chart.alt)}](${path})`];
  };
}

function suiteLink(suite: string, folder: string): string {
  return `[${suite}](${folder}${pageFile(suite)})`;
}

/** What failed, and which loops the table lacks since they could not take part. */
function warnings(stored: readonly Results[], folder: string): string[] {
  const failed = stored.flatMap(({ suite, problem }) =>
    problem
      ? `**This run failed, so nothing is concluded from it:** ${suiteLink(suite, folder)}. ${markdownText(problem)}`
      : [],
  );
  const debate = soundRun(stored, "debate");
  return [...failed, ...(debate ? notSupported(debate).map(markdownText) : [])];
}

function methodBlocks(stored: readonly Results[], folder: string): string[] {
  // Only the published report, which stands apart from its results, has the manual beside it.
  const manual = (path: string): string => (folder ? `[${path}](${path})` : markdownCode(path));
  return [
    "## The method in brief",
    bulletList([...methodSentences(stored).map(markdownText), runsSentences(stored)]),
    `In the loop-bench manual, ${manual("docs/method.md")} has the whole method, and ${manual("docs/suites.md")} says how each suite measures.`,
  ];
}

function evidenceLink(stored: readonly Results[], folder: string): string[] {
  const parts = evidenceBlocks(stored, () => []).filter((block) => block.startsWith("## "));
  const links = parts.map((heading) => {
    const title = heading.slice("## ".length);
    return `[${title}](${folder}${EVIDENCE}#${title.toLowerCase().replaceAll(",", "").replaceAll(" ", "-")})`;
  });
  return links.length > 0 ? [`The evidence page has more: ${links.join(" · ")}.`] : [];
}

function detailBlocks(stored: readonly Results[], folder: string): string[] {
  const items = stored.map(
    ({ suite }) =>
      `${suiteLink(suite, folder)}: ${markdownText(SUITES[suite as SuiteName].question)}`,
  );
  return [
    "## The details",
    ...evidenceLink(stored, folder),
    "A suite is a set of measurements that answers one question, and each has its own page.",
    bulletList(items),
  ];
}

// What the terminal shows of a suite's results.

export function suiteSummary(results: Results): string {
  const shown = [
    ...SUITES[results.suite as SuiteName].summary(results),
    ...notSupported(results),
  ].filter((block) => typeof block === "string" || block.rows.length > 0);
  const blocks = withUnlikeBlocks(shown, results);
  const lines = blocks.map((block, at) => {
    if (typeof block === "string") return block;
    return `${typeof blocks[at - 1] === "object" ? "\n" : ""}${terminalTable(block)}`;
  });
  return terminalText(lines.join("\n"));
}
