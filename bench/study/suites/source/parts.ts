// Which code makes up each part of an agent, on each side. A test sees that no file is left out.

/** The owner of the code that both `handwritten` and `langgraph` use. */
export const SHARED = "shared";

/** A file, less the statements of it that other entries name, or those statements by how they begin. */
export interface Code {
  readonly path: string;
  readonly statements?: readonly string[];
}

function within(folder: string, ...names: string[]): Code[] {
  return names.map((name) => ({ path: `${folder}/${name}.ts` }));
}

function some(file: string, ...statements: string[]): Code {
  return { path: `${file}.ts`, statements };
}

export const PARTS = {
  loop: {
    title: "The loop",
    files: {
      handwritten: within("loops/handwritten", "loop"),
      langgraph: within("loops/langgraph", "index", "middleware"),
      // LangChain supplies the tool protocol, so these two have no code for it.
      "langgraph-stock": within("loops/stock", "agent"),
      "langgraph-default": [
        some(
          "loops/variants/langgraph-default",
          "import { ChatOpenAI }",
          "import { createAgent",
          "const model =",
          "const agent =",
          "const chunks =",
        ),
      ],
      [SHARED]: within("shared/agent", "loop", "run", "events", "limits", "retry"),
    },
  },
  tools: {
    title: "The tool protocol and model client",
    files: {
      handwritten: within("loops/handwritten", "model", "encode", "decode", "joiner"),
      langgraph: within("loops/langgraph", "model", "exchange", "transport"),
      [SHARED]: [
        ...within("shared/agent", "messages", "tools", "tool-calls"),
        ...within(
          "shared/model",
          "clients",
          "connection",
          "endpoint",
          "errors",
          "fragments",
          "reply",
          "rules",
          "wire",
        ),
      ],
    },
  },
  responses: {
    title: "The Responses API",
    files: {
      handwritten: within("loops/handwritten", "responses"),
      langgraph: within("loops/langgraph", "responses"),
      [SHARED]: [
        ...within("shared/model/responses", "fields", "items", "reader"),
        ...within("shared/agent", "deferred"),
      ],
    },
  },
  context: {
    title: "Context management",
    files: {
      handwritten: [
        some(
          "loops/handwritten/encode",
          "function marked(",
          "const MARK_OPEN",
          "const MARK_CLOSE",
          "const CONTENT_KEY",
        ),
      ],
      langgraph: [some("loops/langgraph/messages", "function withBreakpoints(")],
      [SHARED]: [
        ...within("shared/agent", "context", "trim"),
        ...within("shared/model", "breakpoints"),
        some("shared/agent/run", "async #keepToBudget(", "async #summarise("),
        some("shared/agent/events", "interface Compaction"),
      ],
    },
  },
  persistence: {
    title: "Persistence",
    files: {
      handwritten: within("loops/handwritten", "journal", "resume"),
      "langgraph-stock": within("loops/stock", "saving"),
      langgraph: [
        ...within("loops/langgraph", "resume", "stamps", "stores", "store-types"),
        ...within("loops/langgraph", "checksums", "sqlite-store"),
        some("loops/langgraph/middleware", "interface Saving", "class LimitReached"),
      ],
      [SHARED]: [
        ...within(
          "shared/state",
          "errors",
          "lease",
          "lines",
          "progress",
          "saved-run",
          "shelf",
          "store",
        ),
        ...within("shared/agent", "run-totals"),
        some("shared/agent/run", "if (carried)", "recall(", "protected spent(", "protected shown("),
      ],
    },
  },
  forks: {
    title: "Forks of a saved run",
    files: { langgraph: within("loops/langgraph", "history") },
  },
  database: {
    title: "Checkpoints and leases in PostgreSQL, and loading the drivers",
    files: {
      langgraph: [
        ...within("shared/state", "postgres", "optional"),
        ...within("loops/langgraph", "postgres-store"),
      ],
    },
  },
  usage: {
    title: "Measuring tokens, and the cap on cost",
    files: {
      [SHARED]: [
        ...within("shared/agent", "usage", "prices"),
        some("shared/agent/run", "#charge(", "#costStop(", "class CostCapReached"),
        some(
          "shared/model/wire",
          "interface UsageClaims",
          "interface Reconciled",
          "function readUsage(",
          "function reconcileUsage(",
          "function tokenCount(",
          "function fieldsOf(",
        ),
      ],
    },
  },
  adapter: {
    title: "This benchmark's contract, and parity",
    files: {
      handwritten: [
        ...within("loops/handwritten", "index"),
        some("loops/handwritten/model", "interface ModelClient"),
      ],
      langgraph: [
        ...within("loops/langgraph", "messages"),
        some("loops/langgraph/index", "persistence: {"),
        some("loops/langgraph/middleware", "function resultOf(", "function answer("),
        some("loops/langgraph/model", "function restorePrompt("),
      ],
      "langgraph-stock": within("loops/stock", "index", "saved-loop"),
      "langgraph-default": [
        ...within(
          "loops/variants",
          "langgraph-default",
          "langchain-parts",
          "model-fields",
          "translation",
        ),
        ...within("shared/agent", "adapter", "tally"),
      ],
      [SHARED]: [
        some(
          "shared/agent/loop",
          "type CreateLoop",
          "interface Loop ",
          "interface Agent ",
          "interface Persistence",
          "interface SavedLoop",
          "interface SavedStep",
        ),
        some("shared/model/endpoint", "const CONVERSATION_HEADER"),
      ],
    },
  },
  graphs: {
    title: "Graphs",
    files: {
      handwritten: within("loops/handwritten", "graph", "graph-patterns"),
      langgraph: within("loops/langgraph", "graph-patterns"),
    },
  },
} satisfies Record<string, { title: string; files: Record<string, Code[]> }>;

export type Part = keyof typeof PARTS;

export const ALL_CODE: readonly Code[] = Object.values(PARTS).flatMap(({ files }) =>
  Object.values(files).flat(),
);

/** These stand beside the loops' shared code, but serve the workloads and the benchmark. */
export const NOT_OF_A_LOOP = within(
  "shared/agent",
  "abilities",
  "repeat-guard",
  "script",
  "sequence",
);
