import { FAILED, MEMORY, metric } from "../../core/columns.ts";
import { pairsOf } from "../../core/comparison.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { figure, moneyText, PRICED_RUNS } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound } from "../../core/rows.ts";
import type { Block, Detail, Section } from "../../core/section.ts";
import { samplesNeededFor } from "../../core/statistics.ts";
import { type Column, type Table, tableOf, withoutEmptyColumns } from "../../core/table.ts";
import { P95, TURN_P95 } from "../../core/wording.ts";
import {
  agentNotes,
  conditions,
  missesIn,
  parityFinding,
  playedText,
  recordingSource,
} from "../sentences.ts";
import {
  CONDITIONS,
  FEW_SAMPLES,
  fewCallsNote,
  GATEWAY_BOUND,
  instrumentTable,
  latencyTable,
  legendFor,
  pairFinding,
  RATIO_METHOD,
  ratioTable,
  summaryTable,
  tokenTable,
} from "../tables.ts";
import { turnPartsTable } from "./time.ts";

const LIMITS = {
  simulated:
    "The file's script dictates the calls and tokens, which are no evidence about a real model.",
  live: "The model answers each loop differently, so the loops did not do the same work.",
  recorded:
    "Token counts and cache hits are the provider's, from the time of the recording. They do not follow what a loop sends now, except that a hit is cut where the prompt has changed since the call before.",
};

export function workloadSummary(results: Results): Block[] {
  const { rows, recording } = results;
  const blocks = recording
    ? conversationsSummary(results)
    : [summaryTable(rows), ...sampleText(results), missTable(rows)];
  return blocks.map(measuredOnly);
}

export function workloadSection(results: Results): Section {
  const { rows, parity, recording, provenance } = results;
  const unit = recording ? "timed conversation" : "timed run";
  const same =
    provenance.source === "live" && !recording ? "reached the same transcript" : undefined;
  const details: Detail[] = [
    { title: "Ratios", blocks: [RATIO_METHOD, ratios(results)] },
    { title: "Where a turn's time goes", blocks: [turnPartsTable(rows)] },
    { title: "First text and the loop's own time", blocks: recording ? [ownTimeTable(rows)] : [] },
    { title: "Tokens and cache hits", blocks: [tokenTable(rows)] },
    { title: "Why the cache missed", blocks: [missTable(rows)] },
    {
      title: recording ? "Whole conversations" : "Latency",
      blocks: [{ ...latencyTable(rows), notes: legendFor(rows, 99) }],
    },
    { title: "The instrument", blocks: [instrumentTable(rows)] },
  ];
  return {
    ...(recording ? aboutConversations(results) : aboutTasks(results)),
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map((both) => pairFinding(both, recording ? TURN_P95 : P95)),
      parityFinding(pair, unit, same),
    ]),
    table: withoutEmptyColumns(recording ? turnTable(results) : summaryTable(rows)),
    details: details.map((one) => ({ ...one, blocks: one.blocks.map(measuredOnly) })),
  };
}

/** Drops the columns that have no figure, such as the CPU time of a service that was already running. */
function measuredOnly(block: Block): Block {
  if (typeof block === "string") return block;
  const table = withoutEmptyColumns(block);
  const hasFigures = table.columns.some(
    ({ title }) => !CONDITIONS.some((column) => column.title === title),
  );
  return hasFigures ? table : { ...table, rows: [] };
}

function aboutTasks(results: Results): Pick<Section, "setting" | "limits"> {
  const { rows, provenance } = results;
  return {
    setting: `The work is that of ${markdownCode(String(rows[0]?.params.workload))}. Latency is that of a whole run, and tokens are means per run. ${[conditions(results), ...sampleText(results)].join(" ")}`,
    limits: [
      LIMITS[provenance.source],
      "Time, CPU and memory include the workload's own tools, on every loop.",
    ],
  };
}

function conversationsSummary(results: Results): Block[] {
  const { rows, agents } = results;
  return [
    turnTable(results),
    `${playedText(results)} Tokens are means per conversation.`,
    ratios(results),
    ...(agents
      ? [
          ownTimeTable(rows),
          turnPartsTable(rows.filter(({ loop }) => agents.some(({ name }) => name === loop))),
        ]
      : []),
    missTable(rows),
  ];
}

function aboutConversations(results: Results): Pick<Section, "setting" | "limits"> {
  return {
    setting: [
      markdownText(playedText(results)),
      "A turn runs from a user's message to the answer, and tokens are means per conversation.",
      conditions(results),
      ...recordingSource(results),
    ].join(" "),
    limits: [
      "The replies are the recorded ones, whatever a loop sends. Tokens are counted from each request, and cache hits are those of the simulated cache.",
      ...(results.rows[0]?.params.thinkMs
        ? []
        : [
            "Each user message follows the answer before it at once, so no cache entry expires between turns.",
          ]),
      ...(results.agents
        ? [
            "An agent has its own system prompt, and its own tools really run. A loop has the recorded ones.",
          ]
        : []),
    ],
  };
}

