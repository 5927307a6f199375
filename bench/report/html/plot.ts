// A line chart of time against load. The load is on a logarithmic scale.
import { figure } from "../../core/numbers.ts";
import { type Html, html } from "../../core/page/html.ts";
import { share } from "./elements.ts";

export interface Point {
  readonly load: number;
  readonly ms: number;
}

const MARKS = ["●", "■", "▲", "◆", "▼", "✚", "★"];
const COLOURS = 6;
/** Labels that are closer than this share of the width would overlap on a phone. */
const LABEL_GAP = 0.16;

/** It needs two different loads, and each line's points in the order of their loads. */
export function plot(lines: ReadonlyMap<string, readonly Point[]>, loadTitle: string): Html {
  const points = [...lines.values()].flat();
  const loads = [...new Set(points.map(({ load }) => load))].sort((a, b) => a - b);
  const [least, most] = [Math.min(...loads), Math.max(...loads)];
  const topMs = roundTop(Math.max(...points.map(({ ms }) => ms)));
  const across = (load: number): number => Math.log(load / least) / Math.log(most / least);
  const [x, y] = [(load: number) => share(across(load)), (ms: number) => share(1 - ms / topMs)];

  const [unit, size] = topMs >= 2000 ? (["s", 1000] as const) : (["ms", 1] as const);
  const grid = [0, 1, 2, 3, 4].map((quarter) => {
    const ms = (topMs * quarter) / 4;
    return html`<line class="grid" x2="100%" y1="${y(ms)}" y2="${y(ms)}"/><text x="-10" y="${y(ms)}" dy="4" text-anchor="end">${Number((ms / size).toPrecision(3))} ${unit}</text>`;
  });
  const labelled: number[] = [];
  for (const load of loads.toReversed()) {
    if (labelled.every((other) => across(other) - across(load) >= LABEL_GAP)) labelled.push(load);
  }
  const ticks = labelled.map(
    (load) =>
      html`<text x="${x(load)}" y="100%" dy="20" text-anchor="middle">${figure(load)}</text>`,
  );
  const series = [...lines.values()].map((own, at) => {
    const strokes = own.slice(1).map((to, step) => {
      const from = own[step] as Point;
      return html`<line x1="${x(from.load)}" y1="${y(from.ms)}" x2="${x(to.load)}" y2="${y(to.ms)}"/>`;
    });
    const marks = own.map(
      ({ load, ms }) => html`<text x="${x(load)}" y="${y(ms)}">${markOf(at)}</text>`,
    );
    return html`<g class="series s${at % COLOURS}">${strokes}${marks}</g>`;
  });
  const keys = [...lines.keys()].map(
    (name, at) =>
      html`<span class="key"><svg class="series s${at % COLOURS}" aria-hidden="true"><line x2="100%" y1="50%" y2="50%"/><text x="50%" y="50%">${markOf(at)}</text></svg><bdi>${name}</bdi></span>`,
  );
  return html`<div class="legend">${keys}</div>
<div class="frame"><svg class="plot" role="img" aria-label="A chart of p95 against ${loadTitle}. The table below it has the figures.">${grid}${ticks}<text x="50%" y="100%" dy="38" text-anchor="middle">${loadTitle}</text>${series}</svg></div>`;
}

function markOf(at: number): string | undefined {
  return MARKS[at % MARKS.length];
}

/** The least round figure that holds this one, and divides by four. */
function roundTop(ms: number): number {
  const unit = 10 ** Math.floor(Math.log10(ms));
  return unit * ([1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8].find((n) => n * unit >= ms) ?? 10);
}
