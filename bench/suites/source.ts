// How many lines each part of an agent takes on each side. It runs no loop.

import { join } from "node:path";
import { LOOP, metric, param } from "../core/columns.ts";
import { ROOT } from "../core/paths.ts";
import type { Row } from "../core/results.ts";
import { sum } from "../core/statistics.ts";
import { type Table, tableOf } from "../core/table.ts";
import { sourceLines } from "./source-lines.ts";
import type { Suite } from "./suite.ts";

export function countLines(): Row[] {
  return Object.entries(PARTS).flatMap(([part, { files }]) =>
    Object.entries(files).map(([loop, paths]) => ({
      loop,
      params: { part },
      metrics: { lines: sum(paths.map((path) => sourceLines(join(ROOT, path)))) },
      note: paths.join(", "),
    })),
  );
}

function linesTable(rows: readonly Row[]): Table {
  return tableOf(rows, [param("Part", "part"), LOOP, metric("Lines", "lines")]);
}

export const sourceSuite: Suite = {
  question: "How many lines does each part of an agent take, on each side?",
  params: ["part"],
  metrics: ["lines"],
  needs: () => [],
  run: async () => ({ rows: countLines(), parity: [] }),
  summary: ({ rows }) => [linesTable(rows)],
  section: ({ rows }) => ({
    setting:
      "Formatted lines of this project that are neither blank nor a comment, without tests. " +
      "`shared` is what both `handwritten` and `langgraph` use.",
    findings: [],
    details: [
      {
        title: "The lines and files of each part",
        blocks: [
          tableOf(rows, [
            param("Part", "part"),
            LOOP,
            metric("Lines", "lines"),
            { title: "Files", align: "left", cell: ({ note }) => note ?? "" },
          ]),
        ],
      },
    ],
    limits: [
      "A file counts whole towards one part, though it may serve several. Libraries and general helpers do not count.",
      "Lines say nothing of how hard the code was to get right.",
    ],
  }),
};

// Which files make up each part of an agent, on each side. A test sees that none is left out.

/** The owner of the code that both `handwritten` and `langgraph` use. */
export const SHARED = "shared";

function within(folder: string, ...names: string[]): string[] {
  return names.map((name) => `${folder}/${name}.ts`);
}

export const PARTS = {
  loop: {
    title: "The loop",
    files: {
      handwritten: within("loops/handwritten", "loop", "index"),
      langgraph: within("loops/langgraph", "index", "middleware"),
      // With the tool protocol, which the quick start needs no more code for.
      "langgraph-default": within(
        "loops/variants",
        "langgraph-default",
        "langchain-parts",
        "model-fields",
      ),
      [SHARED]: within(
        "shared/agent",
        "loop",
        "run",
        "events",
        "limits",
        "retry",
        "usage",
        "prices",
      ),
    },
  },
  tools: {
    title: "The tool protocol and model client",
    files: {
      handwritten: within("loops/handwritten", "model", "encode", "decode", "joiner"),
      langgraph: within("loops/langgraph", "model", "exchange", "transport", "messages"),
      [SHARED]: [
        ...within("shared/agent", "messages", "tools", "tool-calls"),
        ...within("shared/model", "connection", "endpoint", "errors", "fragments", "reply", "wire"),
      ],
    },
  },
  context: {
    title: "Context management",
    files: {
      [SHARED]: [...within("shared/agent", "context", "trim"), "shared/model/breakpoints.ts"],
    },
  },
  persistence: {
    title: "Persistence",
    files: {
      handwritten: within("loops/handwritten", "journal", "resume"),
      langgraph: within("loops/langgraph", "resume", "stamps", "stores"),
      [SHARED]: [
        ...within("shared/state", "errors", "lease", "lines", "saved-run", "shelf", "store"),
        "shared/agent/run-totals.ts",
      ],
    },
  },
  forks: { title: "Forks of a saved run", files: { langgraph: ["loops/langgraph/history.ts"] } },
  database: {
    title: "Leases in PostgreSQL, and loading the drivers",
    files: { langgraph: within("shared/state", "postgres", "optional") },
  },
  adapter: {
    title: "From the quick start to this benchmark's contract",
    files: {
      "langgraph-default": [
        "loops/variants/translation.ts",
        ...within("shared/agent", "adapter", "tally"),
      ],
    },
  },
  graphs: {
    title: "Graphs",
    files: {
      handwritten: within("loops/handwritten", "graph", "graph-patterns"),
      langgraph: ["loops/langgraph/graph-patterns.ts"],
    },
  },
} satisfies Record<string, { title: string; files: Record<string, string[]> }>;

export type Part = keyof typeof PARTS;

/** These stand beside the loops' shared code, but serve the workloads and the benchmark. */
export const NOT_OF_A_LOOP = within(
  "shared/agent",
  "abilities",
  "repeat-guard",
  "script",
  "sequence",
);
