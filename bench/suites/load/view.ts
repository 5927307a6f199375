import { FAILED, LOOP, MEMORY, metric, REPLIES } from "../../core/columns.ts";
import { overRounds, pairsOf, TOLERANCE } from "../../core/comparison.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { capital, counted, figure, percent, ratioText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { SATURATED_SHARE, where } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import { type Estimate, ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import {
  agentNotes,
  conditions,
  parityFinding,
  playedText,
  recordingSource,
} from "../sentences.ts";
import { AT_ONCE, FEW_SAMPLES, FEW_SAMPLES_NOTE, MODEL, ratioTable, tooFewFor } from "../tables.ts";
import { BUSY_INSTRUMENT_SHARE, hasFailures, strainedPart, verdictOnLevel } from "./capacity.ts";
import { type Capacity, capacitiesIn, seriesOf } from "./check.ts";
import { OPEN_SHARE } from "./plan.ts";
import { roughly } from "./prediction.ts";

export function loadSummary(results: Results): Block[] {
  return [costTable(results.rows), capacityTable(results.rows, agentNotes(results))];
}

export function loadSection(results: Results): Section {
  const { rows, parity } = results;
  const [closed, open] = [rowsOf(rows, "closed"), rowsOf(rows, "open")];
  const rounds = Math.max(0, ...closed.map((row) => row.rounds?.length ?? 0));
  const pairs = parity.flatMap((pair) => pairsOf(closed, pair));
  const work = rows[0]?.params.workload;
  const unit = results.recording ? "conversation" : work ? "run" : "debate";
  return {
    setting: [
      `Each loop serves ${unit}s${work ? ` of ${markdownCode(String(work))}` : ""} over HTTP from one process. A level holds when no ${unit} fails, and`,
      `the whole 95% interval of its p95 is within ${percent(TOLERANCE)} of what the same ${unit}s take unloaded. It misses when the whole interval is beyond that.`,
      `The break-even point lies between the two. It is predicted from the CPU time of a call, and measured by interpolating in each round. ${conditions(results)}`,
      ...(results.recording ? [markdownText(playedText(results, "drew on"))] : []),
      ...recordingSource(results),
    ].join(" "),
    findings: parity.map((pair) => parityFinding(pair, `timed ${unit}`)),
    table: capacityTable(rows, agentNotes(results)),
    details: [
      {
        title: "The cost of a call",
        blocks: [
          "The model answers at once, so the process never waits for it. The figures include the HTTP service and the work's own code.",
          costTable(rows),
        ],
      },
      {
        title: "The loops at the same load",
        blocks: [ratioTable(pairs, { p95: "p95Ms" }, [MODEL, REPLIES, AT_ONCE])],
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
          `${capital(unit)}s arrive at random, and are timed from when they were due. The rate is ` +
            `${percent(OPEN_SHARE)} of the loop's throughput at the capacity that the first round found, or at its lowest level where none held, unless \`--rate\` gave one.`,
          { ...openTable(rows), notes: legendFor(open) },
        ],
      },
    ],
    limits: [
      "The service shares the machine with the gateway and the generator. A prediction knows only CPU time, and memory may run out first.",
      rounds > 1
        ? `Ratios are geometric means over ${counted(rounds, "round")}, with their 95% intervals. A level that only guided the search ran once, and has none.`
        : "There was one round, so no figure has an interval, and no level can be said to hold.",
    ],
  };
}

function legendFor(rows: readonly Row[]): string[] {
  const strained =
    `${STRAINED} The instrument may have been the bottleneck: the service was under ${percent(SATURATED_SHARE)} busy or had under that of a core, ` +
    `while the gateway or the generator used ${percent(BUSY_INSTRUMENT_SHARE)} of a core or more, ` +
    `or ran late enough to add ${percent(TOLERANCE)}.`;
  return [
    ...(rows.some((row) => tooFewFor(row, 95)) ? [FEW_SAMPLES_NOTE] : []),
    ...(rows.some(({ metrics }) => strainedPart(metrics)) ? [strained] : []),
  ];
}

const STRAINED = "‡";

function rowsOf(rows: readonly Row[], load: "closed" | "open"): Row[] {
  return seriesOf(where(rows, { load })).flat();
}

const CONDITIONS: Column<Row>[] = [MODEL, REPLIES, LOOP];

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
    cell: (row) => ratioText(overRounds(row, "slowdown")),
  },
  {
    title: "Held",
    align: "left",
    cell: (row) => ({ pass: "yes", fail: "no", inconclusive: "open" })[verdictOnLevel(row)],
  },
  FAILED,
  metric("CPU ms/call", "cpuMsPerCall"),
  ...MEMORY,
  metric("Service busy", "loopBusyShare"),
  metric("Gateway CPU", "gatewayCpuShare"),
  metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
];

function costTable(rows: readonly Row[]): Table {
  return tableOf(where(rows, { load: "saturated" }), [
    REPLIES,
    LOOP,
    { title: "CPU ms/call", cell: (row) => estimateText(overRounds(row, "cpuMsPerCall"), 2) },
    {
      title: "Calls/s for each core",
      cell: ({ metrics }) => figure(ratio(1000, metrics.cpuMsPerCall)),
    },
    metric("Service busy", "loopBusyShare"),
  ]);
}

export function capacityTable(rows: readonly Row[], notes: string[] = []): Table {
  const table = tableOf<Capacity>(capacitiesIn(rows), [
    ...CONDITIONS,
    { title: "Predicted", cell: ({ predicted }) => roughly(predicted?.value) },
    { title: "Measured", cell: ({ measured }) => estimateText(measured, 0) },
    { title: "Held", cell: ({ held }) => figure(held?.concurrency) },
    { title: "Missed", cell: ({ missed }) => figure(missed?.concurrency) },
    { title: "What gave out", align: "left", cell: limitText },
  ]);
  const isRough = rows.every(({ rounds = [] }) => rounds.length < 2);
  const unit = `The figures are runs at once in one process, before p95 rises by ${percent(TOLERANCE)}.`;
  const rough = "With one round, no level holds or misses: add --rounds 5.";
  return { ...table, notes: [isRough ? `${unit} ${rough}` : unit, ...notes] };
}

function estimateText(estimate: Estimate | null, decimals: number): string {
  const ends = estimate?.interval?.map((end) => figure(end, decimals)).join(" to ");
  return figure(estimate?.value, decimals) + (ends ? ` (${ends})` : "");
}

function limitText({ missed }: Capacity): string {
  if (!missed) return "not found";
  const part = strainedPart(missed.metrics);
  if (part) return `perhaps the ${part}`;
  return hasFailures(missed.metrics) ? "runs failed" : "the service";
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
