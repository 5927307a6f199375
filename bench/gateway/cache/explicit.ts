import { LRUCache } from "lru-cache";
import { type Boundary, boundariesOf, type Prompt } from "../prompt.ts";
import type { Clock, Lookup, PromptCache } from "./cache.ts";
import { BREAKPOINT_RULES, type CacheRules } from "./models.ts";

const { maxMarkers, lookBackBlocks } = BREAKPOINT_RULES;

/** Stores a prompt only up to its markers, and finds only what an earlier marker stored. */
export class ExplicitCache implements PromptCache {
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
