import { FAILED, LOOP, metric, modeOf, param, REPLIES } from "../../core/columns.ts";
import {
  comparisonText,
  type Pair,
  pairsOf,
  perRound,
  ratioOf,
  TOLERANCE,
} from "../../core/comparison.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { counted, figure, percent, ratioText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { estimateRatio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { FEW_SAMPLES, FEW_SAMPLES_NOTE, tooFewFor } from "../debate/view.ts";
import {
  agentNotes,
  conditions,
  parityFinding,
  playedText,
  recordingSource,
} from "../sentences.ts";
import {
  type Bracket,
  BUSY_INSTRUMENT_SHARE,
  capacityOf,
  FULL_SERVICE_SHARE,
  holds,
  type Level,
  strainedPart,
} from "./capacity.ts";
import { GOAL, isGoal, OPEN_SHARE } from "./plan.ts";

export function loadSection(results: Results): Section {
  const { rows, parity } = results;
  const [closed, open] = [rowsOf(rows, "closed"), rowsOf(rows, "open")];
  const rounds = rows[0]?.rounds?.length ?? 0;
  const work = rows[0]?.params.workload;
  const unit = results.recording ? "conversation" : work ? "run" : "debate";
  return {
    setting: [
      `Each loop serves ${unit}s${work ? ` of ${markdownCode(String(work))}` : ""} over HTTP from one process. A level holds when no ${unit} fails, and`,
      `p95 is within ${percent(TOLERANCE)} of what the same ${unit}s take unloaded.`,
      `Capacity is the highest level that held below the lowest that did not. ${conditions(results)}`,
      ...(results.recording ? [markdownText(playedText(results, "drew on"))] : []),
      ...recordingSource(results),
    ].join(" "),
    findings: [
      ...goalFindings(closed),
      ...parity.map((pair) => parityFinding(pair, `timed ${unit}`)),
    ],
    table: capacityTable(rows, agentNotes(results)),
    details: [
      {
        title: "The loops at the same load",
        blocks: parity.flatMap((pair) => pairsOf(closed, pair)).map(comparison),
      },
      {
        title: "Closed load",
        blocks: [
          `autocannon keeps a fixed number of ${unit}s in flight. Busy is the share of time in which the ` +
            "event loop works, and CPU is a share of one core." +
            (results.agents
              ? " An agent gets a request for each turn, and its busy share is that of its CPU."
              : ""),
          { ...closedTable(rows), notes: legendFor(closed) },
        ],
      },
      {
        title: "Open load",
        blocks: [
          `${unit.replace(/^./, (first) => first.toUpperCase())}s arrive at random, and are timed from when they were due. The rate is ` +
            `${percent(OPEN_SHARE)} of the loop's throughput at the capacity that the first round found, or at its lowest level where none held, unless \`--rate\` gave one.`,
          { ...openTable(rows), notes: legendFor(open) },
        ],
      },
    ],
    limits: [
      "A level holds or misses by its mean, so a capacity is rough: read the intervals of the levels around it. The service shares the machine with the gateway and the generator.",
      rounds > 1
        ? `Ratios are geometric means over ${counted(rounds, "round")}, with their 95% intervals. A level that only guided the search ran once, and has none. Only the first round searches, so where later rounds overturn a level, no other is tried below it.`
        : "There was one round, so no figure has an interval, and a level near the limit could fall either way.",
    ],
  };
}

export function goalFindings(closed: readonly Row[]): string[] {
  return closed
    .filter(({ loop, params }) => isGoal(loop, params) && params.concurrency === GOAL.concurrency)
    .map(({ metrics }) => {
      const met = holds(metrics) && (metrics.peakRssMb ?? Infinity) < GOAL.maxRssMb;
      return (
        `The target of ${figure(GOAL.concurrency)} plain debates on \`${GOAL.profile}\` in under ${GOAL.maxRssMb} MB is ${met ? "met" : "missed"} ` +
        `by \`${GOAL.loop}\`: p95 was ${figure(metrics.slowdown, 2)}× its unloaded value, in ${figure(metrics.peakRssMb)} MB.`
      );
    });
}

