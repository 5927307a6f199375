// From the closest earlier request and the provider's counts, to a cause, a place and a loss.

import { excerptsAtDifference } from "../../../shared/text/difference.ts";
import { clip } from "../../../shared/text/strings.ts";
import {
  BREAKPOINT_RULES,
  CACHE_MODELS,
  type CacheName,
  needsBreakpoints,
} from "../cache/models.ts";
import type { Cause } from "./causes.ts";
import { type Outline, type Part, tokensOf } from "./outline.ts";
import type { Match, Seen } from "./recent.ts";

export interface Miss {
  readonly cause: Cause;
  readonly request: number;
  readonly closestRequest: number;
  /** This is where the two requests first differ, or where a breakpoint belongs. */
  readonly place: string;
  /** What each has there, quoted. */
  readonly excerpts: { readonly closest: string; readonly request: string };
  readonly lostTokens: number;
}

/** These are the provider's counts. */
export interface Counts {
  readonly input: number;
  readonly cacheRead: number;
}

/** A loss is an estimate, and one below this could be its error. */
const MIN_LOST_TOKENS = 64;
const EXCERPT_CHARS = 80;

/** Gives undefined unless the request itself kept the cache from serving text that it had seen. */
export function diagnose(
  request: Seen,
  match: Match,
  { input, cacheRead }: Counts,
  rules: CacheRules,
): Miss | undefined {
  const { earlier, at } = match;
  const scale = input / tokensOf(request.parts);
  const lostOf = (ourTokens: number): number => {
    const tokens = Math.round(ourTokens * scale);
    return tokens < rules.minTokens ? 0 : tokens - (tokens % rules.stepTokens) - cacheRead;
  };
  const found = { request: request.number, closestRequest: earlier.number };
  const explicit = rules.lookBackBlocks !== undefined;

  if (match.changed && (!explicit || request.parts.some((part) => part.hasBreakpoint))) {
    const cause = causeOfChange(earlier, request, at);
    // A marked block is lost whole. Any other cache serves all that stands before the difference.
    const atStake = explicit && !cause.startsWith("history") ? Infinity : match.tokensAfter * scale;
    const lostTokens = lostOf(match.tokensBefore + match.tokensAfter);
    if (Math.min(lostTokens, atStake) >= MIN_LOST_TOKENS) {
      const [old, now] = [earlier.parts[at], request.parts[at]];
      const [closest, own] = excerptsAtDifference(old?.text ?? "", now?.text ?? "");
      // What was dropped has a place only in the earlier request.
      const { place } = (
        (old?.kind === "definition" && now?.kind !== "definition") || !now ? old : now
      ) as Part;
      return { cause, ...found, place, excerpts: { closest, request: own }, lostTokens };
    }
  }

  const shared = request.parts.slice(0, at);
  const last = shared.at(-1);
  if (rules.lookBackBlocks === undefined || !last) return undefined;
  const unmarked = shared.slice(markedParts(earlier, request, at, rules.lookBackBlocks));
  const lostTokens = lostOf(tokensOf(shared));
  if (Math.min(lostTokens, tokensOf(unmarked) * scale) < MIN_LOST_TOKENS) return undefined;
  const excerpt = JSON.stringify(clip(last.text, EXCERPT_CHARS));
  const excerpts = { closest: excerpt, request: excerpt };
  return { cause: "breakpointsMissing", ...found, place: last.place, excerpts, lostTokens };
}

function causeOfChange(earlier: Outline, later: Outline, at: number): Cause {
  const kinds = [earlier.parts[at]?.kind, later.parts[at]?.kind];
  if (kinds.includes("definition")) {
    return toolSet(earlier) === toolSet(later) ? "toolsReordered" : "toolsChanged";
  }
  const inOpening = at < Math.max(earlier.historyStart, later.historyStart);
  if (inOpening || kinds.every((kind) => kind === "system")) return "systemChanged";
  // An edit leaves the later messages where they were. A drop moves them up.
  const positions = new Map(later.parts.map(({ key }, index) => [key, index]));
  const moved = earlier.parts.some(({ key }, index) => {
    const position = positions.get(key) ?? index;
    return position >= at && position < index;
  });
  return moved ? "historyDropped" : "historyEdited";
}

function toolSet({ parts }: Outline): string {
  return parts
    .flatMap(({ kind, key }) => (kind === "definition" ? key : []))
    .sort()
    .join();
}

/** How many of the first `shared` parts the markers of the two requests cover. */
function markedParts(earlier: Outline, later: Outline, shared: number, lookBack: number): number {
  const lastMarked = ({ parts }: Outline): number =>
    parts.slice(0, shared).findLastIndex((part) => part.hasBreakpoint) + 1;
  const written = lastMarked(earlier);
  const found = later.parts.slice(written, written + lookBack).some((part) => part.hasBreakpoint);
  return Math.max(lastMarked(later), found ? written : 0);
}

/** What the diagnosis must know of a provider's cache. */
export interface CacheRules {
  /** Infinite where nothing is cached, so that no miss is avoidable. */
  readonly minTokens: number;
  readonly stepTokens: number;
  /** A marker looks back this many blocks. It is set only for a cache that needs markers. */
  readonly lookBackBlocks?: number;
}

export function rulesOf(cache: CacheName): CacheRules {
  const { minTokens, granularityTokens } = CACHE_MODELS[cache];
  const lookBackBlocks = needsBreakpoints(cache) ? BREAKPOINT_RULES.lookBackBlocks : undefined;
  return { minTokens, stepTokens: granularityTokens ?? 1, lookBackBlocks };
}
