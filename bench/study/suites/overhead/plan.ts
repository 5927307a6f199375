// The rungs, and how many runs each gets under which conditions. All is fixed beforehand.
// The hand-written rungs on other clients are only for measuring: they hold neither `stallMs` nor the
// limit on a reply's size. `floor` takes its bodies from an untimed run of `handwritten`, so its memory
// includes that loop's code.

import type { LoopName } from "../../../registry.ts";
import { kindOf } from "../../../registry.ts";
import type { Participant } from "../../../runner/experiment.ts";
import type { SuiteOptions } from "../../../runner/options.ts";

/** With the answer, a run has 21 model calls. */
export const MAIN_STEPS = 20;
export const GROWTH_STEPS = [10, 50, 200] as const;
/** The name of the rows of the A/A control: `handwritten` again, in processes of its own. */
export const CONTROL = "handwritten-control";

/** A size counts runs of 21 calls. A cheap loop needs many to fill a window that can be timed. */
interface Size {
  readonly warmUp: number;
  readonly batch: number;
}

/** `LIGHT` and `HEAVY` are the sizes for a loop that is timed outside the ladder. */
const LIGHT: Size = { warmUp: 320, batch: 120 };
const HEAVY: Size = { warmUp: 100, batch: 20 };
/**
 * How many batches a full run times as one. Rare costs, such as a full garbage collection, can
 * come at the same point in every process, so one batch might always hold them or always miss them.
 */
const TIMED_BATCHES = 5;

const REHEARSALS = 3;

/** On the ladder, each loop's batch takes about as long, and its timed runs about two seconds. */
function sized(batch: number, untimedRuns = 100): Size {
  return { warmUp: untimedRuns - REHEARSALS * batch, batch };
}

/**
 * The ladder is listed from the bottom up. Each rung names what it changes in the one below, and
 * has a label for the chart.
 */
export const LADDER = {
  floor: {
    size: sized(70, 530),
    label: "HTTP requests alone",
    change: "ready-made bodies, replies parsed and dropped",
  },
  handwritten: { size: sized(70, 530), label: "Hand-written loop", change: "a whole agent" },
  "handwritten-fetch": {
    size: sized(20),
    label: "Hand-written, on fetch",
    change: "sends by Node's fetch",
  },
  "handwritten-sdk": {
    size: sized(16),
    label: "Hand-written, on the OpenAI SDK",
    change: "calls the openai SDK",
  },
  "handwritten-chatopenai": {
    size: sized(12),
    label: "Hand-written, on ChatOpenAI",
    change: "calls ChatOpenAI",
  },
  "langgraph-default": {
    size: sized(6),
    label: "Plain createAgent",
    change: "createAgent runs the loop",
  },
  "langgraph-stock": {
    size: sized(4),
    label: "Stock LangGraph",
    change: "LangChain's middleware and a guard",
  },
  "langgraph-stock-limits": {
    size: sized(5),
    label: "Stock, with cheaper call limits",
    change: "call limits in wrap hooks",
  },
  "langgraph-stock-summaries": {
    size: sized(6),
    label: "and a cheaper summary check",
    change: "the summariser in a wrap hook",
  },
  "langgraph-stock-client": {
    size: sized(7),
    label: "and a leaner HTTP client",
    change: "ChatOpenAICompletions on undici",
  },
  langgraph: { size: sized(10), label: "Tuned LangGraph", change: "tuned, with the shared policy" },
  "langgraph-checkpoint": {
    size: sized(8),
    label: "Tuned, saving each step",
    change: "saves each step in memory",
  },
} satisfies Partial<Record<LoopName, { size: Size; label: string; change: string }>>;

export const STOCK = "langgraph-stock";
export const TUNED = "langgraph";
/** Each of these rungs also has the changes of the rungs before it. */
export const STOCK_CHANGES = [
  "langgraph-stock-limits",
  "langgraph-stock-summaries",
  "langgraph-stock-client",
] as const;

