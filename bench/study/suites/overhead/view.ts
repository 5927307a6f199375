import { modeOf } from "../../../core/columns.ts";
import {
  type Bound,
  comparisonText,
  perRound,
  ratioOf,
  spansOne,
  targetText,
} from "../../../core/comparison.ts";
import { markdownCode } from "../../../core/markdown.ts";
import { counted, figure, percent, ratioText } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Section } from "../../../core/section.ts";
import { type Estimate, estimateRatio, percentile } from "../../../core/statistics.ts";
import { type Table, tableOf } from "../../../core/table.ts";
import { parityFindings } from "../../../suites/sentences.ts";
import { changesFindings, changesTable } from "./changes.ts";
import { CONTROL, GROWTH_STEPS, LADDER, MAIN_LOOPS, MAIN_STEPS } from "./plan.ts";
import { splitOf, splitSentences, splitTable } from "./split.ts";
import {
  cpuRatio,
  findRow,
  growthOf,
  growthTable,
  ladderTable,
  mainRows,
  profileTable,
  startTable,
} from "./tables.ts";

export function overheadSection(results: Results): Section {
  const { rows } = results;
  return {
    setting:
      `One agent makes ${MAIN_STEPS + 1} model calls, one run at a time, on a model that answers at once and a tool that does no work. ` +
      `Each loop had a fresh process in each of ${counted(rows[0]?.rounds?.length ?? 0, "round")}. ` +
      "A ratio is taken round by round: the geometric mean, with its 95% interval. **Simulated.**",
    findings: [
      ...[false, true].flatMap((stream) => ladderFindings(rows, stream)),
      ...[false, true].flatMap((stream) => changesFindings(rows, stream)),
      ...controlFindings(rows),
      ...parityFindings(results, true, "timed run"),
    ],
    chart: "overhead",
    details: [
      {
        title: "The loop and its client apart",
        blocks: [
          "A call costs what it does on `handwritten`, plus what the client adds, plus what the loop adds. " +
            "Tuned LangGraph shares only the connection pool, so its loop's part includes LangChain's conversion of messages. " +
            "A ratio is larger on a cheaper client, so compare the milliseconds across clients.",
          splitTable(rows),
        ],
      },
      {
        title: "From stock to tuned LangGraph",
        blocks: [
          "Each change is added to those above it, and keeps the agent's limits, retries and summaries. " +
            "The gap is the CPU time of a call on `langgraph-stock` less that on `langgraph`. " +
            "`docs/cheaper-langgraph.md` shows the code.",
          changesTable(rows),
        ],
      },
      { title: "The ladder, plain", blocks: [ladderTable(rows, false)] },
      { title: "The ladder, streamed", blocks: [ladderTable(rows, true)] },
      {
        title: "Targets",
        blocks: [
          "A target is met or missed only if the whole interval says so.",
          targetTable(rows),
        ],
      },
      {
        title: "Growth with the history",
        blocks: [
          "CPU ms per call, over the whole of a run of so many tool calls.",
          growthTable(rows),
        ],
      },
      {
        title: "Cold start and tokens",
        blocks: [
          "From the start of the process to the end of a first run of one call, with a warm compile cache.",
          startTable(rows),
        ],
      },
      {
        title: "Parity where it is only reported",
        blocks: parityFindings(results, false, "timed run"),
      },
      {
        title: "CPU profiles",
        blocks: [
          "Shares of the main thread's busy samples, from one more process that was not timed.",
          profileTable(rows),
        ],
      },
    ],
    limits: [
      "No real model answers at once, so these ratios are of CPU time, and not of what a user waits.",
      "CPU time is that of the loop's process alone. A run's latency includes the gateway's work.",
      ...warmUpFindings(rows),
      ...marginFinding(rows),
    ],
  };
}

/** What a call costs, and then the loop's part and the client's. A guest's ratio holds both. */
function ladderFindings(rows: readonly Row[], stream: boolean): string[] {
  const hand = findRow(rows, "handwritten", stream);
  const costs = mainRows(rows)
    .filter(
      ({ loop, params }) =>
        params.stream === stream && (MAIN_LOOPS.includes(loop) || !(loop in LADDER)),
    )
    .map((row) => {
      const cost = `${figure(row.metrics.cpuMsPerCall, 2)} ms on ${markdownCode(row.loop)}`;
      if (!hand || row === hand || splitOf(rows, row.loop, stream)) return cost;
      return `${cost}, which with its client is ${comparisonText(cpuRatio(row, hand))}`;
    });
  if (costs.length === 0) return [];
  const total = `With ${modeOf(stream)} replies, the CPU time of a call is ${costs.join("; ")}.`;
  return [[total, ...splitSentences(rows, stream)].join(" ")];
}

