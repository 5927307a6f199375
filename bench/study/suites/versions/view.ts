import { FAILED, metric } from "../../../core/columns.ts";
import type { Pair } from "../../../core/comparison.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Block, Section } from "../../../core/section.ts";
import { type Table, tableOf } from "../../../core/table.ts";
import {
  conditions,
  parityFinding,
  playedText,
  recordingSource,
} from "../../../suites/sentences.ts";
import {
  CONDITIONS,
  instrumentTable,
  RATIO_METHOD,
  ratioTable,
  summaryTable,
} from "../../../suites/tables.ts";
import {
  EARLIER,
  HAND,
  HAND_PYTHON,
  isPython,
  LANGGRAPH_PYTHON,
  soundPairs,
  TODAY,
} from "./rows.ts";

const OF_DEBATES = { p95: "p95Ms", "CPU per call": "cpuMsPerCall" } as const;
const OF_TURNS = {
  "Turn p95": "turnP95Ms",
  "CPU per call": "cpuMsPerCall",
  "Own time per call": "ownMsPerCall",
  "Peak memory": "peakRssMb",
} as const;

export function versionsSummary(results: Results): Block[] {
  return [
    summaryTable(debateRows(results)),
    ratioTable(debatePairs(results), OF_DEBATES),
    pythonTable(results),
    ratioTable(pythonPairs(results), OF_TURNS),
  ];
}

export function versionsSection(results: Results): Section {
  const rows = debateRows(results);
  return {
    setting: [
      `${markdownCode(EARLIER)} runs the debate beside the hand-written loop and plain createAgent, which like it has no middleware.`,
      conditions({
        ...results,
        rows,
        agents: undefined,
        provenance: { ...results.provenance, source: "simulated" },
      }),
      "Two Python services, which differ only in their loop, answer recorded conversations with replies that are not streamed.",
      markdownText(playedText(results).replace("Each loop", "Each")),
      ...recordingSource(results),
    ].join(" "),
    findings: results.parity.map((pair) =>
      parityFinding(
        pair,
        isPython({ loop: pair.loops[0] }) ? "timed conversation" : "timed debate",
      ),
    ),
    table: summaryTable(rows),
    details: [
      { title: "Ratios on the debate", blocks: [ratioTable(debatePairs(results), OF_DEBATES)] },
      {
        title: "The Python agents",
        blocks: [pythonTable(results), ratioTable(pythonPairs(results), OF_TURNS)],
      },
      { title: "The versions that were measured", blocks: [versionTable(results)] },
      { title: "The instrument", blocks: [instrumentTable(results.rows)] },
    ],
    limits: [
      RATIO_METHOD,
      "At saturation a process had no time to spare, so the ratio follows the load and the machine.",
      "The hand-written loop in TypeScript has a lighter HTTP client than either release of LangGraph. The Python agents have the same client and server, whose cost is in both figures.",
      "LangGraph in Python saves a checkpoint in memory once a turn, as the hand-written loop keeps its history. By default it would save after each step.",
      "The two languages do different work here, so their rows cannot be compared.",
    ],
  };
}

function debateRows({ rows }: Results): Row[] {
  return rows.filter((row) => !isPython(row));
}

function debatePairs(results: Results): Pair[] {
  return [
    ...soundPairs(results, HAND, EARLIER),
    ...soundPairs(results, HAND, TODAY),
    ...soundPairs(results, TODAY, EARLIER),
  ];
}

function pythonPairs(results: Results): Pair[] {
  return soundPairs(results, HAND_PYTHON, LANGGRAPH_PYTHON);
}

function pythonTable({ rows }: Results): Table {
  const table = tableOf(rows.filter(isPython), [
    ...CONDITIONS,
    metric("Turn p95 ms", "turnP95Ms"),
    metric("CPU ms/call", "cpuMsPerCall"),
    metric("Own ms/call", "ownMsPerCall"),
    metric("Peak MB", "peakRssMb"),
    metric("Tokens in", "inputTokens"),
    metric("out", "outputTokens"),
    FAILED,
  ]);
  const note =
    "Tokens are means per conversation. Own time is the part of a turn in which no model call was open.";
  return { ...table, notes: [note] };
}

function versionTable({ rows }: Results): Table {
  const versions = new Map(rows.flatMap(({ loop, note }) => (note ? [[loop, note] as const] : [])));
  return tableOf(
    [...versions],
    [
      { title: "Loop", align: "left", cell: ([loop]) => loop },
      { title: "Packages", align: "left", cell: ([, packages]) => packages },
    ],
  );
}
