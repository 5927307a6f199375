// `report --html` for the study's results.

import type { Chart, Colours } from "../core/chart.ts";
import { html } from "../core/page/html.ts";
import type { OwnPrices } from "../core/settings.ts";
import { loopColours } from "../report/charts.ts";
import type { Entry } from "../report/entry.ts";
import { type Part, picture, table } from "../report/html/elements.ts";
import { figureParts, pageOf, problemsIn, reportPage } from "../report/html/index.ts";
import { suitesPart } from "../report/html/suites.ts";
import { comparedIn } from "./answer/compared.ts";
import { columnTitle } from "./answer/evidence.ts";
import { winnerTable } from "./answer/findings.ts";
import { headlineTable } from "./answer/headline.ts";
import { allFindings } from "./answer/rules.ts";
import { answerSentences } from "./answer/sentences.ts";
import { mainTable } from "./answer/table.ts";
import { studyCharts } from "./report.ts";

/** The page shows the figures of the first of these suites that is stored. */
const MAIN_SUITES = ["workload", "debate", "load"];

export function mainOf(entries: readonly Entry[]): Entry | undefined {
  return MAIN_SUITES.flatMap((name) =>
    entries.filter(({ suite, rows }) => suite === name && rows.length > 0),
  )[0];
}

/** Results that do not compare the study's loops get the page that any results get. */
export async function studyPage(entries: readonly Entry[], prices?: OwnPrices): Promise<string> {
  const [main, compared] = [mainOf(entries), comparedIn(entries)];
  if (!main || !compared) return reportPage(entries, prices);
  const verdict = {
    title: "A hand-written agent loop against LangGraph",
    lead: compared.work,
    findings: answerSentences(entries),
    caveats: [compared.model],
  };
  const colours = loopColours();
  const breakEven = studyCharts(entries, colours).get("break-even");
  const loops = new Map(main.rows.map(({ loop }) => [columnTitle(loop), loop]));
  const byTitle: Colours = (title) => colours(loops.get(title) ?? title);
  const rows = main.rows.map((row) => ({ ...row, loop: columnTitle(row.loop) }));
  const parts = [
    await overviewPart(entries, breakEven, compared.loops.join(" ")),
    ...(await figureParts({ ...main, rows }, byTitle, prices)),
    suitesPart(entries),
  ];
  return pageOf({ stored: entries, verdict, problems: problemsIn(entries, "The"), parts });
}

async function overviewPart(
  entries: readonly Entry[],
  chart: Chart | undefined,
  intro: string,
): Promise<Part | undefined> {
  const [headline, figures] = [headlineTable(entries), mainTable(entries)];
  if (!figures && !chart) return undefined;
  const settled = allFindings(entries, "highest").filter(({ lead }) => lead !== "open");
  const content = [
    headline && html`<div class="card">${table("At a real model's pace", headline)}</div>`,
    figures && html`<div class="card">${table("Under load", figures)}</div>`,
    settled.length > 0 &&
      html`<div class="card">${table("Which to choose", winnerTable(settled))}</div>`,
    chart && html`<div class="card">${await picture(chart)}</div>`,
  ];
  return { id: "figures", title: "The main figures", intro, content };
}
