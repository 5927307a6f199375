// `report --html`: any results, or a before and an after, as one page to send.

import type { Colours } from "../../core/chart.ts";
import { listed } from "../../core/numbers.ts";
import { documentOf } from "../../core/page/document.ts";
import { type Html, html } from "../../core/page/html.ts";
import type { Results } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { OwnPrices } from "../../core/settings.ts";
import { notSupported } from "../../suites/sentences.ts";
import { chartsOf, loopColours } from "../charts.ts";
import { suiteChanges } from "../compare.ts";
import { type Entry, usersFirst } from "../entry.ts";
import { withUnlikeBlocks } from "../unlike.ts";
import { changeOf, together } from "../user/change.ts";
import { isSideBySide } from "../user/scope.ts";
import { type Verdict, verdictOf } from "../user/verdict.ts";
import { changesPart } from "./changes.ts";
import { list, type Part } from "./elements.ts";
import { STYLE } from "./style.ts";
import { suitesPart, suiteVerdict } from "./suites.ts";
import { latencyPart, turnPart } from "./time.ts";
import { missesPart, tokensPart } from "./tokens.ts";

type Stored = readonly Entry[];

interface Page {
  readonly stored: Stored;
  readonly verdict: Verdict;
  readonly problems: readonly string[];
  readonly parts: readonly (Part | undefined)[];
}

/** `stored` must hold some results. */
export async function reportPage(stored: Stored, prices?: OwnPrices): Promise<string> {
  const ordered = usersFirst(stored);
  const first = ordered[0] as Entry;
  const found = isSideBySide(first) ? verdictOf(first) : suiteVerdict(first);
  const verdict = { ...found, caveats: [...found.caveats, ...notSupported(first)] };
  const parts = [...(await figureParts(first, coloursOf(stored), prices)), suitesPart(ordered)];
  return pageOf({ stored, verdict, problems: problemsIn(stored, "The"), parts });
}

/** The page opens with `main`, or else with the user's latest run. */
export async function comparisonPage(
  before: Stored,
  after: Stored,
  prices?: OwnPrices,
  main?: Entry,
): Promise<string> {
  const pairs = [...new Set([main ?? [], usersFirst(after)].flat())].flatMap((later) => {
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
    parts: first
      ? [...(await figureParts(together(...first), loopColours(), prices)), changesPart(pairs)]
      : [],
  });
}

/** The report's charts are drawn first, so that a loop has the same colour on the page as in them. */
function coloursOf(stored: Stored): Colours {
  const colours = loopColours();
  chartsOf(stored, colours);
  return colours;
}

export function problemsIn(stored: Stored, opening: string): string[] {
  return stored.flatMap(({ suite, problem }) =>
    problem ? `${opening} ${suite} run failed: ${problem}` : [],
  );
}

/** The rows of other suites differ in more than their load, and have their tables in the details. */
export async function figureParts(
  results: Results,
  colours: Colours,
  prices: OwnPrices | undefined,
): Promise<(Part | undefined)[]> {
  if (results.suite === "load") {
    // A probe on a faster model, or a service that saves, is no point of the same curve.
    const rows = where(results.rows, { speed: undefined, store: undefined });
    return [await latencyPart({ ...results, rows }, colours)];
  }
  if (!isSideBySide(results)) return [];
  return [
    await latencyPart(results, colours),
    turnPart(results),
    tokensPart(results, prices),
    missesPart(results),
  ];
}

export function pageOf({ stored, verdict, problems, parts: all }: Page): string {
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
