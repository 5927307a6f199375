import { LRUCache } from "lru-cache";
import {
  BLOCK_TOKENS,
  type Boundary,
  boundariesOf,
  hashOn,
  type Prefix,
  type Prompt,
  prefixesOf,
} from "../prompt.ts";
import type { Tokenizer } from "../tokenizer.ts";
import type { Clock, Lookup, PromptCache } from "./cache.ts";
import {
  BREAKPOINT_RULES,
  CACHE_MODELS,
  type CacheName,
  type CacheRules,
  DEFAULT_CACHE,
} from "./models.ts";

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
    case "openai-5.6":
    case "explicit":
      return new ExplicitCache(rules, now);
    case "blocks":
      return new BlockCache(rules);
    case "none":
      return { lookUp: () => ({ readTokens: 0, writtenTokens: null }) };
  }
}

/** Caches every prompt in steps of `BLOCK_TOKENS`, from a minimum length on. */
class AutomaticCache implements PromptCache {
  /** The second in which each prefix was last used. */
  readonly #usedAt: LRUCache<number, number>;
  readonly #rules: CacheRules;
  readonly #now: Clock;

  constructor(rules: CacheRules, now: Clock) {
    this.#usedAt = new LRUCache({ max: Math.ceil(rules.capacityTokens / BLOCK_TOKENS) });
    this.#rules = rules;
    this.#now = now;
  }

  lookUp(prompt: Prompt): Lookup {
    const oldest = this.#second() - this.#rules.lifetimeMs / 1000;
    const readTokens = this.#longest(prompt, (key) => {
      const usedAt = this.#usedAt.get(key);
      return usedAt !== undefined && usedAt >= oldest;
    });
    return { readTokens, writtenTokens: null, store: () => this.#store(prompt) };
  }

  /** A prefix is renewed with all that it starts with, so one that is fresh ends the work. */
  #store(prompt: Prompt): void {
    const second = this.#second();
    this.#longest(prompt, (key) => {
      if (this.#usedAt.peek(key) === second) return true;
      this.#usedAt.set(key, second);
      return false;
    });
  }

  /** Tries the prefixes that are long enough, longest first. Gives the tokens of the one accepted. */
  #longest({ content }: Prompt, accept: (key: number) => boolean): number {
    let tokens = content.tokenCount - (content.tokenCount % BLOCK_TOKENS);
    for (let prefix: Prefix | undefined = content; prefix; prefix = prefix.before) {
      for (let block = prefix.newBlockKeys.length - 1; block >= 0; block--) {
        if (tokens < this.#rules.minTokens) return 0;
        if (accept(prefix.newBlockKeys[block] as number)) return tokens;
        tokens -= BLOCK_TOKENS;
      }
    }
    return 0;
  }

  #second(): number {
    return Math.floor(this.#now() / 1000);
  }
}

/** A server's own memory: full blocks of tokens, readable as soon as a request has them. */
class BlockCache implements PromptCache {
  readonly #blocks: LRUCache<number, true>;
  readonly #blockTokens: number;
  /** The keys of the blocks that end in each message, so that it is hashed only once. */
  readonly #keys = new WeakMap<Prefix, readonly number[]>();

  constructor({ granularityTokens, capacityTokens }: CacheRules) {
    this.#blockTokens = granularityTokens ?? 1;
    this.#blocks = new LRUCache({ max: Math.ceil(capacityTokens / this.#blockTokens) });
  }

  lookUp(prompt: Prompt, tokenizer: Tokenizer): Lookup {
    const keys: number[] = [];
    for (const prefix of prefixesOf(prompt)) {
      for (const key of this.#keysOf(prefix, tokenizer)) keys.push(key);
    }
    // The last token is always computed, since the reply starts from its output.
    const readable = Math.floor((prompt.tokenCount - 1) / this.#blockTokens);
    let found = 0;
    while (found < readable && this.#blocks.has(keys[found] as number)) found++;
    // From the end, so that a prompt's tail is evicted before the head that others may share.
    for (const key of keys.reverse()) this.#blocks.set(key, true);
    return { readTokens: found * this.#blockTokens, writtenTokens: null };
  }

  #keysOf(prefix: Prefix, tokenizer: Tokenizer): readonly number[] {
    let keys = this.#keys.get(prefix);
    if (!keys) {
      const blockTokens = this.#blockTokens;
      keys = hashOn(prefix.before as Prefix, prefix.last, { tokenizer, blockTokens }).newBlockKeys;
      this.#keys.set(prefix, keys);
    }
    return keys;
  }
}

const { maxMarkers, lookBackBlocks } = BREAKPOINT_RULES;

/** Stores a prompt only up to its markers, and finds only what an earlier marker stored. */
class ExplicitCache implements PromptCache {
  readonly #usedAtMs: LRUCache<number, number>;
  readonly #rules: CacheRules;
  readonly #now: Clock;

  constructor(rules: CacheRules, now: Clock) {
    // Entries overlap, so each is counted as the least that it can hold.
    this.#usedAtMs = new LRUCache({ max: Math.ceil(rules.capacityTokens / rules.minTokens) });
    this.#rules = rules;
    this.#now = now;
  }

  lookUp(prompt: Prompt): Lookup {
    const markers = prompt.breakpoints.slice(-maxMarkers);
    const inReach = boundariesOf(prompt).filter(
      ({ block, tokenCount }) =>
        tokenCount >= this.#rules.minTokens &&
        markers.some((marker) => block <= marker && marker - block <= lookBackBlocks),
    );
    const hit = inReach.findLast((boundary) => this.#holds(boundary));
    if (hit) this.#use(hit);

    const marked = inReach.filter(({ block }) => markers.includes(block));
    const readTokens = hit?.tokenCount ?? 0;
    return {
      readTokens,
      writtenTokens: (marked.at(-1)?.tokenCount ?? 0) - readTokens,
      store: () => {
        for (const boundary of marked) this.#use(boundary);
      },
    };
  }

  #holds({ key }: Boundary): boolean {
    const usedAtMs = this.#usedAtMs.peek(key);
    return usedAtMs !== undefined && this.#now() - usedAtMs <= this.#rules.lifetimeMs;
  }

  #use({ key }: Boundary): void {
    this.#usedAtMs.set(key, this.#now());
  }
}
