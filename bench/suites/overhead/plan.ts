// The rungs, and how many runs each gets under which conditions. All is fixed beforehand.

import { isBuiltIn, type LoopName } from "../../registry.ts";
import type { Contestant } from "../../runner/experiment.ts";
import type { SuiteOptions } from "../../runner/options.ts";

/** With the answer, a run has 21 model calls. */
export const MAIN_STEPS = 20;
export const GROWTH_STEPS = [10, 50, 200] as const;
/** The name of the rows of the A/A control: `handwritten` again, in processes of its own. */
export const CONTROL = "handwritten-control";

/** Runs of 21 calls. A cheap loop needs many to fill a window that can be timed. */
interface Size {
  readonly warmUp: number;
  readonly batch: number;
}

const LIGHT: Size = { warmUp: 320, batch: 120 };
const HEAVY: Size = { warmUp: 100, batch: 20 };
/**
 * How many batches a full run times as one. Rare costs, such as a full garbage collection, can
 * come at the same point in every process, so one batch might always hold them or always miss them.
 */
const TIMED_BATCHES = 5;

/** The ladder is listed from the bottom up. Each rung names what it changes in the one below. */
export const LADDER = {
  floor: { size: LIGHT, change: "ready-made bodies, replies unread" },
  handwritten: { size: LIGHT, change: "a whole agent" },
  "handwritten-fetch": { size: HEAVY, change: "sends by Node's fetch" },
  "handwritten-sdk": { size: HEAVY, change: "calls the openai SDK" },
  "handwritten-chatopenai": { size: HEAVY, change: "calls ChatOpenAI" },
  "langgraph-default": { size: HEAVY, change: "createAgent runs the loop" },
  langgraph: { size: HEAVY, change: "tuned, with the shared policy" },
  "langgraph-checkpoint": { size: HEAVY, change: "saves each step in memory" },
} satisfies Partial<Record<LoopName, { size: Size; change: string }>>;

const RUNGS = Object.keys(LADDER) as LoopName[];
const QUICK: readonly LoopName[] = ["floor", "handwritten", "langgraph-default", "langgraph"];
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

export interface Rung extends Required<Contestant> {
  /** They run in this order. Memory is kept once taken, so the long runs come last. */
  readonly conditions: readonly RunSizes[];
}

function loopsOf({ loops, quick }: SuiteOptions): LoopName[] {
  const chosen = loops ?? (quick ? QUICK : RUNGS);
  const others = chosen.filter((loop) => !RUNGS.includes(loop));
  return [...RUNGS.filter((loop) => chosen.includes(loop)), ...others];
}

export function rungsOf(options: SuiteOptions): Rung[] {
  const rungs = loopsOf(options).map((loop): Rung => {
    const main = mainSizes(loop, options);
    const grows = !options.quick && GROWING.includes(loop);
    return { name: loop, loop, conditions: grows ? [...main, ...growthSizes(main)] : main };
  });
  if (!rungs.some(({ loop }) => loop === "handwritten")) return rungs;
  // The control goes last, so that it meets as much of the machine's drift as any rung does.
  return [
    ...rungs,
    { name: CONTROL, loop: "handwritten", conditions: mainSizes("handwritten", options) },
  ];
}

export function mainSizes(loop: LoopName, { stream, quick }: SuiteOptions): RunSizes[] {
  const { warmUp, batch } = LADDER[loop as keyof typeof LADDER]?.size ?? HEAVY;
  const warmUpRuns = Math.ceil(warmUp * (quick ? QUICK_SHARE : 1));
  const rehearsalRuns = Math.ceil(batch * (quick ? QUICK_SHARE : 1));
  const runs = rehearsalRuns * (quick ? 1 : TIMED_BATCHES);
  const first = { stream, warmUpRuns, rehearsals: 3, rehearsalRuns, runs };
  if (stream) return [first];
  // Another framework may stream by code that shares little with its plain calls.
  if (!isBuiltIn(loop)) return [first, { ...first, stream: true }];
  // The plain runs have warmed all but the code that reads a stream.
  return [first, { ...first, stream: true, warmUpRuns: Math.ceil(warmUpRuns / 4), rehearsals: 1 }];
}

/** Each length gets about as many calls as one batch. The process is warm by then. */
function growthSizes([main]: readonly RunSizes[]): RunSizes[] {
  const { stream, rehearsalRuns } = main as RunSizes;
  return GROWTH_STEPS.map((steps) => {
    const runs = Math.max(1, Math.round((rehearsalRuns * MAIN_STEPS) / steps));
    return { stream, steps, warmUpRuns: Math.floor(runs / 4), rehearsals: 0, rehearsalRuns, runs };
  });
}
