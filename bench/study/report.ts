// The study's report: its front page, its evidence page, and the headline of the README.

import { existsSync, readFileSync } from "node:fs";
import { bulletList, markdownCode, markdownText } from "../core/markdown.ts";
import { replaceFile } from "../core/own-files.ts";
import { type Charts, chartEmbedder, chartsOf, loopColours } from "../report/charts.ts";
import type { Entry } from "../report/entry.ts";
import { runsSentences, runsTable } from "../report/provenance.ts";
import {
  backLink,
  EVIDENCE_FILE,
  type Links,
  markdownPage,
  pageFile,
  type Report,
  suitePages,
} from "../report/report.ts";
import { suiteBlocks } from "../report/suite-page.ts";
import { notSupported } from "../suites/sentences.ts";
import { methodSentences } from "./answer/compared.ts";
import { soundRun } from "./answer/evidence.ts";
import { answerBlocks, evidenceBlocks, withHeadline } from "./answer/index.ts";
import { capacityChart } from "./charts/capacity.ts";

type Entries = readonly Entry[];

export function studyReport(entries: Entries, links: Links): Report {
  const charts = studyCharts(entries);
  const evidence = [
    "# The evidence",
    `${backLink(links)} It holds the figures behind the report's conclusions, and the findings that the report has no room for.`,
    ...evidenceBlocks(entries, chartEmbedder(charts)),
    "## Where the results come from",
    runsSentences(entries),
    runsTable(entries),
  ];
  const front = ["# loop-bench report", ...frontBlocks(entries, charts, links.folderFromReport)];
  return {
    front: markdownPage(front, entries),
    pages: suitePages(entries, charts, links).set(EVIDENCE_FILE, markdownPage(evidence, entries)),
    charts,
  };
}

/** The suites' charts, and that of capacity. */
export function studyCharts(entries: Entries, colours = loopColours()): Charts {
  const breakEven = capacityChart(entries, colours);
  const charts = chartsOf(entries, colours);
  return breakEven ? charts.set("break-even", breakEven) : charts;
}

/** A README without the headline's marks is someone else's, and stays as it is. */
export function refreshReadme(path: string, entries: Entries): void {
  if (!existsSync(path)) return;
  const before = readFileSync(path, "utf8");
  const after = withHeadline(before, entries);
  if (after !== before) replaceFile(path, after);
}

/** `folder` leads from the report to its charts and pages, and ends in a slash unless it is empty. */
function frontBlocks(entries: Entries, charts: Charts, folder: string): string[] {
  const chart = chartEmbedder(charts, folder);
  const [only, second] = entries;
  // One suite that is not a finished debate answers its own question, and not the project's.
  if (only && !second && !soundRun(entries, "debate")) {
    return [...suiteBlocks(only, chart), ...chart("break-even"), ...evidenceLink(entries, folder)];
  }
  return [
    ...warnings(entries, folder),
    ...answerBlocks(entries, chart, folder + EVIDENCE_FILE),
    ...methodBlocks(entries, folder),
    ...detailBlocks(entries, folder),
  ];
}

function suiteLink(suite: string, folder: string): string {
  return `[${markdownText(suite)}](${folder}${encodeURIComponent(pageFile(suite))})`;
}

/** What failed, and which loops the table lacks since they could not take part. */
function warnings(entries: Entries, folder: string): string[] {
  const failed = entries.flatMap(({ suite, problem }) =>
    problem
      ? `**This run failed, so nothing is concluded from it:** ${suiteLink(suite, folder)}. ${markdownText(problem)}`
      : [],
  );
  const debate = soundRun(entries, "debate");
  return [...failed, ...(debate ? notSupported(debate).map(markdownText) : [])];
}

function methodBlocks(entries: Entries, folder: string): string[] {
  // Only the published report, which stands apart from its results, has the manual beside it.
  const manual = (path: string): string => (folder ? `[${path}](${path})` : markdownCode(path));
  return [
    "## The method in brief",
    bulletList([...methodSentences(entries).map(markdownText), runsSentences(entries)]),
    `In the loop-bench manual, ${manual("docs/method.md")} has the whole method, and ${manual("docs/suites.md")} says how each suite measures.`,
  ];
}

function evidenceLink(entries: Entries, folder: string): string[] {
  const parts = evidenceBlocks(entries, () => []).filter((block) => block.startsWith("## "));
  const links = parts.map((heading) => {
    const title = heading.slice("## ".length);
    return `[${title}](${folder}${EVIDENCE_FILE}#${title.toLowerCase().replaceAll(",", "").replaceAll(" ", "-")})`;
  });
  return links.length > 0 ? [`The evidence page has more: ${links.join(" · ")}.`] : [];
}

function detailBlocks(entries: Entries, folder: string): string[] {
  const items = entries.map(
    ({ suite, view }) => `${suiteLink(suite, folder)}: ${markdownText(view.question)}`,
  );
  return [
    "## The details",
    ...evidenceLink(entries, folder),
    "A suite is a set of measurements that answers one question, and each has its own page.",
    bulletList(items),
  ];
}
