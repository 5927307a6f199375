import type { Chart, Colours } from "../../core/chart.ts";
import type { Results } from "../../core/results.ts";
import type { ChartName } from "../../core/section.ts";
import { breakEvenChart } from "./break-even.ts";
import { latencyChart } from "./latency.ts";
import { overheadChart } from "./overhead.ts";
import { storageChart } from "./storage.ts";
import { tokensChart } from "./tokens.ts";

/** Gives undefined where the results have nothing to draw. */
type Draw<From> = (from: From, colours: Colours) => Chart | undefined;

function ofSuite(name: string, draw: Draw<Results>): Draw<readonly Results[]> {
  return (stored, colours) => {
    const results = stored.find(({ suite }) => suite === name);
    const chart = results && draw(results, colours);
    if (!chart || !results.problem) return chart;
    return { ...chart, subtitle: [...chart.subtitle, "This run failed in part: see its page."] };
  };
}

const SOURCES: Readonly<Record<ChartName, Draw<readonly Results[]>>> = {
  "break-even": breakEvenChart,
  latency: ofSuite("debate", latencyChart),
  overhead: ofSuite("overhead", overheadChart),
  tokens: ofSuite("cache", tokensChart),
  storage: ofSuite("durability", storageChart),
};

export const CHART_NAMES = Object.keys(SOURCES) as ChartName[];

export function chartFile(name: ChartName): string {
  return `chart-${name}.svg`;
}

export function chartsOf(stored: readonly Results[]): Map<ChartName, Chart> {
  const colours = loopColours();
  const charts = new Map<ChartName, Chart>();
  for (const name of CHART_NAMES) {
    const chart = SOURCES[name](stored, colours);
    if (chart) charts.set(name, chart);
  }
  return charts;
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
function loopColours(): Colours {
  const given = new Map(FIXED);
  function colourOf(loop: string): string {
    const colour = given.get(loop) ?? (OTHERS[(given.size - FIXED.size) % OTHERS.length] as string);
    given.set(loop, colour);
    return colour;
  }
  return (loops) => {
    const domain = [...new Set(loops)];
    return { domain, range: domain.map(colourOf) };
  };
}
