// How the workload suite shows its results on a recording of conversations.

import { FAILED, metric } from "../../core/columns.ts";
import type { Pair } from "../../core/comparison.ts";
import { comparisonText, pairsOf, ratioOf } from "../../core/comparison.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import { samplesNeededFor } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import {
  CONDITIONS,
  FEW_SAMPLES,
  GATEWAY_BOUND,
  instrumentTable,
  latencyTable,
  legendFor,
  tokenTable,
} from "../debate/tables.ts";
import { conditions, parityFinding, playedText, recordingSource } from "../sentences.ts";

export function conversationsSummary(results: Results): Block[] {
  return [turnTable(results.rows), `${playedText(results)} Tokens are means per conversation.`];
}

export function conversationsSection(results: Results): Section {
  const { rows, parity } = results;
  return {
    setting: [
      markdownText(playedText(results)),
      "A turn runs from a user's message to the answer, and tokens are means per conversation.",
      conditions(results),
      ...recordingSource(results),
    ].join(" "),
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map(finding),
      parityFinding(pair, "timed conversation"),
    ]),
    table: turnTable(rows),
    details: [
      { title: "First text and the loop's own time", blocks: [ownTimeTable(rows)] },
      { title: "Tokens and cache hits", blocks: [tokenTable(rows)] },
      {
        title: "Whole conversations",
        blocks: [{ ...latencyTable(rows), notes: legendFor(rows, 99) }],
      },
      { title: "The instrument", blocks: [instrumentTable(rows)] },
    ],
    limits: [
      "The replies are the recorded ones, whatever a loop sends. Tokens are counted from each request, and cache hits are those of the simulated cache.",
      "Each user message follows the answer before it at once, so no cache entry expires between turns.",
      "A ratio is taken round by round, and has its 95% interval.",
    ],
  };
}

function hasFewTurns({ metrics }: Row): boolean {
  return (metrics.turns ?? 0) < samplesNeededFor(95);
}

function turnTable(rows: readonly Row[]): Table {
  const p95: Column<Row> = {
    title: "p95 ms",
    cell: (row) =>
      figure(row.metrics.turnP95Ms) +
      (hasFewTurns(row) ? FEW_SAMPLES : "") +
      (gatewayBound(row) ? GATEWAY_BOUND : ""),
  };
  const unmatched = rows.some(({ metrics }) => metrics.unmatchedCalls);
  const table = tableOf(rows, [
    ...CONDITIONS,
    metric("Turn p50 ms", "turnP50Ms"),
    p95,
    metric("CPU ms/call", "cpuMsPerCall"),
    metric("Peak MB", "peakRssMb"),
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    metric("cached", "cacheHitRate", 0),
    ...(unmatched ? [metric("Unmatched", "unmatchedCalls")] : []),
    FAILED,
  ]);
  const notes = [
    rows.some(hasFewTurns) && `${FEW_SAMPLES} Too few turns for a p95: it is the slowest one.`,
    ...legendFor(rows, 95).filter((note) => note.startsWith(GATEWAY_BOUND)),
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
    metric("Unmatched calls", "unmatchedCalls"),
  ]);
  const note =
    "Own time is the part of a turn in which the gateway was not serving a call. Under load it includes waiting for a busy process.";
  return { ...table, notes: [note] };
}

function finding(pair: Pair): string {
  const { base, other } = pair;
  const where = `On ${markdownCode(String(base.params.profile))} with ${Number(base.params.concurrency)} at once`;
  const [p95, cpu] = (["turnP95Ms", "cpuMsPerCall"] as const).map((name) =>
    comparisonText(ratioOf(pair, name)),
  );
  return `${where}, ${markdownCode(other.loop)} over ${markdownCode(base.loop)} in a turn's p95 is ${p95}. In CPU per call it is ${cpu}.`;
}
