// What the worker runs. The runs of one burst start together, and share a fresh loop.

import type { Loop } from "../../../../shared/agent/loop.ts";
import { workload as debates } from "../../../../shared/debate/workload.ts";
import {
  MISTAKES,
  type Mistake,
  prepareConversations,
} from "../../../../shared/workloads/conversation.ts";
import type { Job, Outcome } from "../../../../shared/workloads/workload.ts";
import { CACHE_NAMES, type CacheName, needsBreakpoints } from "../../../gateway/cache/models.ts";
import type { ProfileName } from "../../../gateway/profiles.ts";
import type { LoopName } from "../../../registry.ts";
import type { SuiteOptions } from "../../../runner/options.ts";
import { ON_PAR } from "../../../runner/parity.ts";
import type { WorkContext } from "../../../runner/worker/work.ts";

export interface BurstJob extends Traffic, Job {
  readonly burst: number;
}

export function prepare({ newLoop, settings }: WorkContext): (job: BurstJob) => Promise<Outcome> {
  let current: { burst: number; loop: Loop; runOne: (job: Job) => Promise<Outcome> } | undefined;
  return ({ burst, workload, mistake, breakpoints, ...job }) => {
    if (current?.burst !== burst) {
      void current?.loop.close();
      const loop = newLoop({ breakpoints });
      current = {
        burst,
        loop,
        runOne:
          workload === "debate" ? debates(loop, settings) : prepareConversations(loop, mistake),
      };
    }
    return current.runOne(job);
  };
}

// Which combinations are run. Markers go only to `explicit`, since the other caches need none.

export interface Traffic {
  readonly workload: "conversation" | "debate";
  readonly mistake?: Mistake;
  readonly breakpoints: boolean;
}

/** Each loop sends this traffic to an empty cache, in one burst of runs for each of `starts`. */
export interface CacheConditions extends Traffic {
  readonly cache: CacheName;
  readonly concurrency: number;
  readonly profile: ProfileName;
  readonly starts: readonly ("cold" | "warm")[];
  readonly loops: readonly LoopName[];
}

/** The `llama.cpp` cache is left out, since the live-debate suite checks it against its server. */
const USUAL_CACHES = CACHE_NAMES.filter((name) => name !== "llama.cpp");

export function loopsOf({ loops }: SuiteOptions): readonly LoopName[] {
  return loops ?? [...ON_PAR, "langgraph-stock", "langgraph-default"];
}

export function planConditions(options: SuiteOptions): CacheConditions[] {
  const levels = options.concurrency?.toSorted((a, b) => a - b) ?? [1, options.quick ? 4 : 100];
  const plan = levels.flatMap((concurrency) =>
    (options.cache ? [options.cache] : USUAL_CACHES).flatMap((cache) =>
      conditionsFor(options, { cache, concurrency, isLowest: concurrency === levels[0] }),
    ),
  );
  return plan.filter(({ loops }) => loops.length > 0);
}

function conditionsFor(
  options: SuiteOptions,
  { cache, concurrency, isLowest }: { cache: CacheName; concurrency: number; isLowest: boolean },
): CacheConditions[] {
  const all = loopsOf(options);
  const breakpoints = needsBreakpoints(cache);
  // Alone, a run meets the same cache at any speed. A burst needs calls that overlap.
  const profile = options.profile ?? (concurrency === 1 ? "instant" : "fast");
  const base = { cache, concurrency, profile, breakpoints, starts: ["cold"] as const };
  const loops = breakpoints ? all.filter((loop) => ON_PAR.includes(loop)) : all;
  const onBoth = (one: Omit<CacheConditions, "workload">): CacheConditions[] => [
    { ...one, workload: "conversation" },
    { ...one, workload: "debate" },
  ];

  // Where nothing is cached, neither a warm start nor a burst can change a count.
  const uncached = isLowest ? onBoth({ ...base, breakpoints: false, loops: all }) : [];
  if (cache === "none") return uncached;
  if (options.quick && !isLowest) return [{ ...base, loops, workload: "conversation" }];
  // Blocks are readable at once, so a cold burst already is warm for all but its first request.
  const coldOnly = cache === "blocks" && !isLowest;
  const mistakes = isLowest ? (Object.keys(MISTAKES) as Mistake[]) : [];
  return [
    ...(breakpoints ? uncached : []),
    ...onBoth({ ...base, loops, starts: coldOnly ? ["cold"] : ["cold", "warm"] }),
    ...mistakes.map(
      (mistake): CacheConditions => ({ ...base, loops, workload: "conversation", mistake }),
    ),
  ];
}
