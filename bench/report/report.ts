// The report is a pure function of the stored results: no clock, no machine, no typed figure.

import { existsSync, readFileSync } from "node:fs";
import { bulletList, markdownCode, markdownText } from "../core/markdown.ts";
import type { Results } from "../core/results.ts";
import type { ChartName } from "../core/section.ts";
import { replaceFile, type Store } from "../core/store.ts";
import { terminalTable } from "../core/table.ts";
import { terminalText } from "../core/terminal.ts";
import { SUITE_NAMES, SUITES, type SuiteName } from "../suites/index.ts";
import { notSupported } from "../suites/sentences.ts";
import { answerBlocks, withHeadline } from "./answer/index.ts";
import { CHART_NAMES, chartFile, chartsOf } from "./charts/index.ts";
import { svgOf } from "./charts/svg.ts";
import { isOwnRun, ownReport } from "./own/index.ts";
import { runsBlocks } from "./provenance.ts";
import { suiteBlocks } from "./suite-page.ts";
import { withUnlikeBlocks, withUnlikeMarkdown } from "./unlike.ts";

const GENERATED =
  "`loop-bench report` generates this file from the stored results. The method is in `docs/method.md`.";

const LOOPS = {
  handwritten: "a `while` loop with a model client of its own.",
  langgraph:
    "LangGraph's `createAgent`, tuned, with this project's middleware, model subclass and connection pool. " +
    "Its retries, limits and error handling are the same code as the hand-written loop's, and not LangChain's own.",
  "langgraph-default": "`createAgent` as its quick start writes it, with no middleware.",
};

/** `chartFolder` leads from the report to its charts, and ends in a slash unless it is empty. */
export function renderReport(stored: readonly Results[], chartFolder = ""): string {
  const chart = chartEmbedder(stored, chartFolder);
  const blocks = isOwnRun(stored)
    ? ownReport(stored, chart)
    : [
        "# loop-bench report",
        ...answerBlocks(stored, chart),
        "## The suites",
        GENERATED,
        contents(stored),
        ...loopList(stored),
        ...runsBlocks(stored),
        ...stored.flatMap((results) => suiteBlocks(results, chart)),
        ...notRun(stored),
      ];
  return `${withUnlikeMarkdown(blocks, stored).join("\n\n")}\n`;
}

export async function rebuildReport(store: Store): Promise<void> {
  const stored = store.read(SUITE_NAMES);
  const charts = chartsOf(stored);
  for (const name of CHART_NAMES) {
    const chart = charts.get(name);
    if (chart) store.writeFile(chartFile(name), await svgOf(chart));
    else store.removeFile(chartFile(name));
  }
  store.writeReport(renderReport(stored, store.folderFromReport));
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

function notRun(stored: readonly Results[]): string[] {
  const missing = SUITE_NAMES.filter((name) => !stored.some(({ suite }) => suite === name));
  const items = missing.map((name) => {
    const { question, command = `loop-bench run --suite ${name}` } = SUITES[name];
    return `The ${name} suite was not run. ${markdownText(question)} ${markdownCode(command)}`;
  });
  return items.length > 0 ? ["## Not run", bulletList(items)] : [];
}

function contents(stored: readonly Results[]): string {
  return `Suites: ${stored.map(({ suite }) => `[${suite}](#the-${suite}-suite)`).join(", ")}.`;
}

function loopList(stored: readonly Results[]): string[] {
  const measured = new Set(stored.flatMap(({ rows }) => rows.map(({ loop }) => loop)));
  const items = Object.entries(LOOPS).flatMap(([loop, is]) =>
    measured.has(loop) ? [`\`${loop}\` is ${is}`] : [],
  );
  return items.length > 0 ? [bulletList(items)] : [];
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
