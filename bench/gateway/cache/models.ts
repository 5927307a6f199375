// How providers cache prompts. docs/cache.md gives an overview.
// Left out: routing between a provider's machines, GPT-5.6's limit of 80 breakpoints, Bailian's implicit cache,
// and the caching of generated tokens by vLLM and DeepSeek.
import { type ModelName, readModelName } from "../framing/model-name.ts";
import type { ChatRequest } from "../request.ts";
import type { Vendor } from "../vendors.ts";

export const CACHE_NAMES = [
  "openai",
  "openai-5.6",
  "explicit",
  "blocks",
  "llama.cpp",
  "none",
] as const;
export type CacheName = (typeof CACHE_NAMES)[number];
export const DEFAULT_CACHE = "openai" satisfies CacheName;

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

export interface MarkerRules {
  /** A marker finds an entry that ends up to this many blocks before it. */
  readonly lookBackBlocks: number;
  /** Whether a run of tool calls counts as one block there, and a run of their results as another. */
  readonly mergesToolRuns: boolean;
  /** Whether the end of the prompt is a breakpoint without a marker. */
  readonly marksEnd: boolean;
}

export interface CacheModel extends CacheRules {
  readonly name: CacheName;
  readonly description: string;
  /** A model that has this cache, and a list price. One's own server has none. */
  readonly typicalModel?: string;
  /** Only a cache that stores at breakpoints has these. */
  readonly markers?: MarkerRules;
  /** Whether a reply is stored with its prompt. At OpenAI, only one that the model reasoned for is. */
  readonly storesReplies?: boolean;
  /** Whether the server holds a reply to its schema by a grammar alone, and leaves the prompt as it is. */
  readonly hidesSchema?: boolean;
  readonly source: string;
  /** The source was read on this date. */
  readonly date: string;
}

const MINUTE_MS = 60_000;

export const BREAKPOINT_RULES = { maxMarkers: 4, lookBackBlocks: 20 } as const;
const { lookBackBlocks } = BREAKPOINT_RULES;

export const CACHE_MODELS = {
  openai: {
    name: "openai",
    description: "automatic, as at OpenAI before GPT-5.6",
    minTokens: 1024,
    granularityTokens: 128,
    lifetimeMs: 5 * MINUTE_MS, // The low end of the `in_memory` policy.
    capacityTokens: 12_800_000,
    typicalModel: "gpt-5",
    source: "https://developers.openai.com/api/docs/guides/prompt-caching",
    date: "2026-12",
  },
  "openai-5.6": {
    name: "openai-5.6",
    description: "up to the end of an earlier prompt or a breakpoint, as at OpenAI from GPT-5.6 on",
    minTokens: 1024,
    granularityTokens: null,
    lifetimeMs: 30 * MINUTE_MS,
    capacityTokens: 102_400_000,
    typicalModel: "gpt-5.6",
    markers: { lookBackBlocks: Number.POSITIVE_INFINITY, mergesToolRuns: false, marksEnd: true },
    source: "https://developers.openai.com/api/docs/guides/prompt-caching",
    date: "2026-12",
  },
  explicit: {
    name: "explicit",
    description: "up to marked breakpoints, as at Bailian and Anthropic",
    minTokens: 1024,
    granularityTokens: null,
    lifetimeMs: 5 * MINUTE_MS,
    capacityTokens: 102_400_000,
    typicalModel: "claude-sonnet-4-5",
    markers: { lookBackBlocks, mergesToolRuns: false, marksEnd: false },
    source: "https://www.alibabacloud.com/help/en/model-studio/context-cache",
    date: "2026-12",
  },
  blocks: {
    name: "blocks",
    description: "full blocks with eviction, as in vLLM",
    minTokens: 16,
    granularityTokens: 16,
    lifetimeMs: Number.POSITIVE_INFINITY,
    capacityTokens: 2 ** 20,
    hidesSchema: true,
    source: "https://github.com/vllm-project/vllm/blob/main/docs/design/prefix_caching.md",
    date: "2026-12",
  },
  "llama.cpp": {
    name: "llama.cpp",
    description: "single tokens of prompts and replies, as in llama.cpp",
    minTokens: 1,
    granularityTokens: 1,
    lifetimeMs: Number.POSITIVE_INFINITY,
    capacityTokens: 2 ** 18,
    storesReplies: true,
    hidesSchema: true,
    source: "https://github.com/ggml-org/llama.cpp/blob/master/tools/server/README.md",
    date: "2026-12",
  },
  none: {
    name: "none",
    description: "no cache, as behind Anthropic's OpenAI-compatible API",
    minTokens: Number.POSITIVE_INFINITY,
    granularityTokens: null,
    lifetimeMs: 0,
    capacityTokens: 0,
    source: "https://platform.claude.com/docs/en/cli-sdks-libraries/libraries/openai-sdk.md",
    date: "2026-12",
  },
} as const satisfies Record<CacheName, CacheModel>;

