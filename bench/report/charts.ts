// The charts that the stored suites declare, and the colour of each loop in all of them.
import type { Chart, Colours } from "../core/chart.ts";
import { markdownText } from "../core/markdown.ts";
import type { Entry } from "./entry.ts";

export type Charts = ReadonlyMap<string, Chart>;

/** Gives the blocks of Markdown that show a chart, or none if there is no such chart. */
export type Embedder = (name: string) => string[];

export function chartFile(name: string): string {
  return `chart-${name}.svg`;
}

export function chartsOf(entries: readonly Entry[], colours: Colours): Map<string, Chart> {
  const charts = new Map<string, Chart>();
  for (const entry of entries) {
    const warning = entry.problem ? ["This run failed in part: see its page."] : [];
    for (const [name, draw] of Object.entries(entry.view.charts ?? {})) {
      const chart = draw(entry, colours);
      if (chart) charts.set(name, { ...chart, subtitle: [...chart.subtitle, ...warning] });
    }
  }
  return charts;
}

/** Shows a chart where it is first asked for, and links to it after that. */
export function chartEmbedder(charts: Charts, folder = ""): Embedder {
  const shown = new Set<string>();
  return (name) => {
    const chart = charts.get(name);
    if (!chart) return [];
    const path = folder + chartFile(name);
    if (shown.has(name)) return [`The chart is above: [${markdownText(chart.title)}](${path}).`];
    shown.add(name);
    return [`![${markdownText(chart.alt)}](${path})`];
  };
}

// Okabe and Ito's palette, which holds under the common kinds of colour blindness, then Paul Tol's.
// No chart tells loops apart by colour alone: each also has labels or shapes.

const FIXED = new Map([
  ["handwritten", "#0072b2"],
  ["langgraph", "#d55e00"],
  ["langgraph-stock", "#e69f00"],
  ["langgraph-default", "#cc79a7"],
  ["floor", "#8c959f"],
]);
const OTHERS = ["#009e73", "#56b4e9", "#999933", "#aa4499", "#44aa99", "#cc6677"];

/** A loop keeps the colour that it was first given. */
export function loopColours(): Colours {
  const given = new Map(FIXED);
  return (loop) => {
    const colour = given.get(loop) ?? (OTHERS[(given.size - FIXED.size) % OTHERS.length] as string);
    given.set(loop, colour);
    return colour;
  };
}
