// From the closest earlier request and the provider's counts, to a cause, a place and a loss.

import { excerptsAtDifference } from "../../../shared/text/difference.ts";
import { clip } from "../../../shared/text/strings.ts";
import { withoutSecrets } from "../../core/terminal.ts";
import type { CacheModel } from "../cache/models.ts";
import { type Cause, SUMMARY } from "./causes.ts";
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

/** Gives none unless the request itself kept the cache from serving text that it had seen. */
export function diagnose(
  request: Seen,
  match: Match,
  { input, cacheRead }: Counts,
  { minTokens, granularityTokens, markers }: CacheModel,
): Miss[] {
  const { earlier, at } = match;
  const scale = input / tokensOf(request.parts);
  const lostOf = (ourTokens: number): number => {
    const tokens = Math.round(ourTokens * scale);
    return tokens < minTokens ? 0 : tokens - (tokens % (granularityTokens ?? 1)) - cacheRead;
  };
  const found = { request: request.number, closestRequest: earlier.number };
  const explicit = markers !== undefined;

  const unmarkedAt = (last: Part, lostTokens: number): Miss => {
    const excerpt = JSON.stringify(clip(quotable(last), EXCERPT_CHARS));
    const excerpts = { closest: excerpt, request: excerpt };
    return { cause: "breakpointsMissing", ...found, place: last.place, excerpts, lostTokens };
  };

  if (match.changed) {
    const cause = causeOfChange(earlier, request, at);
    // A marked block is lost whole. Any other cache serves all that stands before the difference.
    const atStake = explicit && !cause.startsWith("history") ? Infinity : match.tokensAfter * scale;
    const lostTokens = lostOf(match.tokensBefore + match.tokensAfter);
    if (Math.min(lostTokens, atStake) >= MIN_LOST_TOKENS) {
      const [old, now] = [earlier.parts[at], request.parts[at]];
      const [closest, own] = excerptsAtDifference(quotable(old), quotable(now));
      // What was dropped has a place only in the earlier request.
      const { place } = (
        (old?.kind === "definition" && now?.kind !== "definition") || !now ? old : now
      ) as Part;
      const miss = { cause, ...found, place, excerpts: { closest, request: own }, lostTokens };
      if (!explicit || request.parts.some((part) => part.hasBreakpoint)) return [miss];
      // Neither remedy alone would save these tokens, so each cause has half of them.
      const half = Math.round(lostTokens / 2);
      if (cause !== SUMMARY)
        return [
          { ...miss, lostTokens: half },
          unmarkedAt(request.parts.at(-1) as Part, lostTokens - half),
        ];
    }
  }

  const shared = request.parts.slice(0, at);
  const last = shared.at(-1);
  if (!markers || !last) return [];
  const unmarked = shared.slice(markedParts(earlier, request, at, markers));
  const lostTokens = lostOf(tokensOf(shared));
  return Math.min(lostTokens, tokensOf(unmarked) * scale) < MIN_LOST_TOKENS
    ? []
    : [unmarkedAt(last, lostTokens)];
}

/** Keys are struck before an excerpt is cut, which could leave half of one. */
function quotable(part: Part | undefined): string {
  return withoutSecrets(part?.text ?? "");
}

function causeOfChange(earlier: Seen, later: Outline, at: number): Cause {
  const kinds = [earlier.parts[at]?.kind, later.parts[at]?.kind];
  if (kinds.includes("definition")) {
    return toolSet(earlier) === toolSet(later) ? "toolsReordered" : "toolsChanged";
  }
  const drops = dropsHistory(later, { earlier, at });
  // An agent that summarises in one call after another is as wasteful as a sliding window.
  if (drops && !earlier.dropped && isNewText(later.parts[at], earlier)) return SUMMARY;
  const inOpening = at < Math.max(earlier.historyStart, later.historyStart);
  if (inOpening || kinds.every((kind) => kind === "system")) return "systemChanged";
  return drops ? "historyDropped" : "historyEdited";
}

/** An edit leaves the later messages where they were. A drop moves them up. */
export function dropsHistory(
  later: Outline,
  { earlier, at }: Pick<Match, "earlier" | "at">,
): boolean {
  if (at === earlier.parts.length) return false;
  const positions = new Map(later.parts.map(({ key }, index) => [key, index - later.historyStart]));
  return earlier.parts.some(({ key }, index) => {
    const position = positions.get(key) ?? Infinity;
    return (
      index >= at &&
      position >= 0 &&
      position + later.historyStart >= at &&
      position < index - earlier.historyStart
    );
  });
}

/** A note that only counts what was dropped, or a new time, is no summary. Nor is a cleared result. */
function isNewText(part: Part | undefined, earlier: Outline): boolean {
  if (!part || part.kind === "tool") return false;
  const withoutNumbers = ({ text }: Part): string => text.replace(/\d+/g, "0");
  const own = withoutNumbers(part);
  return !earlier.parts.some((old) => old.kind === part.kind && withoutNumbers(old) === own);
}

function toolSet({ parts }: Outline): string {
  return parts
    .flatMap(({ kind, key }) => (kind === "definition" ? key : []))
    .sort()
    .join();
}

/** How many of the first `shared` parts the markers of the two requests cover. */
function markedParts(
  earlier: Outline,
  later: Outline,
  shared: number,
  { lookBackBlocks, mergesToolRuns }: NonNullable<CacheModel["markers"]>,
): number {
  const lastMarked = ({ parts }: Outline): number =>
    parts.slice(0, shared).findLastIndex((part) => part.hasBreakpoint) + 1;
  const written = lastMarked(earlier);
  const after = later.parts.slice(written);
  const passed = after.slice(0, after.findIndex((part) => part.hasBreakpoint) + 1);
  const blocks = passed.filter(
    ({ kind }, at) => !(mergesToolRuns && kind === "tool" && passed[at - 1]?.kind === "tool"),
  ).length;
  return Math.max(lastMarked(later), blocks > 0 && blocks <= lookBackBlocks ? written : 0);
}
