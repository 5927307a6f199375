import { LRUCache } from "lru-cache";
import { contentText } from "../../../shared/model/wire.ts";
import { hashText } from "../../../shared/random.ts";
import { isRecord } from "../../../shared/text/strings.ts";
import { fold, hashOn, type Prefix } from "../prefix.ts";
import { BLOCK_TOKENS, cacheKey, type Prompt, prefixesOf } from "../prompt.ts";
import type { Tokenizer } from "../tokenizer.ts";
import { BreakpointCache } from "./breakpoints.ts";
import type { Clock, Lookup, PromptCache } from "./cache.ts";
import {
  CACHE_MODELS,
  type CacheModel,
  type CacheName,
  type CacheRules,
  DEFAULT_CACHE,
} from "./models.ts";

export interface CacheSettings {
  readonly cache?: CacheName;
  /** Departures from the model's rules. Only `blocks` can change its granularity. */
  readonly cacheRules?: Partial<CacheRules>;
}

/** Cold caches of every kind. Each request meets the one of the model that it is looked up with. */
export function createCache(
  { cache = DEFAULT_CACHE, cacheRules }: CacheSettings,
  now: Clock = () => performance.now(),
): PromptCache {
  const caches: Partial<Record<CacheName, PromptCache>> = {};
  const named = (name: CacheName): PromptCache =>
    (caches[name] ??= cacheOf({ ...CACHE_MODELS[name], ...cacheRules }, now));
  named(cache); // Its memory is taken now, and not during the first call.
  return {
    lookUp: (prompt, model, tokenizer) =>
      named(model.name).lookUp(prompt, cacheRules ? { ...model, ...cacheRules } : model, tokenizer),
  };
}

function cacheOf(model: CacheModel, now: Clock): PromptCache {
  switch (model.name) {
    case "openai":
      return new AutomaticCache(model, now);
    case "openai-5.6":
    case "explicit":
      return new BreakpointCache(model, now);
    case "blocks":
    case "llama.cpp":
      return new BlockCache(model);
    case "none":
      return { lookUp: () => ({ readTokens: 0, writtenTokens: null }) };
  }
}

/** Caches every prompt in steps of `BLOCK_TOKENS`, from a minimum length on. */
class AutomaticCache implements PromptCache {
  /** The last second in which each prefix can be read. */
  readonly #keptUntil: LRUCache<number, number>;
  readonly #now: Clock;

  constructor({ capacityTokens }: CacheRules, now: Clock) {
    this.#keptUntil = new LRUCache({ max: Math.ceil(capacityTokens / BLOCK_TOKENS) });
    this.#now = now;
  }

  lookUp(prompt: Prompt, rules: CacheModel): Lookup {
    const second = this.#second();
    const holds = (key: number): boolean => (this.#keptUntil.get(key) ?? -1) >= second;
    const readTokens = Math.max(
      longest(prompt, rules, holds),
      rules.storesReplies ? throughReply(prompt, rules, holds) : 0,
    );
    return { readTokens, writtenTokens: null, store: () => this.#store(prompt, rules) };
  }

  /** A prefix is renewed with all that it starts with, so one that is fresh ends the work. */
  #store(prompt: Prompt, rules: CacheModel): void {
    const until = this.#second() + rules.lifetimeMs / 1000;
    if (rules.storesReplies)
      this.#keptUntil.set(cacheKey(prompt, prompt.fingerprint, prompt.content.tokenCount), until);
    longest(prompt, rules, (key) => {
      if ((this.#keptUntil.peek(key) ?? -1) >= until) return true;
      this.#keptUntil.set(key, until);
      return false;
    });
  }

  #second(): number {
    return Math.floor(this.#now() / 1000);
  }
}

/**
 * The tokens up to the end of the latest reply, if its prompt was answered here. Encrypted reasoning
 * shows that the reply is the provider's own, which it stored as it generated it.
 */
function throughReply(
  prompt: Prompt,
  { minTokens }: CacheRules,
  holds: (key: number) => boolean,
): number {
  for (let prefix = prompt.content; prefix.before; prefix = prefix.before) {
    const { last, before, tokenCount } = prefix;
    if (!isRecord(last) || last.role !== "assistant") continue;
    const tokens = tokenCount - (tokenCount % BLOCK_TOKENS);
    const isStored =
      last.encrypted_reasoning &&
      holds(cacheKey(prompt, fold(before.high, before.low), before.tokenCount));
    return isStored && tokens >= minTokens ? tokens : 0;
  }
  return 0;
}

/** Tries the prefixes that are long enough, longest first. Gives the tokens of the one accepted. */
function longest(
  prompt: Prompt,
  { minTokens }: CacheRules,
  accept: (key: number) => boolean,
): number {
  const { content } = prompt;
  let tokens = content.tokenCount - (content.tokenCount % BLOCK_TOKENS);
  for (let prefix: Prefix | undefined = content; prefix; prefix = prefix.before) {
    for (let block = prefix.newBlockKeys.length - 1; block >= 0; block--) {
      if (tokens < minTokens) return 0;
      if (accept(cacheKey(prompt, prefix.newBlockKeys[block] as number, tokens))) return tokens;
      tokens -= BLOCK_TOKENS;
    }
  }
  return 0;
}

function replyKey({ high, low }: Prefix, prompt: Prompt, reply: string): number {
  return cacheKey(prompt, fold(high ^ hashText(`reply ${reply}`), low), Infinity);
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

  lookUp(prompt: Prompt, model: CacheModel, tokenizer: Tokenizer): Lookup {
    const keys: number[] = [];
    for (const prefix of prefixesOf(prompt)) {
      for (const key of this.#keysOf(prefix, tokenizer))
        keys.push(cacheKey(prompt, key, (keys.length + 1) * this.#blockTokens));
    }
    // The last token is always computed, since the reply starts from its output.
    const readable = Math.floor((prompt.tokenCount - 1) / this.#blockTokens);
    let found = 0;
    while (found < readable && this.#blocks.has(keys[found] as number)) found++;
    const replied = model.storesReplies ? this.#throughOwnReply(prompt, found) : 0;
    // From the end, so that a prompt's tail is evicted before the head that others may share.
    for (const key of keys.reverse()) this.#blocks.set(key, true);
    const readTokens = Math.max(found, Math.min(replied, readable)) * this.#blockTokens;
    if (!model.storesReplies) return { readTokens, writtenTokens: null };
    const store = (reply?: string): void => {
      if (reply !== undefined) this.#blocks.set(replyKey(prompt.content, prompt, reply), true);
    };
    return { readTokens, writtenTokens: null, store };
  }

  /** The blocks up to the end of a reply that was generated here, right after the blocks found. */
  #throughOwnReply(prompt: Prompt, found: number): number {
    const blocksOf = ({ tokenCount }: Prefix): number => Math.floor(tokenCount / this.#blockTokens);
    const next = prefixesOf(prompt).find((prefix) => blocksOf(prefix) > found);
    if (!next?.before || !isRecord(next.last) || next.last.role !== "assistant") return 0;
    const key = replyKey(next.before, prompt, contentText(next.last.content));
    return this.#blocks.has(key) ? blocksOf(next) : 0;
  }

  #keysOf(prefix: Prefix, tokenizer: Tokenizer): readonly number[] {
    let keys = this.#keys.get(prefix);
    if (!keys) {
      const blockTokens = this.#blockTokens;
      keys = hashOn(prefix.before as Prefix, prefix, { tokenizer, blockTokens }).newBlockKeys;
      this.#keys.set(prefix, keys);
    }
    return keys;
  }
}
