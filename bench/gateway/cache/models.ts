// How providers cache prompts and what they charge for it. docs/cache.md explains each rule.
import type { Prices } from "../../../shared/agent/prices.ts";

export interface CacheRules {
  /** A shorter prefix is neither stored nor read. */
  readonly minTokens: number;
  /** A hit is a multiple of this many tokens. Null where it ends at a marker. */
  readonly granularityTokens: number | null;
  /** An entry lasts this long after its last use. */
  readonly lifetimeMs: number;
  /** Beyond it, what was unused for longest goes. It is our choice, as providers publish none. */
  readonly capacityTokens: number;
}

export interface CacheModel extends CacheRules {
  readonly description: string;
  /** The prices are per million tokens, as multiples of the input price. */
  readonly prices: Required<Prices>;
  readonly source: string;
  /** The source was read on this date. */
  readonly date: string;
}

const MINUTE_MS = 60_000;
/** An example, since the price of output depends on the model and not on its cache. */
const LIST_PRICES = { input: 1, output: 4, cacheRead: 1, cacheWrite: 1 };

/** The rules that only `explicit` has. */
export const BREAKPOINT_RULES = { maxMarkers: 4, lookBackBlocks: 20 } as const;

export const CACHE_MODELS = {
  openai: {
    description: "automatic, as at OpenAI before GPT-5.6",
    minTokens: 1024,
    granularityTokens: 128,
    lifetimeMs: 5 * MINUTE_MS, // The low end of the `in_memory` policy.
    capacityTokens: 12_800_000,
    prices: { ...LIST_PRICES, cacheRead: 0.25 }, // 0.5 for some models.
    source: "https://developers.openai.com/api/docs/guides/prompt-caching",
    date: "2026-12",
  },
  explicit: {
    description: "up to marked breakpoints, as at Bailian and Anthropic",
    minTokens: 1024,
    granularityTokens: null,
    lifetimeMs: 5 * MINUTE_MS,
    capacityTokens: 102_400_000,
    prices: { ...LIST_PRICES, cacheRead: 0.1, cacheWrite: 1.25 },
    source: "https://www.alibabacloud.com/help/en/model-studio/context-cache",
    date: "2026-12",
  },
  blocks: {
    description: "full blocks with eviction, as in vLLM",
    minTokens: 16,
    granularityTokens: 16,
    lifetimeMs: Number.POSITIVE_INFINITY,
    capacityTokens: 2 ** 20,
    prices: LIST_PRICES, // One's own server has no price list: a hit saves it time.
    source: "https://github.com/vllm-project/vllm/blob/main/docs/design/prefix_caching.md",
    date: "2026-12",
  },
  none: {
    description: "no cache, as behind Anthropic's OpenAI-compatible API",
    minTokens: Number.POSITIVE_INFINITY,
    granularityTokens: null,
    lifetimeMs: 0,
    capacityTokens: 0,
    prices: LIST_PRICES,
    source: "https://platform.claude.com/docs/en/cli-sdks-libraries/libraries/openai-sdk.md",
    date: "2026-12",
  },
} as const satisfies Record<string, CacheModel>;

export type CacheName = keyof typeof CACHE_MODELS;

export const CACHE_NAMES = Object.keys(CACHE_MODELS) as CacheName[];
export const DEFAULT_CACHE = "openai" satisfies CacheName;

/** Whether a loop must mark its prompts to get anything from this cache. */
export function needsBreakpoints(cache: CacheName | undefined): boolean {
  return cache === "explicit";
}
