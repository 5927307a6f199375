// The parts of the page about time: latency against load, and where a turn's time goes.
import { type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { FAILED } from "../../core/columns.ts";
import { overRounds } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { capital, NO_FIGURE, timeText } from "../../core/numbers.ts";
import { type Html, html } from "../../core/page/html.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound, loadText } from "../../core/rows.ts";
import { ratio, sum } from "../../core/statistics.ts";
import { type Column, type Table, tableOf, withoutEmptyColumns } from "../../core/table.ts";
import { terminalLine } from "../../core/terminal.ts";
import { GATEWAY_BOUND, legendFor } from "../../suites/tables.ts";
import { partsOf, turnPartsTable } from "../../suites/workload/time.ts";
import { byLoad, latencyOf, loadWords, speedWords, unitOf } from "../user/scope.ts";
import { workOf } from "../user/verdict.ts";
import { type Bar, bars, folded, legend, type Part, picture, table } from "./elements.ts";

export async function latencyPart(results: Results, colours: Colours): Promise<Part | undefined> {
  const { p95, of } = latencyOf(results);
  const timed = results.rows.filter(
    ({ params, metrics }) => (params.concurrency ?? params.arrivalsPerSec) && metrics[p95],
  );
  if (timed.length === 0) return undefined;
  const models = Map.groupBy(timed, ({ params }) => `${params.profile} ${params.stream}`);
  return {
    id: "latency",
    title: "Latency against load",
    intro: `The p95 is the time within which 95% of ${of}s end. Lower is better.`,
    content: await Promise.all(
      [...models.values()].map((rows) => latencyCard(rows, results, colours)),
    ),
  };
}

async function latencyCard(
  rows: readonly Row[],
  results: Results,
  colours: Colours,
): Promise<Html> {
  const { p95, of } = latencyOf(results);
  const [first, unit] = [rows[0] as Row, unitOf(results)];
  const closed = rows.filter(({ params }) => params.concurrency);
  const barOf = (row: Row): Bar => ({
    label: row.loop,
    segments: [Number(row.metrics[p95])],
    text: markedTime(row, p95),
  });
  const drawn =
    new Set(closed.map(({ params }) => params.concurrency)).size > 1
      ? await picture(loadChart(closed, results, colours))
      : bars(byLoad(rows).map((own) => ({ title: loadWords(own[0], unit), bars: own.map(barOf) })));
  const notes = legendFor(rows, 95).filter((note) => note.startsWith(GATEWAY_BOUND));
  return html`<div class="card"><p class="quiet">The p95 of a ${first.params.stream ? "streamed " : ""}${of} ${workOf(results)}, ${speedWords(first)}.</p>
${drawn}${folded("The figures", table("Latency", { ...latencyTable(rows, results), notes }))}</div>`;
}

function loadChart(rows: readonly Row[], results: Results, colours: Colours): Chart {
  const { p95, of } = latencyOf(results);
  const [unit, size] = rows.some(({ metrics }) => Number(metrics[p95]) >= 2000)
    ? ["seconds", 1000]
    : ["ms", 1];
  const values = rows.map(({ loop, params, metrics }) => ({
    loop: terminalLine(loop),
    load: Number(params.concurrency),
    time: Number(metrics[p95]) / size,
  }));
  const scale = namedScale(colours, values);
  const loop = { field: "loop", type: "nominal", title: null, legend: { columns: 3 } } as const;
  const title = `The p95 of a ${of}, as the load grows`;
  return {
    title,
    subtitle: [],
    alt: `${title}. The table below has the figures.`,
    spec: {
      data: { values },
      width: 640,
      height: 240,
      encoding: {
        x: {
          field: "load",
          type: "quantitative",
          title: `${capital(unitOf(results))}s at once`,
          scale: { type: "log", nice: false },
          axis: {
            values: [...new Set(values.map(({ load }) => load))].sort((a, b) => a - b),
            labelOverlap: "greedy",
            labelSeparation: 8,
          },
        },
        y: { field: "time", type: "quantitative", title: `p95, ${unit}`, axis: { tickCount: 5 } },
        color: { ...loop, scale },
      },
      layer: [
        { mark: { type: "line", strokeWidth: 2 } },
        {
          mark: { type: "point", filled: true, size: 70, opacity: 1 },
          encoding: { shape: { ...loop, scale: { domain: scale.domain } } },
        },
      ],
    },
  };
}

function latencyTable(rows: readonly Row[], results: Results): Table {
  const { p50, p95 } = latencyOf(results);
  const time = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell: ({ metrics }) => (metrics[name] == null ? NO_FIGURE : timeText(metrics[name])),
  });
  return withoutEmptyColumns(
    tableOf(byLoad(rows).flat(), [
      { title: "Contestant", align: "left", cell: ({ loop }) => loop },
      { title: "Load", cell: ({ params }) => loadText(params) },
      time("Median", p50),
      { title: "p95", cell: (row) => markedTime(row, p95) },
      {
        title: "95% interval of p95",
        cell: (row) => overRounds(row, p95)?.interval?.map(timeText).join(" to ") ?? NO_FIGURE,
      },
      time("CPU per call", "cpuMsPerCall"),
      FAILED,
    ]),
  );
}

function markedTime(row: Row, name: MetricName): string {
  return timeText(Number(row.metrics[name])) + (gatewayBound(row) ? GATEWAY_BOUND : "");
}

export function turnPart(results: Results): Part | undefined {
  const groups = byLoad(results.rows)
    .map((rows) => ({ title: loadWords(rows[0], unitOf(results)), bars: rows.flatMap(turnBar) }))
    .filter(({ bars }) => bars.length > 0);
  if (groups.length === 0) return undefined;
  return {
    id: "time",
    title: "Where a turn's time goes",
    intro:
      "An average turn, from a user's message to the answer. Own time is the agent's code, its server and its framework.",
    content: html`<div class="card">${legend(["Models", "Own time", "Tools and outside hosts"])}${bars(groups)}${table("The parts of a turn", turnPartsTable(byLoad(results.rows).flat()))}</div>`,
  };
}

function turnBar(row: Row): Bar[] {
  const [model, own, tools] = segmentsOf(row);
  if (model === undefined || own === undefined) return [];
  const text = `${timeText(model)} model + ${timeText(own)} own${tools ? ` + ${timeText(tools)} tools` : ""}`;
  return [{ label: row.loop, segments: [model, own, tools ?? 0], text }];
}

/** Results from k6, and earlier ones, have only the time of the model and the rest. */
function segmentsOf(row: Row): number[] {
  const parts = partsOf(row);
  const of = (...kinds: string[]): number =>
    sum(parts.map(({ kind, ms }) => (kinds.includes(kind) ? ms : 0)));
  if (parts.length > 0) return [of("model"), of("before", "between", "after"), of("tool", "host")];
  const { modelCalls, runs, turns, modelMsPerCall, ownMsPerCall } = row.metrics;
  const calls = ratio((modelCalls ?? 0) * (runs ?? 0), turns);
  return !calls || modelMsPerCall == null || ownMsPerCall == null
    ? []
    : [calls * modelMsPerCall, calls * ownMsPerCall];
}
