// Bars are SVG, whose geometry is no inline style, so the page's policy need allow none.
import { figure } from "../../../core/numbers.ts";
import { type Html, html } from "../../../core/page/html.ts";
import { KINDS, type Kind, type Span, timeIn } from "./spans.ts";

/** Top and height. Each kind has a shape of its own, which shows where colour does not. */
const SHAPES: Record<Kind, readonly [string, string]> = {
  model: ["30%", "40%"],
  tool: ["30%", "70%"],
  retry: ["15%", "70%"],
  overhead: ["0%", "70%"],
};

export const HATCHING = html`<svg class="defs" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2.5" height="5"/></pattern></svg>`;

export function milliseconds(ms: number): string {
  return `${figure(ms, 1)}\u00a0ms`;
}

/** The bar starts with its first span, and its full width is `scaleMs`. */
function bar(spans: readonly Span[], scaleMs: number): Html {
  const startMs = spans[0]?.fromMs ?? 0;
  const share = (ms: number): string => `${((ms / scaleMs) * 100).toFixed(4)}%`;
  const rects = spans.map(({ kind, fromMs, toMs }) => {
    const [y, height] = SHAPES[kind];
    return html`<rect class="${kind}" x="${share(fromMs - startMs)}" width="${share(toMs - fromMs)}" y="${y}" height="${height}"><title>${KINDS[kind]}, ${milliseconds(toMs - fromMs)}</title></rect>`;
  });
  const present = kinds().filter((kind) => spans.some((span) => span.kind === kind));
  const words = present.map((kind) => `${KINDS[kind]} ${milliseconds(timeIn(spans, kind))}`);
  return html`<svg class="bar" role="img" aria-label="${words.join(", ")}">${rects}</svg>`;
}

export function kinds(): Kind[] {
  return Object.keys(KINDS) as Kind[];
}

/** The name of a kind, after a sample of its shape. */
export function keyTo(kind: Kind): Html {
  const [y, height] = SHAPES[kind];
  return html`<span class="key"><svg aria-hidden="true"><line x2="100%" y1="50%" y2="50%"/><rect class="${kind}" x="22%" width="56%" y="${y}" height="${height}"/></svg>${KINDS[kind]}</span>`;
}

/** The least round figure that holds every one of these, and divides by four. */
export function scaleFor(bars: readonly (readonly Span[])[]): number {
  const longest = bars.reduce((most, spans) => Math.max(most, timeIn(spans)), 1);
  const unit = 10 ** Math.floor(Math.log10(longest));
  return unit * ([1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8].find((n) => n * unit >= longest) ?? 10);
}

export function axis(scaleMs: number): Html {
  const [unit, size] = scaleMs >= 1000 ? (["s", 1000] as const) : (["ms", 1] as const);
  const ticks = [0, 1, 2, 3, 4].map((quarter) => {
    const value = Number(((scaleMs * quarter) / 4 / size).toPrecision(3));
    return html`<span>${value}${quarter === 4 && `\u00a0${unit}`}</span>`;
  });
  return html`<div class="lane" aria-hidden="true"><div class="axis">${ticks}</div></div>`;
}

/** A recording has no letter, and may have no time for a step. */
export function lane(letter: string, spans: readonly Span[] | undefined, scaleMs: number): Html {
  const isTimed = spans && (letter || spans.length > 0);
  return html`<span class="lane">${letter ? badge(letter) : html`<span></span>`}${
    isTimed
      ? html`${bar(spans, scaleMs)}<span class="time">${milliseconds(timeIn(spans))}</span>`
      : html`<span class="quiet">${spans ? "No time was recorded" : "No such step"}</span>`
  }</span>`;
}

export function badge(letter: string): Html {
  return html`<b class="badge">${letter}</b>`;
}