function legendFor(rows: readonly Row[]): string[] {
  const strained =
    `${STRAINED} The instrument may have been the bottleneck: the service was under ${percent(FULL_SERVICE_SHARE)} busy or had under that of a core, ` +
    `while the gateway or the generator used ${percent(BUSY_INSTRUMENT_SHARE)} of a core or more, ` +
    `or ran late enough to add ${percent(TOLERANCE)}.`;
  return [
    ...(rows.some((row) => tooFewFor(row, 95)) ? [FEW_SAMPLES_NOTE] : []),
    ...(rows.some(({ metrics }) => strainedPart(metrics)) ? [strained] : []),
  ];
}

function comparison(pair: Pair): string {
  const { profile, stream, concurrency } = pair.base.params;
  return (
    `On ${markdownCode(String(profile))}, ${modeOf(stream)}, with ${markdownText(String(concurrency))} at once, ` +
    `the p95 of ${markdownCode(pair.other.loop)} over that of ${markdownCode(pair.base.loop)} is ${comparisonText(ratioOf(pair, "p95Ms"))}.`
  );
}

type Finding = Row & Bracket<Level>;

const STRAINED = "‡";

function rowsOf(rows: readonly Row[], load: "closed" | "open"): Row[] {
  return seriesOf(rows.filter(({ params }) => params.load === load)).flatMap((series) =>
    series.toSorted((a, b) => Number(a.params.concurrency) - Number(b.params.concurrency)),
  );
}

function seriesOf(rows: readonly Row[]): Row[][] {
  const key = ({ loop, params }: Row): string => `${params.profile} ${params.stream} ${loop}`;
  return [...Map.groupBy(rows, key).values()];
}

const CONDITIONS: Column<Row>[] = [param("Model", "profile"), REPLIES, LOOP];

const OUTCOME: Column<Row>[] = [
  metric("Mean in flight", "meanConcurrency"),
  {
    title: "p95 ms",
    cell: (row) =>
      figure(row.metrics.p95Ms) +
      (tooFewFor(row, 95) ? FEW_SAMPLES : "") +
      (strainedPart(row.metrics) ? STRAINED : ""),
  },
  {
    title: "Over unloaded",
    cell: (row) => ratioText(estimateRatio(perRound(row, "p95Ms"), perRound(row, "unloadedP95Ms"))),
  },
  { title: "Held", align: "left", cell: ({ metrics }) => (holds(metrics) ? "yes" : "no") },
  FAILED,
  metric("Peak MB", "peakRssMb"),
  metric("Service busy", "loopBusyShare"),
  metric("Gateway CPU", "gatewayCpuShare"),
  metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
];

export function capacityTable(rows: readonly Row[], notes: string[] = []): Table {
  const findings = seriesOf(rowsOf(rows, "closed")).map((series) => ({
    ...(series[0] as Row),
    ...capacityOf(
      series.map(({ params, metrics }) => ({ concurrency: Number(params.concurrency), metrics })),
    ),
  }));
  const table = tableOf<Finding>(findings, [
    ...CONDITIONS,
    { title: "Capacity", cell: capacityText },
    { title: "Peak MB there", cell: ({ held }) => figure(held?.metrics.peakRssMb) },
    { title: "Did not hold", cell: ({ missed }) => figure(missed?.concurrency) },
    { title: "What gave out", align: "left", cell: limitText },
  ]);
  return { ...table, notes };
}

function capacityText({ held, missed }: Finding): string {
  if (!held) return "no level held";
  const openEnded = !missed || strainedPart(missed.metrics);
  return `${openEnded ? "at least " : ""}${figure(held.concurrency)}`;
}

function limitText({ missed }: Finding): string {
  if (!missed) return "nothing";
  const part = strainedPart(missed.metrics);
  if (part) return `perhaps the ${part}`;
  const { failures, untimedFailures } = missed.metrics;
  return failures || untimedFailures ? "runs failed" : "the service";
}

function closedTable(rows: readonly Row[]): Table {
  return tableOf(rowsOf(rows, "closed"), [
    ...CONDITIONS,
    { title: "At once", cell: ({ params }) => figure(Number(params.concurrency)) },
    ...OUTCOME,
    metric("Generator CPU", "generatorCpuShare"),
  ]);
}

function openTable(rows: readonly Row[]): Table {
  return tableOf(rowsOf(rows, "open"), [
    ...CONDITIONS,
    { title: "Arrivals/s", cell: ({ params }) => figure(Number(params.arrivalsPerSec), 1) },
    ...OUTCOME,
    metric("Generator late, p95 ms", "generatorLateP95Ms"),
  ]);
}
