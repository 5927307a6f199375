import { LRUCache } from "lru-cache";
import { BLOCK_TOKENS, type Prompt } from "./prompt.ts";

const MIN_CACHED_TOKENS = 1024;
const FIRST_BLOCK = MIN_CACHED_TOKENS / BLOCK_TOKENS - 1;

/** Automatic prefix caching by OpenAI's rule: 1,024 tokens at least, in steps of 128. */
export class PrefixCache {
  readonly #prefixes: LRUCache<number, true>;

  /** The default holds 12.8 million tokens. Beyond it, the block unused for longest goes. */
  constructor(maxBlocks = 100_000) {
    this.#prefixes = new LRUCache({ max: maxBlocks });
  }

  /** The tokens at the start of this prompt that an answered request has stored. */
  read({ blockKeys }: Prompt): number {
    for (let block = blockKeys.length - 1; block >= FIRST_BLOCK; block--) {
      if (this.#prefixes.get(blockKeys[block] as number)) return (block + 1) * BLOCK_TOKENS;
    }
    return 0;
  }

  /** A key stands for the whole prefix up to its block, so storing stops at the first one known. */
  write({ blockKeys }: Prompt): void {
    for (let block = blockKeys.length - 1; block >= FIRST_BLOCK; block--) {
      const key = blockKeys[block] as number;
      if (this.#prefixes.has(key)) return;
      this.#prefixes.set(key, true);
    }
  }
}
