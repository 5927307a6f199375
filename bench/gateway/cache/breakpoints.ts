import { LRUCache } from "lru-cache";
import type { Boundary } from "../prefix.ts";
import { boundariesOf, cacheKey, type Prompt } from "../prompt.ts";
import type { Clock, Lookup, PromptCache } from "./cache.ts";
import { BREAKPOINT_RULES, type CacheModel, type CacheRules, type MarkerRules } from "./models.ts";

const HOUR_MS = 3_600_000;

interface Entry {
  readonly usedAtMs: number;
  readonly lifetimeMs: number;
}

/** Stores a prompt only up to its breakpoints, and finds only what an earlier breakpoint stored. */
export class BreakpointCache implements PromptCache {
  readonly #entries: LRUCache<number, Entry>;
  readonly #now: Clock;

  constructor({ capacityTokens, minTokens }: CacheRules, now: Clock) {
    // Entries overlap, so each is counted as the least that it can hold.
    this.#entries = new LRUCache({ max: Math.ceil(capacityTokens / minTokens) });
    this.#now = now;
  }

  lookUp(prompt: Prompt, { minTokens, lifetimeMs, markers }: CacheModel): Lookup {
    const { lookBackBlocks, mergesToolRuns, marksEnd } = markers as MarkerRules;
    const { breakpoints, longBreakpoint = Number.NEGATIVE_INFINITY, content } = prompt;
    const asked = marksEnd ? [...new Set([...breakpoints, content.contentBlocks])] : breakpoints;
    const blocks = asked.slice(-BREAKPOINT_RULES.maxMarkers);
    const boundaries = boundariesOf(prompt).filter(({ tokenCount }) => tokenCount >= minTokens);
    const marked = boundaries.filter(({ block }) => blocks.includes(block));

    const keyOf = ({ key, tokenCount }: Boundary): number => cacheKey(prompt, key, tokenCount);
    const reaches = (marker: Boundary, { block, mergedBlock }: Boundary): boolean =>
      block <= marker.block &&
      (mergesToolRuns ? marker.mergedBlock - mergedBlock : marker.block - block) <= lookBackBlocks;
    const hit = boundaries.findLast(
      (boundary) =>
        marked.some((marker) => reaches(marker, boundary)) && this.#alive(keyOf(boundary)),
    );
    if (hit) this.#keep(keyOf(hit), 0);

    const readTokens = hit?.tokenCount ?? 0;
    const beyondHit = (end?: Boundary): number => Math.max(0, (end?.tokenCount ?? 0) - readTokens);
    return {
      readTokens,
      writtenTokens: beyondHit(marked.at(-1)),
      longWrittenTokens: beyondHit(marked.findLast(({ block }) => block <= longBreakpoint)),
      store: () => {
        for (const boundary of marked) {
          this.#keep(keyOf(boundary), boundary.block <= longBreakpoint ? HOUR_MS : lifetimeMs);
        }
      },
    };
  }

  #alive(key: number): Entry | undefined {
    const entry = this.#entries.peek(key);
    return entry && this.#now() - entry.usedAtMs <= entry.lifetimeMs ? entry : undefined;
  }

  /** Renews an entry. One that was written for longer keeps its lifetime. */
  #keep(key: number, leastMs: number): void {
    const lifetimeMs = Math.max(leastMs, this.#alive(key)?.lifetimeMs ?? 0);
    this.#entries.set(key, { usedAtMs: this.#now(), lifetimeMs });
  }
}