export function isStockChange(loop: string): boolean {
  return STOCK_CHANGES.some((name) => name === loop);
}

/** Gives undefined for a loop that is not on the ladder. */
export function ladderEntry(loop: string): (typeof LADDER)[keyof typeof LADDER] | undefined {
  return Object.hasOwn(LADDER, loop) ? LADDER[loop as keyof typeof LADDER] : undefined;
}

const RUNGS = Object.keys(LADDER) as LoopName[];
const QUICK: readonly LoopName[] = [
  "floor",
  "handwritten",
  "handwritten-chatopenai",
  "langgraph-default",
  STOCK,
  TUNED,
];
const GROWING: readonly LoopName[] = ["floor", "handwritten", "langgraph", "langgraph-checkpoint"];
/** A quick round has this share of the runs of a full one. */
const QUICK_SHARE = 0.6;

export interface RunSizes {
  readonly stream: boolean;
  /** Only the rows that show growth have a number of steps. */
  readonly steps?: number;
  readonly warmUpRuns: number;
  /** Batches that are timed and not counted. A process's first two cost up to twice the CPU. */
  readonly rehearsals: number;
  readonly rehearsalRuns: number;
  readonly runs: number;
}

export interface Rung extends Required<Participant> {
  /** The trials run in this order. Memory is kept once taken, so the long runs come last. */
  readonly conditions: readonly RunSizes[];
}

function loopsOf({ loops, quick }: SuiteOptions): LoopName[] {
  const chosen = loops ?? (quick ? QUICK : RUNGS);
  const others = chosen.filter((loop) => !RUNGS.includes(loop));
  return [...RUNGS.filter((loop) => chosen.includes(loop)), ...others];
}

export function rungsOf(options: SuiteOptions): Rung[] {
  const sizesOf = (loop: LoopName): RunSizes[] => mainSizes(loop, options, ladderEntry(loop)?.size);
  const rungs = loopsOf(options).map((loop): Rung => {
    const main = sizesOf(loop);
    const grows = !options.quick && GROWING.includes(loop);
    return { name: loop, loop, conditions: grows ? [...main, ...growthSizes(main)] : main };
  });
  if (!rungs.some(({ loop }) => loop === "handwritten")) return rungs;
  // The control goes last, so that it meets as much of the machine's drift as any rung does.
  return [...rungs, { name: CONTROL, loop: "handwritten", conditions: sizesOf("handwritten") }];
}

export function mainSizes(
  loop: LoopName,
  { stream, quick }: SuiteOptions,
  { warmUp, batch }: Size = loop === "floor" || loop === "handwritten" ? LIGHT : HEAVY,
): RunSizes[] {
  const scaled = (runs: number): number => Math.ceil(runs * (quick ? QUICK_SHARE : 1));
  const warmUpRuns = scaled(warmUp);
  const runs = scaled(quick ? Math.max(batch, HEAVY.batch) : batch * TIMED_BATCHES);
  const first = { stream, warmUpRuns, rehearsals: REHEARSALS, rehearsalRuns: scaled(batch), runs };
  if (stream) return [first];
  // Another framework may stream by code that shares little with its plain calls.
  if (kindOf(loop) !== "builtIn") return [first, { ...first, stream: true }];
  // The plain runs have warmed all but the code that reads a stream.
  return [first, { ...first, stream: true, warmUpRuns: Math.ceil(warmUpRuns / 4), rehearsals: 1 }];
}

/** Each length gets about as many calls as a batch of at least 20 runs. The process is warm by then. */
function growthSizes([main]: readonly RunSizes[]): RunSizes[] {
  const { stream, rehearsalRuns } = main as RunSizes;
  return GROWTH_STEPS.map((steps) => {
    const runs = Math.round((Math.max(rehearsalRuns, HEAVY.batch) * MAIN_STEPS) / steps);
    return { stream, steps, warmUpRuns: Math.floor(runs / 4), rehearsals: 0, rehearsalRuns, runs };
  });
}
