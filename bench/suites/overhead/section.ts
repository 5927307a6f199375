import { markdownCode } from "../../report/markdown.ts";
import { comparisonText, counted, figure, ratioText, spansOne } from "../../report/numbers.ts";
import { modeOf, parityFinding, perRound } from "../../report/rows.ts";
import type { Section } from "../../report/section.ts";
import type { Results, Row } from "../../results/format.ts";
import { estimateRatio } from "../../stats/interval.ts";
import { CONTROL, LADDER, MAIN_STEPS } from "./plan.ts";
import { findRow, growthTable, ladderTable, profileTable, ratioOf, startTable } from "./tables.ts";
import { targetTable } from "./targets.ts";

export function overheadSection({ rows, parity }: Results): Section {
  const parities = (required: boolean): string[] =>
    parity
      .filter((pair) => pair.required === required)
      .map((pair) => parityFinding(pair, "timed run"));
  return {
    setting:
      `One agent makes ${MAIN_STEPS + 1} model calls, one run at a time, on a model that answers at once and a tool that does no work. ` +
      `Each loop had a fresh process in each of ${counted(rows[0]?.rounds?.length ?? 0, "round")}. ` +
      "A ratio is taken round by round: the geometric mean, with its 95% interval. **Simulated.**",
    findings: [
      ...[false, true].flatMap((stream) => ladderFindings(rows, stream)),
      ...controlFindings(rows),
      ...parities(true),
    ],
    chart: "overhead",
    details: [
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
      { title: "Parity where it is only reported", blocks: parities(false) },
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
    ],
  };
}

/** The two main loops, and the rung that adds the most. */
function ladderFindings(rows: readonly Row[], stream: boolean): string[] {
  const at = (loop: string | undefined): Row | undefined => findRow(rows, loop, stream);
  const cost = (row: Row | undefined): number => row?.metrics.cpuMsPerCall ?? Number.NaN;
  const [hand, framework] = [at("handwritten"), at("langgraph")];
  const both =
    hand &&
    framework &&
    `a call takes ${figure(hand.metrics.cpuMsPerCall, 2)} ms of CPU on \`handwritten\` and ${figure(framework.metrics.cpuMsPerCall, 2)} ms on \`langgraph\`: ${comparisonText(ratioOf(framework, hand))}.`;
  const [steepest] = Object.entries(LADDER)
    .map(([loop, { change }], index, rungs) => ({
      loop,
      change,
      ms: cost(at(loop)) - cost(at(rungs[index - 1]?.[0])),
    }))
    .filter(({ ms }) => ms > 0)
    .sort((a, b) => b.ms - a.ms);
  const whole = Object.keys(LADDER).every(at);
  const step =
    whole &&
    steepest &&
    ` The largest step is to ${markdownCode(steepest.loop)} (${steepest.change}), at ${figure(steepest.ms, 2)} ms.`;
  return both ? [`With ${modeOf(stream)} replies, ${both}${step || ""}`] : [];
}

function controlFindings(rows: readonly Row[]): string[] {
  return rows
    .filter(({ loop }) => loop === CONTROL)
    .map((control) => {
      const { stream } = control.params;
      const base = findRow(rows, "handwritten", stream);
      const [cpu, latency] = [ratioOf(control, base), ratioOf(control, base, "p50Ms")];
      const differs = [cpu, latency].some((estimate) => estimate?.interval && !spansOne(estimate));
      const warning = differs
        ? " The same code differed from itself, so distrust other ratios of that size."
        : "";
      return `A/A control, ${modeOf(stream)}: \`handwritten\` over itself in other processes. CPU per call: ${comparisonText(cpu)}. Latency, p50: ${comparisonText(latency)}.${warning}`;
    });
}

/** A loop that is still being compiled would look dearer than it is. */
function warmUpFindings(rows: readonly Row[]): string[] {
  const judged = rows.flatMap((row) => {
    const { loop, params } = row;
    const estimate = estimateRatio(
      perRound(row, "warmUpCpuMsPerCall"),
      perRound(row, "cpuMsPerCall"),
    );
    return estimate?.interval ? [{ loop, params, estimate, low: estimate.interval[0] }] : [];
  });
  if (judged.length === 0) return [];
  const warming = judged
    .filter(({ low }) => low > 1)
    .map(
      ({ loop, params, estimate }) =>
        `${markdownCode(loop)}, ${modeOf(params.stream)}, ${ratioText(estimate)}`,
    );
  const found = `Warm-up: its last batch took clearly more CPU than the timed one in ${warming.length} of ${counted(judged.length, "row")}`;
  return [
    warming.length > 0 ? `${found}, which may read too high: ${warming.join("; ")}.` : `${found}.`,
  ];
}
