import { LRUCache } from "lru-cache";
import { BLOCK_TOKENS, type Prefix, type Prompt } from "../prompt.ts";
import type { Clock, Lookup, PromptCache } from "./cache.ts";
import type { CacheRules } from "./models.ts";

/** Caches every prompt in steps of `BLOCK_TOKENS`, from a minimum length on. */
export class AutomaticCache implements PromptCache {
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
