import { metric, param } from "../../core/columns.ts";
import { markdownText } from "../../core/markdown.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { ratio } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { runTraffic } from "./run.ts";

/** This leaves room for noise. Work that grew with the size would be many times over it. */
const MAX_GROWTH = 1.5;
const MAX_RSS_MB = 500;

export const trafficSuite: Suite = {
  question: "Do importing, loading and finding a request's place keep up as a recording grows?",
  leftOut: () => "it measures recordings, and not a loop",
  check: simulatedOnly("traffic"),
  run: runTraffic,
  summary: ({ rows }) => [...tables(rows), ...findings(rows)],
  section: ({ rows }) => ({
    setting:
      "Generated conversations of ten calls each, which share short user messages, tool calls and call ids. " +
      "Loading reads a recording and builds the index in which places are found. Memory is that of a whole process, with the gateway's tokenizer.",
    findings: findings(rows).map(markdownText),
    details: [{ title: "Time and memory", blocks: tables(rows) }],
    limits: [
      "Each time of importing or loading is from one fresh process, and has no interval. To find places, the recordings take turns, each in five processes one after another (one in a quick run), and the figure is the median of their rounds over 500 requests.",
    ],
  }),
};

/** Each series has its rows from the smallest size to the largest. */
function seriesBy(rows: readonly Row[], name: string): Row[][] {
  const own = rows.filter(({ params }) => name in params);
  return [...Map.groupBy(own, ({ params }) => params[name]).values()];
}

function tables(rows: readonly Row[]): Table[] {
  return [
    tableOf(seriesBy(rows, "step").flat(), [
      param("Step", "step"),
      metric("File MB", "fileMb"),
      metric("ms", "ms"),
      metric("ms per MB", "msPerMb"),
      metric("Peak MB", "peakRssMb"),
    ]),
    tableOf(seriesBy(rows, "request").flat(), [
      param("Request", "request"),
      { title: "Conversations", cell: ({ params }) => figure(Number(params.conversations)) },
      metric("µs to find its place", "usPerRequest"),
      metric("Right place", "foundShare"),
    ]),
  ];
}

function findings(rows: readonly Row[]): string[] {
  const [steps, requests] = [seriesBy(rows, "step"), seriesBy(rows, "request")];
  const growth = (series: Row[][], name: MetricName): number =>
    Math.max(...series.map((one) => ratio(one.at(-1)?.metrics[name], one[0]?.metrics[name]) ?? 0));
  const values = (series: Row[][], name: MetricName): number[] =>
    series.flat().map(({ metrics }) => metrics[name] ?? 0);
  const [perMb, perRequest] = [growth(steps, "msPerMb"), growth(requests, "usPerRequest")];
  const peakMb = Math.max(...values(steps, "peakRssMb"));
  const verdict = (met: boolean, bound: string): string =>
    `The target, ${bound}, is ${met ? "met" : "missed"}.`;
  const steady = (times: number): string =>
    verdict(times <= MAX_GROWTH, `at most ${MAX_GROWTH} times`);
  return [
    `Importing or loading the largest file took at most ${figure(perMb, 2)} times as long per MB as the smallest. ${steady(perMb)}`,
    `The peak memory was ${figure(peakMb)} MB. ${verdict(peakMb < MAX_RSS_MB, `under ${MAX_RSS_MB} MB`)}`,
    `Finding a place in the largest recording took at most ${figure(perRequest, 2)} times as long as in the smallest. ${steady(perRequest)}`,
    `At least ${percent(Math.min(...values(requests, "foundShare")), 1)} of each kind of request found the right place.`,
  ];
}
