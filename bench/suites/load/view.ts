import { FAILED, LOOP, MEMORY, metric, REPLIES } from "../../core/columns.ts";
import { overRounds, pairsOf, TOLERANCE } from "../../core/comparison.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { capital, figure, percent, ratioText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { SATURATED_SHARE, where } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import {
  agentNotes,
  conditions,
  parityFinding,
  playedText,
  recordingSource,
} from "../sentences.ts";
import { AT_ONCE, FEW_SAMPLES, FEW_SAMPLES_NOTE, MODEL, ratioTable, tooFewFor } from "../tables.ts";
import {
  BUSY_INSTRUMENT_SHARE,
  type Capacity,
  capacitiesIn,
  capacityText,
  hasFailures,
  roughly,
  seriesOf,
  strainedPart,
} from "./capacity.ts";
import { OPEN_SHARE } from "./plan.ts";

export function loadSummary(results: Results): Block[] {
  return [capacityTable(results.rows, agentNotes(results))];
}

export function loadSection(results: Results): Section {
  const { rows, parity } = results;
  const [closed, open] = [rowsOf(rows, "closed"), rowsOf(rows, "open")];
  const pairs = parity.flatMap((pair) => pairsOf(closed, pair));
  const work = rows[0]?.params.workload;
  const unit = results.recording ? "conversation" : work ? "run" : "debate";
  return {
    setting: [
      `Each loop serves ${unit}s${work ? ` of ${markdownCode(String(work))}` : ""} over HTTP from one process.`,
      `Its capacity is the number at once at which their p95 is ${percent(TOLERANCE)} above what the same ${unit}s take unloaded.`,
      isSearch(rows)
        ? `Probes on a faster model find that level in alternating rounds, and whole ${unit}s then measure it at each slower speed.`
        : `A level holds when no ${unit} fails and the whole 95% interval of its p95 is within that. It misses when the whole interval is beyond that.`,
      conditions(results),
      ...(results.recording ? [markdownText(playedText(results, "drew on"))] : []),
      ...recordingSource(results),
    ].join(" "),
    findings: [
      ...capacitiesIn(where(rows, { load: "capacity", speed: undefined }))
        .filter(({ value, low }) => value || low > 0)
        .map((one) => capacityFinding(one, unit)),
      ...parity.map((pair) => parityFinding(pair, `timed ${unit}`)),
    ],
    table: capacityTable(rows, agentNotes(results)),
    details: [
      {
        title: "The loops at the same load",
        blocks: [ratioTable(pairs, { p95: "p95Ms" }, [SPEED, REPLIES, AT_ONCE])],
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
            `${percent(OPEN_SHARE)} of the loop's throughput at the highest level that held in the first round, or at its lowest level where none held, unless \`--rate\` gave one.`,
          { ...openTable(rows), notes: legendFor(open) },
        ],
      },
    ],
    limits: [
      "The service shares the machine with the gateway, the generator and any database. Cores per 1,000 are those of processes that are filled to their capacity, and count only their own CPU time.",
      isRough(rows)
        ? "There was one round, so no figure has an interval."
        : isSearch(rows)
          ? "Brackets hold 95% intervals. Only the fastest model has several rounds, so a slower one's interval is that of a single round with their spread. A round starts from the level of those before it, which narrows that spread."
          : "Ratios are geometric means over the rounds, with their 95% intervals.",
    ],
  };
}

function capacityFinding(one: Capacity, unit: string): string {
  const { stream, store } = one.params;
  const how = `${stream ? ", streamed" : ""}${store ? `, saved to ${markdownCode(String(store))}` : ""}`;
  return `One process of ${markdownCode(one.loop)} holds ${capacityText(one)} ${unit}s at once${how}.`;
}

function isSearch(rows: readonly Row[]): boolean {
  return where(rows, { load: "capacity" }).length > 0;
}

function isRough(rows: readonly Row[]): boolean {
  return rows.every(({ rounds = [] }) => rounds.length < 2);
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

const SPEED: Column<Row> = {
  ...MODEL,
  cell: (row) => MODEL.cell(row) + (row.params.speed ? `, ${row.params.speed}× as fast` : ""),
};

const SAVER: Column<Row> = {
  ...LOOP,
  cell: (row) => LOOP.cell(row) + (row.params.store ? `, saved to ${row.params.store}` : ""),
};

const CONDITIONS: Column<Row>[] = [SPEED, REPLIES, SAVER];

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
  FAILED,
  metric("CPU ms/call", "cpuMsPerCall"),
  ...MEMORY,
  metric("Service busy", "loopBusyShare"),
  metric("Gateway CPU", "gatewayCpuShare"),
  metric("Gateway late, p95 ms", "gatewayLateP95Ms"),
  metric("Not rehearsed", "unrehearsedShare"),
];

export function capacityTable(rows: readonly Row[], notes: string[] = []): Table {
  const probed: Column<Capacity> = {
    title: "Expected from a faster model",
    cell: ({ metrics: { probedCapacity } }) => (probedCapacity ? roughly(probedCapacity) : ""),
  };
  const capacities = capacitiesIn(rows).toSorted((a, b) => b.callMs - a.callMs);
  const table = tableOf<Capacity>(capacities, [
    ...CONDITIONS,
    { title: "Capacity", cell: capacityText },
    ...(capacities.some(probed.cell) ? [probed] : []),
    ...(isSearch(rows)
      ? [metric("Cores per 1,000", "coresPer1000"), metric("Peak MB", "peakRssMb")]
      : []),
    { title: "What gave out", align: "left", cell: limitText },
  ]);
  const unit = `Capacity is the runs at once in one process at which p95 has risen by ${percent(TOLERANCE)}.`;
  const rough = "One round gives no interval: add --rounds 5.";
  return { ...table, notes: [isRough(rows) ? `${unit} ${rough}` : unit, ...notes] };
}

function limitText({ metrics, value, high }: Capacity): string {
  const part = strainedPart(metrics);
  if (part) return `perhaps the ${part}`;
  if (!value && high === Infinity) return "not found";
  return hasFailures(metrics) ? "runs failed" : "the service";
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
