import type { Prompt } from "../prompt.ts";
import type { Tokenizer } from "../tokenizer.ts";
import type { CacheModel } from "./models.ts";

/** Milliseconds from any fixed start. */
export type Clock = () => number;

/** What a cache does for one request. */
export interface Lookup {
  readonly readTokens: number;
  /** It is null where the provider does not report writes. */
  readonly writtenTokens: number | null;
  /** The part of those that is written for an hour. */
  readonly longWrittenTokens?: number;
  /**
   * Called once the request is answered. What it stores, a burst of first requests all miss.
   * It gets the reply's text, unless reasoning came before that.
   */
  readonly store?: (reply?: string) => void;
}

export interface PromptCache {
  lookUp(prompt: Prompt, model: CacheModel, tokenizer: Tokenizer): Lookup;
}