function controlFindings(rows: readonly Row[]): string[] {
  return rows
    .filter(({ loop }) => loop === CONTROL)
    .map((control) => {
      const { stream } = control.params;
      const base = findRow(rows, "handwritten", stream);
      const [cpu, latency] = [
        cpuRatio(control, base),
        ratioOf({ other: control, base: base }, "p50Ms"),
      ];
      const differs = [cpu, latency].some((estimate) => estimate?.interval && !spansOne(estimate));
      const warning = differs
        ? " The same code differed from itself, so distrust other ratios of that size."
        : "";
      return `A/A control, ${modeOf(stream)}: \`handwritten\` over itself in other processes. CPU per call: ${comparisonText(cpu)}. Latency, p50: ${comparisonText(latency)}.${warning}`;
    });
}

/** A loop that is still being compiled would look dearer than it is. A rising cost shows too. */
function warmUpFindings(rows: readonly Row[]): string[] {
  const judged = rows.flatMap((row) => {
    const { loop, params } = row;
    const estimate = estimateRatio(
      perRound(row, "warmUpCpuMsPerCall"),
      perRound(row, "cpuMsPerCall"),
    );
    return estimate?.interval ? [{ loop, params, estimate }] : [];
  });
  if (judged.length === 0) return [];
  const drifting = judged
    .filter(({ estimate }) => !spansOne(estimate))
    .map(
      ({ loop, params, estimate }) =>
        `${markdownCode(loop)}, ${modeOf(params.stream)}, ${ratioText(estimate)}`,
    );
  const found = `The CPU per call of the warm-up's last batch clearly differed from that of the timed runs in ${drifting.length} of ${counted(judged.length, "row")}`;
  return [
    drifting.length > 0 ? `${found}. Last batch over timed: ${drifting.join("; ")}.` : `${found}.`,
  ];
}

function marginFinding(rows: readonly Row[]): string[] {
  const margins = mainRows(rows).flatMap((row) =>
    perRound(row, "latencyMargin").flatMap((margin) => margin ?? []),
  );
  if (margins.length === 0) return [];
  return [
    `Within one process, tinybench's 95% margin of error on the mean latency was ${percent(percentile(margins, 50), 1)} at the median, and ${percent(Math.max(...margins), 1)} at most.`,
  ];
}

// What the hand-written loop is tuned towards, judged by the interval and not by the point.

interface Target extends Bound {
  readonly what: string;
  readonly estimate: Estimate | null;
}

export function targetTable(rows: readonly Row[]): Table {
  const targets = [false, true].flatMap((stream): Target[] => {
    const over = (a: string, b: string): Target => ({
      what: `${a} over ${b}, ${modeOf(stream)}`,
      estimate: cpuRatio(findRow(rows, a, stream), findRow(rows, b, stream)),
    });
    const own = findRow(rows, "handwritten", stream);
    return [
      { ...over("handwritten", "floor"), max: stream ? 4 : 2.5 },
      { ...over("langgraph-default", "handwritten"), min: 20 },
      over("langgraph", "handwritten"),
      {
        what: `handwritten at ${GROWTH_STEPS.at(-1)} steps over ${GROWTH_STEPS[0]}, ${modeOf(stream)}`,
        estimate: own ? growthOf(rows, own) : null,
        max: 3,
      },
    ];
  });
  const failed = rows.some(({ metrics }) => metrics.failures);
  return tableOf(
    targets.filter(({ estimate }) => estimate),
    [
      { title: "CPU per call", align: "left", cell: ({ what }) => what },
      { title: "Ratio", cell: ({ estimate }) => comparisonText(estimate) },
      { title: "Target", align: "left", cell: boundText },
      {
        title: "Verdict",
        align: "left",
        cell: (target) => (failed ? "runs failed" : verdict(target)),
      },
    ],
  );
}

function boundText({ max, min }: Target): string {
  if (max !== undefined) return `at most ${max}×`;
  return min === undefined ? "none" : `at least ${min}×`;
}

function verdict({ estimate, max, min }: Target): string {
  if (max === undefined && min === undefined) return "";
  return targetText([estimate], { min, max });
}