export function hasFewTurns({ metrics, rounds }: Row): boolean {
  return (metrics.turns ?? 0) / (rounds?.length || 1) < samplesNeededFor(95);
}

function turnTable(results: Results): Table {
  const { rows } = results;
  const p95: Column<Row> = {
    title: "Turn p95 ms",
    cell: (row) =>
      figure(row.metrics.turnP95Ms) +
      (hasFewTurns(row) ? FEW_SAMPLES : "") +
      (gatewayBound(row) ? GATEWAY_BOUND : ""),
  };
  const cost: Column<Row> = {
    title: `Cost of ${figure(PRICED_RUNS)}`,
    cell: ({ metrics }) =>
      moneyText(metrics.cost && metrics.cost * PRICED_RUNS, results.provenance.currency),
  };
  const isRunning = (loop: string): boolean | undefined =>
    results.agents?.some(({ name, kind }) => name === loop && kind === "running");
  const unmatched = rows.some(({ metrics }) => metrics.unmatchedCalls);
  const table = tableOf(rows, [
    ...CONDITIONS,
    metric("Turn p50 ms", "turnP50Ms"),
    p95,
    metric("CPU ms/call", "cpuMsPerCall"),
    ...MEMORY,
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    metric("cached", "cacheHitRate", 0),
    ...(rows.some(({ metrics }) => metrics.cost != null) ? [cost] : []),
    ...(unmatched ? [metric("Unmatched", "unmatchedCalls")] : []),
    FAILED,
  ]);
  const notes = [
    rows.some(hasFewTurns) &&
      `${FEW_SAMPLES} Too few turns for a p95: it is the slowest of each round.`,
    ...legendFor(rows, 95).filter((note) => note.startsWith(GATEWAY_BOUND)),
    ...fewCallsNote(rows.filter(({ loop }) => !isRunning(loop))),
    ...agentNotes(results),
    rows.some(({ metrics }) => metrics.closingCalls) &&
      "A conversation that ends with a tool's result gets a closing reply, which is in its time but not in its calls or tokens.",
    unmatched &&
      "Unmatched calls, per conversation, had no recorded reply and got the simulator's answer.",
  ];
  return { ...table, notes: notes.filter((note) => typeof note === "string") };
}

function ownTimeTable(rows: readonly Row[]): Table {
  const table = tableOf(rows, [
    ...CONDITIONS,
    metric("First text p95 ms", "firstTextP95Ms"),
    metric("Own ms per call", "ownMsPerCall"),
    ...(rows.some(({ metrics }) => metrics.modelMsPerCall != null)
      ? [metric("Model ms per call", "modelMsPerCall")]
      : []),
    metric("Unmatched calls", "unmatchedCalls"),
  ]);
  const note =
    "Own time is the part of a turn in which the gateway was serving neither a call nor an outside request. Under load it includes waiting for a busy process.";
  return { ...table, notes: [note] };
}

function ratios({ rows, parity, recording }: Results): Table {
  const pairs = parity.flatMap((pair) => pairsOf(rows, pair));
  return recording
    ? ratioTable(pairs, { "Turn p95": "turnP95Ms", "CPU per call": "cpuMsPerCall" })
    : ratioTable(pairs, { p95: "p95Ms", "CPU per call": "cpuMsPerCall" });
}

/** Takes each loop's first row, since misses are traced only at the lowest load, and every model has the same. */
function missTable(rows: readonly Row[]): Table {
  const found = [...Map.groupBy(rows, ({ loop }) => loop)].flatMap(([loop, [first]]) =>
    missesIn(first as Row).map((miss) => ({ loop, ...miss })),
  );
  const table = tableOf(found, [
    { title: "Loop", align: "left", cell: ({ loop }) => loop },
    { title: "Cache missed by", align: "left", cell: ({ title }) => title },
    { title: "Misses a run", cell: ({ misses }) => figure(misses, 1) },
    { title: "Tokens lost", cell: ({ lostTokens }) => figure(lostTokens) },
  ]);
  return { ...table, notes: [...new Set(found.map(({ title, remedy }) => `${title}: ${remedy}`))] };
}

function sampleText({ sample }: Results): string[] {
  if (!sample) return [];
  return [
    `This quick run was planned for ${figure(sample.played)} of the ${figure(sample.of)} tasks.`,
  ];
}