/** What a request can ask of OpenAI's caches. */
interface Asked extends ChatRequest {
  readonly prompt_cache_options?: { readonly mode?: unknown } | null;
  readonly prompt_cache_retention?: unknown;
}

/** The cache that a request meets: the one given, or else that of its protocol and model. */
export function cacheModelFor(request: ChatRequest, vendor: Vendor, given?: CacheName): CacheModel {
  const model = readModelName(request.model);
  const isAnthropic = vendor === "anthropic" || model.maker === "anthropic";
  const hasBreakpoints = model.maker === "openai" && model.line === "gpt" && model.version >= 5.6;
  const name = given ?? (isAnthropic ? "explicit" : hasBreakpoints ? "openai-5.6" : DEFAULT_CACHE);
  if (name === "explicit" && isAnthropic) return anthropicCache(model);
  const { prompt_cache_options: options, prompt_cache_retention: retention } = request as Asked;
  if (name === "openai") return openAiCache(model, retention);
  if (name === "openai-5.6" && options?.mode === "explicit") {
    const usual = CACHE_MODELS[name];
    return { ...usual, markers: { ...usual.markers, marksEnd: false } };
  }
  return CACHE_MODELS[name];
}

function anthropicCache(model: ModelName): CacheModel {
  const { explicit } = CACHE_MODELS;
  return {
    ...explicit,
    minTokens: anthropicMinimum(model),
    markers: { ...explicit.markers, mergesToolRuns: true },
    source: "https://github.com/anthropics/skills, skills/claude-api/shared/prompt-caching.md",
  };
}

/** No library of ours lists these. Those from version 5.5 on are from LiteLLM 1.115's price map. */
function anthropicMinimum({ line, version }: ModelName): number {
  if (version >= 5.5 || line === "fable") return 512;
  if (line === "haiku") return version >= 4.5 ? 4096 : 2048;
  if (line !== "opus") return 1024;
  if (version >= 5) return 512;
  if (version === 4.7) return 2048;
  return version === 4.5 || version === 4.6 ? 4096 : 1024;
}

function openAiCache({ maker, line, version }: ModelName, retention: unknown): CacheModel {
  const usual = CACHE_MODELS.openai;
  // GPT-5.5 has no shorter policy.
  const isKept = retention === "24h" || (maker === "openai" && line === "gpt" && version === 5.5);
  const openai = isKept ? { ...usual, lifetimeMs: 24 * 60 * MINUTE_MS } : usual;
  if (maker === "deepseek") return { ...openai, minTokens: usual.granularityTokens };
  const reasons = maker === "openai" && (line === "o" || version >= 5);
  return reasons ? { ...openai, storesReplies: true } : openai;
}

/** Whether a loop must mark its prompts to get anything from this cache. */
export function needsBreakpoints(cache: CacheName | undefined): boolean {
  return cache === "explicit";
}
