import { FAILED, metric } from "../core/columns.ts";
import { comparisonText, type Pair, pairsOf, ratioOf } from "../core/comparison.ts";
import { markdownCode, markdownText } from "../core/markdown.ts";
import { type Metrics, namesOf } from "../core/metrics.ts";
import { figure, listed, ratioText } from "../core/numbers.ts";
import type { Results, Row } from "../core/results.ts";
import { gatewayBound } from "../core/rows.ts";
import type { Block, Section } from "../core/section.ts";
import { percentile, ratio, samplesNeededFor, sum } from "../core/statistics.ts";
import { type Column, type Table, tableOf } from "../core/table.ts";
import { runClosedLoad } from "../runner/drivers/closed-load.ts";
import { type Figures, summarise } from "../runner/figures.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";
import { checkOwnWork, withOwnWork } from "../runner/own-work.ts";
import type { Timing } from "../runner/processes.ts";
import { planLoad } from "./debate/plan.ts";
import {
  CONDITIONS,
  FEW_SAMPLES,
  GATEWAY_BOUND,
  instrumentTable,
  latencyTable,
  legendFor,
  summaryTable,
  tokenTable,
} from "./debate/view.ts";
import { conditions, parityFinding, playedText, recordingSource } from "./sentences.ts";
import type { Suite } from "./suite.ts";

export const workloadSuite: Suite = {
  question:
    "On real conversations or your own task, what does each loop cost in time, CPU, memory and tokens?",
  params: ["workload", "profile", "concurrency", "stream"],
  metrics: namesOf(figuresOf([]).metrics),
  command: "loop-bench run --recording FILE",
  check: checkOwnWork,
  leftOut: ({ workload, source }) =>
    workload || source.kind === "recorded" ? undefined : "it needs --recording or --workload",
  run,
  summary: workloadSummary,
  section: workloadSection,
};

function run(options: SuiteOptions): Promise<Measured> {
  return withOwnWork(options, async (gateway, { workload, warmUpOn, recording, ...size }) => {
    const measured = await runClosedLoad(gateway, options, {
      ...planLoad(options, { ...size, params: { workload: workload.name } }),
      work: workload,
      warmUpOn,
      unit: recording ? "conversation" : "run",
      figures: figuresOf,
    });
    return { ...measured, ...(recording && { recording }) };
  });
}

/** The debate's figures, under names that fit any work, and those of a conversation's turns. */
function figuresOf(timings: readonly Timing[]): Figures {
  return summarise(timings, ({ debatesPerSec = null, ...rest }, of): Metrics => {
    return { ...rest, runsPerSec: debatesPerSec, ...turnMetrics(of) };
  });
}

function turnMetrics(timings: readonly Timing[]): Metrics {
  const total = (of: (timing: Timing) => number): number => sum(timings.map(of));
  const outcomes = timings.flatMap(({ samples }) => samples.map(({ outcome }) => outcome));
  const allMs = outcomes.flatMap(({ turnsMs = [] }) => turnsMs);
  // The last turn of a conversation that failed has no latency, but its calls are counted.
  const answeredMs = outcomes.flatMap(({ stop, turnsMs = [] }) =>
    stop === "answer" ? turnsMs : turnsMs.slice(0, -1),
  );
  const ownMs = allMs.length > 0 ? sum(allMs) - total(({ wire }) => wire.servedMs) : null;
  return {
    unmatchedCalls: ratio(
      total(({ wire }) => wire.unmatchedCalls),
      outcomes.length,
    ),
    turnP50Ms: percentile(answeredMs, 50),
    turnP95Ms: percentile(answeredMs, 95),
    turns: allMs.length > 0 ? answeredMs.length : null,
    ownMsPerCall: ratio(
      ownMs,
      total(({ wire }) => wire.calls),
    ),
  };
}

const LIMITS = {
  simulated:
    "The file's script dictates the calls and tokens, which are no evidence about a real model.",
  live: "The model answers each loop differently, so the loops did not do the same work.",
  recorded:
    "Token counts and cache hits are the provider's, from the time of the recording. They do not follow what a loop sends now.",
};

function workloadSummary(results: Results): Block[] {
  return results.recording ? conversationsSummary(results) : [summaryTable(results.rows)];
}

function workloadSection(results: Results): Section {
  if (results.recording) return conversationsSection(results);
  const { rows, parity, provenance } = results;
  const same = provenance.source === "live" ? "reached the same transcript" : undefined;
  return {
    setting: `The work is that of ${markdownCode(String(rows[0]?.params.workload))}. Latency is that of a whole run, and tokens are means per run. ${conditions(results)}`,
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map(finding),
      parityFinding(pair, "timed run", same),
    ]),
    table: { ...summaryTable(rows), notes: legendFor(rows, 95) },
    details: [
      { title: "Latency", blocks: [{ ...latencyTable(rows), notes: legendFor(rows, 99) }] },
      { title: "Tokens and cache hits", blocks: [tokenTable(rows)] },
      { title: "The instrument", blocks: [instrumentTable(rows)] },
    ],
    limits: [
      LIMITS[provenance.source],
      "Time, CPU and memory include the workload's own tools, on every loop.",
      "A ratio is taken round by round, and has its 95% interval. One that spans 1 shows no difference.",
    ],
  };
}

function finding(pair: Pair): string {
  const { base, other } = pair;
  const where = `On ${markdownCode(String(base.params.profile))} with ${Number(base.params.concurrency)} at once`;
  const [p95, cpu] = (["p95Ms", "cpuMsPerCall"] as const).map((name) =>
    ratioText(ratioOf(pair, name)),
  );
  return `${where}, ${markdownCode(other.loop)} over ${markdownCode(base.loop)} is ${p95} in p95, and ${cpu} in CPU per call.`;
}

// How the workload suite shows its results on a recording of conversations.

function conversationsSummary(results: Results): Block[] {
  return [turnTable(results.rows), `${playedText(results)} Tokens are means per conversation.`];
}

function conversationsSection(results: Results): Section {
  const { rows, parity } = results;
  return {
    setting: [
      markdownText(playedText(results)),
      "A turn runs from a user's message to the answer, and tokens are means per conversation.",
      conditions(results),
      ...recordingSource(results),
    ].join(" "),
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map(turnFinding),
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
    title: "Turn p95 ms",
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

function turnFinding(pair: Pair): string {
  const { base, other } = pair;
  const where = `On ${markdownCode(String(base.params.profile))} with ${Number(base.params.concurrency)} at once`;
  const [p95, cpu] = (["turnP95Ms", "cpuMsPerCall"] as const).map((name) =>
    comparisonText(ratioOf(pair, name)),
  );
  const failing = [base, other].filter(({ metrics }) => metrics.failures);
  if (failing.length > 0) {
    return `${where}, no ratio is given, since conversations failed on ${listed(failing.map(({ loop }) => markdownCode(loop)))}.`;
  }
  return `${where}, ${markdownCode(other.loop)} over ${markdownCode(base.loop)} in a turn's p95 is ${p95}. In CPU per call it is ${cpu}.`;
}
