// The table of times and tokens, for whole traces and for single steps alike.
import type { Usage } from "../../../../shared/agent/usage.ts";
import { figure, percent } from "../../../core/numbers.ts";
import { type Content, type Html, html } from "../../../core/page/html.ts";
import { hitRate, sum } from "../../../core/statistics.ts";
import { badge, keyTo, kinds, milliseconds } from "./bars.ts";
import type { Column } from "./side.ts";
import { timeIn } from "./spans.ts";
import { linesOf, type Step } from "./steps.ts";

type Part = Pick<Step, "lines" | "spans" | "firstMs">;
type Measure<Of> = readonly [name: Content, value: (part: Of) => Content];

export type Times = readonly Measure<Part>[];

export const TIMES: Times = [
  ["Wall time", ({ spans }) => milliseconds(timeIn(spans))],
  ...kinds().map(
    (kind): Measure<Part> => [keyTo(kind), ({ spans }) => milliseconds(timeIn(spans, kind))],
  ),
];

export const RECORDED_TIMES: Times = [
  ["Model wait", modelWait],
  [
    "First piece of a stream",
    ({ firstMs }) => (firstMs === undefined ? NOT_RECORDED : milliseconds(firstMs)),
  ],
];

export const TOKENS: readonly Measure<Part>[] = [
  ["Input tokens", (part) => tokens(part, "input")],
  ["Read from cache", (part) => tokens(part, "cacheRead")],
  ["Share cached", shareCached],
  ["Written to cache", (part) => tokens(part, "cacheWrite")],
  ["Output tokens", (part) => tokens(part, "output")],
];

const NOT_REPORTED = html`<span class="quiet">not reported</span>`;
const NOT_RECORDED = html`<span class="quiet">not recorded</span>`;

/** `parts` has one for each side. A side without one has no column. */
export function table<Of>(
  title: string,
  measures: readonly Measure<Of>[],
  sides: readonly Column[],
  parts: readonly (Of | undefined)[],
): Html {
  const heads = sides.map(
    ({ letter }, at) =>
      parts[at] && (letter ? html`<th scope="col">${badge(letter)}</th>` : html`<td></td>`),
  );
  const rows = measures.map(
    ([name, value]) =>
      html`<tr><th scope="row">${name}</th>${parts.map((part) => part && html`<td>${value(part)}</td>`)}</tr>`,
  );
  return html`<table><thead><tr><th scope="col">${title}</th>${heads}</tr></thead><tbody>${rows}</tbody></table>`;
}

/** A log that was imported often has neither times nor tokens, and its tables would be empty. */
export function hasFigures(part: Part): boolean {
  const counts = linesOf(part, "reply").flatMap(({ usage }) => Object.values(usage));
  return part.spans.length > 0 || counts.some((count) => count !== null);
}

function tokens(part: Part, field: keyof Usage): Content {
  const replies = linesOf(part, "reply");
  const counts = replies.flatMap(({ usage }) => usage[field] ?? []);
  if (counts.length === 0) return NOT_REPORTED;
  return [figure(sum(counts)), partly(counts.length, part)];
}

function modelWait(part: Part): Content {
  const { spans } = part;
  return spans.length > 0
    ? [milliseconds(timeIn(spans)), partly(spans.length, part)]
    : NOT_RECORDED;
}

function partly(count: number, part: Part): Content {
  const { length } = linesOf(part, "reply");
  return count < length && html`<small>in ${count} of ${length} replies</small>`;
}

function shareCached(part: Part): Content {
  const share = hitRate(linesOf(part, "reply").map(({ usage }) => usage));
  return share === null ? NOT_REPORTED : percent(share);
}
