import {
  BREAKPOINT_RULES,
  CACHE_MODELS,
  type CacheName,
  needsBreakpoints,
} from "../cache/models.ts";

/** What the diagnosis must know of a provider's cache. */
export interface CacheRules {
  /** Infinite where nothing is cached, so that no miss is avoidable. */
  readonly minTokens: number;
  readonly stepTokens: number;
  /** Where only marked prefixes are cached: how many blocks a marker looks back. */
  readonly lookBackBlocks?: number;
}

export function rulesOf(cache: CacheName): CacheRules {
  const { minTokens, granularityTokens } = CACHE_MODELS[cache];
  const lookBackBlocks = needsBreakpoints(cache) ? BREAKPOINT_RULES.lookBackBlocks : undefined;
  return { minTokens, stepTokens: granularityTokens ?? 1, lookBackBlocks };
}
