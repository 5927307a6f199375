// The four things that a framework bundles: what each takes to write, and what it costs and buys.

import type { Metrics } from "../../core/metrics.ts";
import { figure, withUnit } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { ChartName } from "../../core/section.ts";
import { markdownTable } from "../../core/table.ts";
import { splitOf } from "../suites/overhead/split.ts";
import { PARTS, type Part } from "../suites/source/parts.ts";
import { LOOPS, rowsIn, type Stored, soundRun } from "./evidence.ts";
import { type Measure, measureTable, type Reading } from "./findings.ts";
import { localRow, recoveries, writtenLines } from "./readings.ts";

export type Chart = (name: ChartName) => string[];

interface Thing {
  readonly part: Part;
  readonly measures: readonly Measure[];
  readonly note: string;
  readonly chart?: ChartName;
}

function measure(
  title: string,
  rowOf: (loop: string) => Row | undefined,
  text: (metrics: Metrics) => string,
): Measure {
  return {
    title,
    read(loop): Reading | undefined {
      const row = rowOf(loop);
      return row && { text: text(row.metrics) };
    },
  };
}

function thingsIn(stored: Stored): Thing[] {
  const ladder = soundRun(stored, "overhead")?.rows ?? [];
  const added = (title: string, part: "loopMs" | "clientMs"): Measure => ({
    title,
    read(loop): Reading | undefined {
      const ms = splitOf(ladder, loop, Boolean(ladder[0]?.params.stream))?.[part];
      return ms === undefined ? undefined : { text: withUnit(ms, "ms", 2) };
    },
  });
  // `ChatOpenAI` never sends reasoning back, so only these rows are like for like.
  const summarised = (loop: string): Row | undefined =>
    rowsIn(stored, "context", loop, { strategy: "summarise", reasoning: "dropped" })[0];
  const saved = (loop: string): Row | undefined => localRow(stored, loop);
  const isOfTools = ({ params }: Row): boolean => /^(tool|arguments)-/.test(String(params.fault));
  return [
    {
      part: "loop",
      measures: [
        added("CPU added to a call of the hand-written loop on the same HTTP client", "loopMs"),
      ],
      note: "A loop lets the model choose the next step, so nobody writes a branch for each case. We have no measure of what that is worth. Stock LangGraph sets up the first three things in one file, which is counted here.",
      chart: "overhead",
    },
    {
      part: "tools",
      measures: [
        added("CPU that the HTTP client adds to a call, over the hand-written one", "clientMs"),
        {
          title: "Failed tools and bad arguments recovered from",
          read: (loop) => recoveries(rowsIn(stored, "faults", loop).filter(isOfTools)),
        },
      ],
      note: "A failed tool or bad arguments need not end the run.",
    },
    {
      part: "context",
      measures: [
        measure("Input tokens, with summaries", summarised, (m) => figure(m.inputTokens)),
        measure("Prompts refused as too long", summarised, (m) => figure(m.overflows)),
        measure(
          "Early facts kept",
          summarised,
          (m) => `${figure(m.factsInFinalRequest)} of ${figure(m.factsPlanted)}`,
        ),
      ],
      note: "The task overflows the window. Stock LangGraph has LangChain's summaries, and the other two share ours.",
      chart: "tokens",
    },
    {
      part: "persistence",
      measures: [
        measure("Time added to save a step", saved, (m) => withUnit(m.addedMsPerStep, "ms", 1)),
        measure("Model calls that a killed run is spared", saved, (m) =>
          figure(m.modelCallsSavedPerKill, 1),
        ),
      ],
      note: "The hand-written loop saves to a journal, and LangGraph to its SQLite checkpointer.",
      chart: "storage",
    },
  ];
}

/** What was not measured is left out. */
export function bundleBlocks(stored: Stored, chart: Chart): string[] {
  return thingsIn(stored).flatMap(({ part, measures, note, chart: name }) => {
    const lines: Measure = {
      title: "Lines written",
      read: (loop) => writtenLines(stored, loop, part),
    };
    const shown = [lines, ...measures].filter(({ read }) => LOOPS.some(read));
    if (shown.length === 0) return [];
    return [
      `### ${PARTS[part].title}`,
      note,
      markdownTable(measureTable(shown)),
      ...(name ? chart(name) : []),
    ];
  });
}
