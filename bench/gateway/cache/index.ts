import { AutomaticCache } from "./automatic.ts";
import { BlockCache } from "./blocks.ts";
import type { Clock, PromptCache } from "./cache.ts";
import { ExplicitCache } from "./explicit.ts";
import { CACHE_MODELS, type CacheName, type CacheRules, DEFAULT_CACHE } from "./models.ts";

export interface CacheSettings {
  readonly cache?: CacheName;
  /** Departures from the model's rules. Only `blocks` can change its granularity. */
  readonly cacheRules?: Partial<CacheRules>;
}

/** A cold cache. */
export function createCache(
  { cache = DEFAULT_CACHE, cacheRules }: CacheSettings,
  now: Clock = () => performance.now(),
): PromptCache {
  const rules = { ...CACHE_MODELS[cache], ...cacheRules };
  switch (cache) {
    case "openai":
      return new AutomaticCache(rules, now);
    case "explicit":
      return new ExplicitCache(rules, now);
    case "blocks":
      return new BlockCache(rules);
    case "none":
      return { lookUp: () => ({ readTokens: 0, writtenTokens: null }) };
  }
}
