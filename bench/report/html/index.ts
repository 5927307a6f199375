// `report --html`: any results, or a before and an after, as one page to send.
import type { Prices } from "../../../shared/agent/prices.ts";
import { listed } from "../../core/numbers.ts";
import { documentOf } from "../../core/page/document.ts";
import { type Html, html } from "../../core/page/html.ts";
import type { Results } from "../../core/results.ts";
import { comparedIn } from "../../study/answer/compared.ts";
import { columnTitle } from "../../study/answer/evidence.ts";
import { answerSentences } from "../../study/answer/sentences.ts";
import { mainTable } from "../../study/answer/table.ts";
import { chartsOf } from "../../study/charts/index.ts";
import { notSupported } from "../../suites/sentences.ts";
import { suiteChanges } from "../compare.ts";
import { changeOf, together } from "../own/change.ts";
import { isSideBySide } from "../own/scope.ts";
import { type Verdict, verdictOf } from "../own/verdict.ts";
import { isOwnRun, ownFirst } from "../own/whose.ts";
import { svgOf } from "../svg.ts";
import { withUnlikeBlocks } from "../unlike.ts";
import { changesPart } from "./changes.ts";
import { list, type Part, scrolling, table } from "./elements.ts";
import { STYLE } from "./style.ts";
import { suitesPart, suiteVerdict } from "./suites.ts";
import { latencyPart, turnPart } from "./time.ts";
import { missesPart, tokensPart } from "./tokens.ts";

type Stored = readonly Results[];

interface Page {
  readonly stored: Stored;
  readonly verdict: Verdict;
  readonly problems: readonly string[];
  readonly parts: readonly (Part | undefined)[];
}

/** The charts of the whole benchmark are those of the first of these suites that is stored. */
const MAIN_SUITES = ["workload", "debate", "load"];

/** `stored` must hold some results. */
export async function reportPage(stored: Stored, prices?: Prices): Promise<string> {
  const problems = problemsIn(stored, "The");
  const main = isOwnRun(stored) ? undefined : mainOf(stored);
  const compared = comparedIn(stored);
  if (main && compared) {
    const verdict = {
      title: "A hand-written agent loop against LangGraph",
      lead: compared.work,
      findings: answerSentences(stored),
      caveats: [compared.model],
    };
    const rows = main.rows.map((row) => ({ ...row, loop: columnTitle(row.loop) }));
    const parts = [
      await overviewPart(stored, compared.loops.join(" ")),
      ...figureParts({ ...main, rows }, prices),
      suitesPart(stored),
    ];
    return pageOf({ stored, verdict, problems, parts });
  }
  const ordered = ownFirst(stored);
  const first = ordered[0] as Results;
  const found = isSideBySide(first) ? verdictOf(first) : suiteVerdict(first);
  const verdict = { ...found, caveats: [...found.caveats, ...notSupported(first)] };
  return pageOf({
    stored,
    verdict,
    problems,
    parts: [...figureParts(first, prices), suitesPart(ordered)],
  });
}

export function comparisonPage(before: Stored, after: Stored, prices?: Prices): string {
  const main = isOwnRun(after) ? undefined : mainOf(after);
  const pairs = [...new Set([main ?? [], ownFirst(after)].flat())].flatMap((later) => {
    const earlier = before.find(({ suite }) => suite === later.suite);
    return earlier ? [[earlier, later] as const] : [];
  });
  const [first] = pairs;
  const found = (first && isSideBySide(first[1]) && changeOf(...first)) || {
    title: "Before and after",
    lead: first ? "The figures that changed:" : "The two folders hold no suite in common.",
    findings: pairs.map((pair) => suiteChanges(...pair).summary),
    caveats: [],
  };
  const onlyIn = (side: Stored, when: string): string[] => {
    const names = side.flatMap((one) => (pairs.flat().includes(one) ? [] : one.suite));
    return names.length > 0 ? [`Run only ${when}, and so not compared: ${listed(names)}.`] : [];
  };
  const differences = first && suiteChanges(...first);
  const caveats = [
    ...found.caveats,
    ...(differences ? [...differences.warnings, ...differences.unmatched] : []),
    ...onlyIn(before, "before"),
    ...onlyIn(after, "after"),
  ];
  return pageOf({
    stored: after,
    verdict: { ...found, caveats },
    problems: [...problemsIn(before, "Before, the"), ...problemsIn(after, "After, the")],
    parts: first ? [...figureParts(together(...first), prices), changesPart(pairs)] : [],
  });
}

function mainOf(stored: Stored): Results | undefined {
  return MAIN_SUITES.flatMap((name) =>
    stored.filter(({ suite, rows }) => suite === name && rows.length > 0),
  )[0];
}

function problemsIn(stored: Stored, opening: string): string[] {
  return stored.flatMap(({ suite, problem }) =>
    problem ? `${opening} ${suite} run failed: ${problem}` : [],
  );
}

/** The rows of other suites differ in more than their load, and have their tables in the details. */
function figureParts(results: Results, prices: Prices | undefined): (Part | undefined)[] {
  if (results.suite === "load") return [latencyPart(results)];
  if (!isSideBySide(results)) return [];
  return [
    latencyPart(results),
    turnPart(results),
    tokensPart(results, prices),
    missesPart(results),
  ];
}

async function overviewPart(stored: Stored, intro: string): Promise<Part | undefined> {
  const [figures, chart] = [mainTable(stored), chartsOf(stored).get("break-even")];
  const image = chart && Buffer.from(await svgOf(chart)).toString("base64");
  const content = [
    figures && html`<div class="card">${table("The main figures", figures)}</div>`,
    chart &&
      html`<div class="card">${scrolling(chart.title, html`<img alt="${chart.alt}" src="data:image/svg+xml;base64,${image}">`)}</div>`,
  ];
  return figures || chart
    ? { id: "figures", title: "The main figures", intro, content }
    : undefined;
}

function pageOf({ stored, verdict, problems, parts: all }: Page): string {
  const parts = all.filter((part) => part !== undefined);
  const date = stored
    .map(({ provenance }) => provenance.date.slice(0, 10))
    .sort()
    .at(-1);
  const body = html`<main>
<header><p class="quiet">loop-bench report · ${date}</p><h1>${verdict.title}</h1>
<nav>${parts.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav></header>
${problems.map((problem) => html`<p class="finding failed">${problem}</p>`)}
${verdictCard(verdict, stored)}
${parts.map(({ id, title, intro, content }) => html`<section id="${id}"><h2>${title}</h2><p class="quiet">${intro}</p>${content}</section>`)}
</main>`;
  return documentOf({ command: "report", title: verdict.title, style: STYLE, body });
}

function verdictCard({ lead, findings, caveats }: Verdict, stored: Stored): Html {
  const all = { ...(stored[0] as Results), rows: stored.flatMap(({ rows }) => rows) };
  const [marked = "", ...rest] = withUnlikeBlocks([lead, ...findings], all) as string[];
  const doubts = [...caveats, ...rest.slice(findings.length)];
  return html`<div class="card verdict" id="verdict"><h2>Verdict</h2><p>${marked}</p>${list(rest.slice(0, findings.length))}
${doubts.length > 0 && html`<div class="caveats"><h3>Before you rely on it</h3>${list(doubts)}</div>`}</div>`;
}
