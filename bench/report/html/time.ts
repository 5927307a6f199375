// The parts of the page about time: latency against load, and where a turn's time goes.
import { FAILED } from "../../core/columns.ts";
import { overRounds } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { NO_FIGURE, timeText } from "../../core/numbers.ts";
import { type Html, html } from "../../core/page/html.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound, loadText } from "../../core/rows.ts";
import { ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf, withoutEmptyColumns } from "../../core/table.ts";
import { GATEWAY_BOUND, legendFor } from "../../suites/tables.ts";
import { byLoad, latencyOf, loadWords, speedWords, unitOf } from "../own/scope.ts";
import { workOf } from "../own/verdict.ts";
import { type Bar, bars, folded, legend, type Part, table } from "./elements.ts";
import { plot } from "./plot.ts";

export function latencyPart(results: Results): Part | undefined {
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
    content: [...models.values()].map((rows) => latencyCard(rows, results)),
  };
}

function latencyCard(rows: readonly Row[], results: Results): Html {
  const { p95, of } = latencyOf(results);
  const [first, unit] = [rows[0] as Row, unitOf(results)];
  const closed = byLoad(rows).filter(([{ params }]) => params.concurrency);
  const lines = [...new Set(rows.map(({ loop }) => loop))].map((loop) => {
    const own = closed.flat().filter((row) => row.loop === loop);
    const points = own.map((row) => ({
      load: Number(row.params.concurrency),
      ms: Number(row.metrics[p95]),
    }));
    return [loop, points] as const;
  });
  const barOf = (row: Row): Bar => ({
    label: row.loop,
    segments: [Number(row.metrics[p95])],
    text: markedTime(row, p95),
  });
  const picture =
    new Set(closed.map(([{ params }]) => params.concurrency)).size > 1
      ? plot(new Map(lines), `${unit}s at once`)
      : bars(byLoad(rows).map((own) => ({ title: loadWords(own[0], unit), bars: own.map(barOf) })));
  const notes = legendFor(rows, 95).filter((note) => note.startsWith(GATEWAY_BOUND));
  return html`<div class="card"><p class="quiet">The p95 of a ${first.params.stream ? "streamed " : ""}${of} ${workOf(results)}, ${speedWords(first)}.</p>
${picture}${folded("The figures", table("Latency", { ...latencyTable(rows, results), notes }))}</div>`;
}

function latencyTable(rows: readonly Row[], results: Results): Table {
  const { p50, p95 } = latencyOf(results);
  const time = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell: ({ metrics }) => (metrics[name] == null ? NO_FIGURE : timeText(metrics[name])),
  });
  return withoutEmptyColumns(
    tableOf(byLoad(rows).flat(), [
      { title: "Participant", align: "left", cell: ({ loop }) => loop },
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
      "An average turn, from a user's message to the answer. Own time is all that was not spent waiting for the model: the agent's code, its tools, and waiting for a busy process.",
    content: html`<div class="card">${legend(["Waiting for the model", "Own time"])}${bars(groups)}</div>`,
  };
}

function turnBar({ loop, metrics }: Row): Bar[] {
  const { modelCalls, runs, turns, modelMsPerCall, ownMsPerCall } = metrics;
  const calls = ratio((modelCalls ?? 0) * (runs ?? 0), turns);
  if (!calls || modelMsPerCall == null || ownMsPerCall == null) return [];
  const [model, own] = [calls * modelMsPerCall, calls * ownMsPerCall];
  return [
    {
      label: loop,
      segments: [model, own],
      text: `${timeText(model)} model + ${timeText(own)} own`,
    },
  ];
}
