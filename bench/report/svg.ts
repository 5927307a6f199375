// Draws a chart with no canvas, no font and no network, so its bytes are the same on every machine.
import type { Config } from "vega-lite";
import type { Chart } from "../core/chart.ts";
import { htmlText } from "../core/markdown.ts";
import { terminalLine } from "../core/terminal.ts";

export const INK = "#1f2328";
const PAPER = "#ffffff";
const GRID = "#d8dee4";
/** This is the width of a character, in font sizes. Vega's own guess leaves wide empty margins. */
const CHARACTER_WIDTH = 0.57;

/** The chart brings its own background, so it can be read even where the page's theme is not the system's. */
const DARK_THEME =
  "<style>@media (prefers-color-scheme: dark) {" +
  `[fill="${PAPER}"]{fill:#0d1117}[fill="${INK}"]{fill:#e6edf3}` +
  `[stroke="${INK}"]{stroke:#e6edf3}[stroke="${GRID}"]{stroke:#30363d}}</style>`;

const TEXT = {
  labelColor: INK,
  titleColor: INK,
  labelFontSize: 12,
  titleFontSize: 12,
  labelLimit: 320,
};
const CONFIG: Config = {
  aria: false,
  background: PAPER,
  padding: 14,
  font: "Helvetica, Arial, sans-serif",
  view: { stroke: null },
  title: { color: INK, subtitleColor: INK, fontSize: 13, subtitleFontSize: 12, subtitlePadding: 6 },
  axis: { ...TEXT, titleFontWeight: "normal", gridColor: GRID, domainColor: GRID, tickColor: GRID },
  legend: {
    ...TEXT,
    orient: "bottom",
    symbolOpacity: 1,
    symbolBaseFillColor: INK,
    symbolBaseStrokeColor: INK,
  },
  text: { color: INK, fontSize: 11 },
};

export async function svgOf({ title, subtitle, alt, spec }: Chart): Promise<string> {
  // Loaded late, since most commands draw nothing.
  const [vega, { compile }] = await Promise.all([import("vega"), import("vega-lite")]);
  const { textMetrics } = vega as unknown as { textMetrics: { width: typeof textWidth } };
  textMetrics.width = textWidth;
  const heading = {
    text: title,
    subtitle: subtitle.map(terminalLine),
    anchor: "start",
    fontSize: 15,
    offset: 14,
  } as const;
  const compiled = compile({ ...spec, title: heading }, { config: CONFIG }).spec;
  const view = new vega.View(vega.parse(compiled), { renderer: "none" });
  const svg = await view.toSVG();
  view.finalize();
  const head = `<title>${htmlText(alt)}</title>${DARK_THEME}`;
  return `${svg.replace(/<svg[^>]*>/, (tag) => tag + head)}\n`;
}

function textWidth({ fontSize = 11 }: { fontSize?: number }, text: unknown): number {
  const wide = String(text).match(/[^\0-\u2e7f]/g)?.length ?? 0;
  return Math.ceil((String(text).length + wide) * fontSize * CHARACTER_WIDTH);
}
