import { differenceOf, ratioOf } from "../../../core/comparison.ts";
import { counted } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Section } from "../../../core/section.ts";
import { parityFindings } from "../../../suites/sentences.ts";
import { RATIO_METHOD } from "../../../suites/tables.ts";
import { changesTable } from "./changes.ts";
import { MAIN_STEPS } from "./plan.ts";
import { splitTable } from "./split.ts";
import {
  controlPairs,
  controlTable,
  growthTable,
  ladderTable,
  profileTable,
  startTable,
  warmUpTable,
} from "./tables.ts";

export function overheadSection(results: Results): Section {
  const { rows } = results;
  return {
    setting:
      `One agent makes ${MAIN_STEPS + 1} model calls, one run at a time, on a model that answers at once and a tool that does no work. ` +
      `Each loop had a fresh process in each of ${counted(rows[0]?.rounds?.length ?? 0, "round")}. ` +
      `${RATIO_METHOD} **Simulated.**`,
    findings: [...controlWarning(rows), ...parityFindings(results, true, "timed run")],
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
        title: "The A/A control",
        blocks: [
          "`handwritten` ran again, in processes of its own. Its ratios over itself show the noise.",
          controlTable(rows),
        ],
      },
      {
        title: "Whether the warm-up had ended",
        blocks: [
          "A ratio above 1 suggests that the code was still being compiled in the last batch before the timed runs. " +
            "The margin is tinybench's 95% margin of error on the mean latency within one process.",
          warmUpTable(rows),
        ],
      },
      {
        title: "Growth with the history",
        blocks: [
          "The figures are CPU ms per call, over a whole run of that many steps.",
          growthTable(rows),
        ],
      },
      {
        title: "Cold start and tokens",
        blocks: [
          "A cold start lasts from the start of the process to the end of a first run of one call, with a warm compile cache.",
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
          "These are shares of the main thread's busy samples, from one more process that was not timed.",
          profileTable(rows),
        ],
      },
    ],
    limits: [
      "No real model answers at once, so these ratios are of CPU time, and not of what a user waits.",
      "CPU time is that of the loop's process alone. A run's latency includes the gateway's work.",
      "A loop that is still being compiled looks dearer than it is. The table on the warm-up shows where that may be so.",
    ],
  };
}

function controlWarning(rows: readonly Row[]): string[] {
  const differs = controlPairs(rows)
    .flatMap((pair) => [ratioOf(pair, "cpuMsPerCall"), ratioOf(pair, "p50Ms")])
    .some((ratio) => ["higher", "lower"].includes(differenceOf(ratio)));
  return differs
    ? [
        "In the A/A control, the same code differed from itself, so distrust other ratios of that size.",
      ]
    : [];
}
