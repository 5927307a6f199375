// The elements that the parts of the page are made of.
import type { Chart } from "../../core/chart.ts";
import { type Content, type Html, html } from "../../core/page/html.ts";
import { sum } from "../../core/statistics.ts";
import type { Table } from "../../core/table.ts";
import { svgOf } from "../svg.ts";

/** A part of the page, with a link to it at the top. */
export interface Part {
  readonly id: string;
  readonly title: string;
  readonly intro?: string;
  readonly content: Content;
}

export function list(items: readonly string[]): Content {
  return items.length > 0 && html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
}

/** What is wider than a phone scrolls in its own box, which the keyboard can reach. */
function scrolling(label: string, content: Html): Html {
  return html`<div class="scroll" role="region" aria-label="${label}" tabindex="0">${content}</div>`;
}

export async function picture(chart: Chart): Promise<Html> {
  const image = Buffer.from(await svgOf(chart)).toString("base64");
  return scrolling(
    chart.title,
    html`<img alt="${chart.alt}" src="data:image/svg+xml;base64,${image}">`,
  );
}

export function table(label: string, { columns, rows, notes = [] }: Table): Content {
  if (rows.length === 0) return false;
  const head = columns.map(
    ({ title, align }) => html`<th scope="col" class="${align}">${title}</th>`,
  );
  const body = rows.map(
    ([first, ...rest]) =>
      html`<tr><th scope="row">${first}</th>${rest.map((cell, at) => html`<td class="${columns[at + 1]?.align}">${cell}</td>`)}</tr>`,
  );
  const grid = html`<table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table>`;
  return [scrolling(label, grid), notes.map((note) => html`<p class="quiet note">${note}</p>`)];
}

export function folded(summary: string, content: Content): Html {
  return html`<details><summary>${summary}</summary>${content}</details>`;
}

/** The class, top and height of each kind of segment. A shape shows where colour does not. */
const SEGMENTS = [
  ["model", "25%", "50%"],
  ["overhead", "0%", "100%"],
  ["tool", "12%", "76%"],
] as const;

export interface Bar {
  readonly label: string;
  /** Up to three, in the order of the legend. */
  readonly segments: readonly number[];
  /** The figures in words, beside the bar. */
  readonly text: string;
}

export function legend(names: readonly string[]): Html {
  const keys = names.map(
    (name, at) =>
      html`<span class="key"><svg aria-hidden="true">${segment(at, 0, 1)}</svg>${name}</span>`,
  );
  return html`<div class="legend">${keys}</div>`;
}

/** All groups are drawn to one scale. */
export function bars(groups: readonly { title?: string; bars: readonly Bar[] }[]): Html[] {
  const longest =
    Math.max(...groups.flatMap(({ bars }) => bars.map(({ segments }) => sum(segments)))) || 1;
  const row = ({ label, segments, text }: Bar): Html => {
    const rects = segments.map((size, at) =>
      segment(at, sum(segments.slice(0, at)) / longest, size / longest),
    );
    return html`<div class="row"><bdi>${label}</bdi><svg aria-hidden="true">${rects}</svg><span class="time">${text}</span></div>`;
  };
  return groups.map(
    ({ title, bars }) =>
      html`<div class="group">${title && html`<h3>${title}</h3>`}${bars.map(row)}</div>`,
  );
}

function segment(kind: number, from: number, width: number): Html {
  const [name, y, height] = SEGMENTS[kind] ?? SEGMENTS[0];
  return html`<rect class="${name}" x="${share(from)}" width="${share(width)}" y="${y}" height="${height}"/>`;
}

/** Geometry in percentages fits any width, and leaves text at its own size. */
function share(part: number): string {
  return `${(part * 100).toFixed(2)}%`;
}
