import { LRUCache } from "lru-cache";
import { hashOn, type Prefix, type Prompt, prefixesOf } from "../prompt.ts";
import type { Tokenizer } from "../tokenizer.ts";
import type { Lookup, PromptCache } from "./cache.ts";
import type { CacheRules } from "./models.ts";

/** A server's own memory: full blocks of tokens, readable as soon as a request has them. */
export class BlockCache implements PromptCache {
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
