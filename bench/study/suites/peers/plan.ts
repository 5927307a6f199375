// Who takes part, and how much of each suite is run. All is fixed beforehand.

import type { LoopName } from "../../../registry.ts";
import {
  isInstalled,
  PEER_NAMES,
  PEERS,
  type PeerName,
} from "../../../runner/contestants/peers.ts";
import type { SuiteOptions } from "../../../runner/options.ts";
import { ON_PAR } from "../../../runner/parity.ts";
import type { CacheConditions } from "../cache/work.ts";
import type { Rung, RunSizes } from "../overhead/plan.ts";
import { mainSizes } from "../overhead/plan.ts";

export const BASELINE = "handwritten";
/** The baseline on a client like the peers', which tells a loop's cost from its client's. */
export const ON_SDK = "handwritten-sdk";

/** The LangGraph that compares with the peers, since it too is set up as its docs advise. */
export const STOCK = "langgraph-stock";

/** Each framework as its own docs set it up. */
export const FRAMEWORKS = PEER_NAMES.filter((name) => !PEERS[name].feature && !PEERS[name].earlier);

/** A quick run has this share of the runs that the overhead suite's `--quick` makes. */
const QUICK_SHARE = 0.3;

export function loopsOf({ loops }: Pick<SuiteOptions, "loops">): readonly LoopName[] {
  return loops ?? [...ON_PAR, STOCK, ...FRAMEWORKS];
}

export function timedLoopsOf(options: Pick<SuiteOptions, "loops">): readonly LoopName[] {
  return options.loops ?? [BASELINE, ON_SDK, ...loopsOf(options).slice(1)];
}

const FEATURES = PEER_NAMES.filter((name) => PEERS[name].feature);

/** With `--loops`, this gives the installed features that are named after one of those loops. */
export function featuresOf({ loops }: Pick<SuiteOptions, "loops">): PeerName[] {
  if (!loops) return FEATURES;
  return FEATURES.filter(
    (name) =>
      !loops.includes(name) &&
      loops.some((loop) => name.startsWith(`${loop}-`)) &&
      isInstalled(name),
  );
}

/** The values of `stream`. Streamed comes first, since every peer can do that. */
export function formsOf({ stream, quick }: SuiteOptions): boolean[] {
  return stream || quick ? [true] : [true, false];
}

/** The overhead suite times both LangGraphs in both forms of reply, so this suite times only their streams. */
export function timedIn(options: SuiteOptions, stream: boolean): readonly LoopName[] {
  const loops = timedLoopsOf(options);
  return stream || options.loops ? loops : loops.filter((loop) => !TIMED_ELSEWHERE.includes(loop));
}

export const TIMED_ELSEWHERE: readonly string[] = ["langgraph", STOCK];

/** A run of these takes about twice as long as one of another framework, so half as many fill the time. */
const COSTLY: readonly LoopName[] = [STOCK, "deepagents"];
const TIMED_BATCHES = 3;

/** Each form has a warm-up of its own, since a framework may have separate code for each. */
export function overheadRungs(
  options: SuiteOptions,
  forms: ReadonlyMap<LoopName, readonly boolean[]>,
): Rung[] {
  const sizesOf = (loop: LoopName, stream: boolean): RunSizes => {
    const sizes = mainSizes(loop, { ...options, stream })[0] as RunSizes;
    const { warmUpRuns, rehearsalRuns } = sizes;
    if (options.quick)
      return { ...sizes, rehearsals: 1, warmUpRuns: Math.ceil(warmUpRuns * QUICK_SHARE) };
    const share = COSTLY.includes(loop) ? 0.5 : 1;
    // The streamed runs come first, and have warmed the graph, where most of that cost lies.
    const warmth = stream ? 1 : share;
    return {
      ...sizes,
      warmUpRuns: warmUpRuns * warmth - rehearsalRuns,
      rehearsals: 2,
      runs: rehearsalRuns * TIMED_BATCHES * share,
    };
  };
  return [...forms].map(([loop, streams]) => ({
    name: loop,
    loop,
    conditions: streams.map((stream) => sizesOf(loop, stream)),
  }));
}

export function debateOptions(options: SuiteOptions): SuiteOptions {
  const { quick, profile = "fast", concurrency = [10], rounds = quick ? 1 : 2 } = options;
  return { ...options, profile, concurrency, rounds };
}

/** Plans one conversation from a cold cache. Only our own loops are asked to place our breakpoints. */
export function cacheConditions(loop: LoopName): CacheConditions[] {
  const usual = {
    workload: "conversation",
    concurrency: 1,
    profile: "instant",
    starts: ["cold"],
    loops: [loop],
    breakpoints: false,
  } as const;
  if (FEATURES.some((name) => name === loop)) return [{ ...usual, cache: "explicit" }];
  return [
    { ...usual, cache: "openai" },
    { ...usual, cache: "explicit" },
    ...(ON_PAR.includes(loop) ? [{ ...usual, cache: "explicit", breakpoints: true } as const] : []),
  ];
}
