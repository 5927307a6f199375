// The answered requests that a new one is compared with. A few hashed look-ups find the closest,
// so the time does not grow with their number.

import { LRUCache } from "lru-cache";
import { keyOf, type Outline, type Part, systemText, tokensOf } from "./outline.ts";

export interface Seen extends Outline {
  /** Counts from 1, in the order of arrival. */
  readonly number: number;
  /** Whether it left out history that the request before it had. */
  readonly dropped?: boolean;
}

export interface Match extends Overlap {
  readonly earlier: Seen;
  /** Whether the later request is a changed form of the earlier, and not a mere relative. */
  readonly changed: boolean;
}

const MAX_REQUESTS = 5_000;
const MAX_CHARS = 32 * 2 ** 20;
const CHARS_AROUND_PART = 300;
const MAX_KEYS = 100_000;
/** A request is known by its last few messages, since an agent may end each with a passing note. */
const ENDINGS = 3;
/** System prompts that share less than this belong to different agents. */
const SAME_AGENT_SHARE = 0.5;

export class RecentRequests {
  readonly #requests = new LRUCache<number, Seen>({
    max: MAX_REQUESTS,
    maxSize: MAX_CHARS,
    sizeCalculation: ({ parts, model }) =>
      parts.reduce((size, { text }) => size + text.length + CHARS_AROUND_PART, model.length),
  });
  /** The latest request under each key. */
  readonly #numbers = new LRUCache<string, number>({ max: MAX_KEYS });
  /** Most requests open with the tools and the system prompt of a recent one. */
  readonly #agentKeys = new LRUCache<string, string>({ max: MAX_REQUESTS });

  add(request: Seen): void {
    const { parts, number } = request;
    const keys = [
      ...parts.map(({ prefixKey }) => prefixKey),
      ...endingKeys(request, parts.length - 1),
      this.#agentKeyOf(request),
    ];
    for (const key of keys) this.#numbers.set(key, number);
    this.#requests.set(number, request);
  }

  closestTo(request: Outline): Match | undefined {
    const end = endOfPreviousPrompt(request);
    // A new conversation can have only its tools and its system prompt from another.
    const inherited = request.parts[end ?? request.historyStart - 1];
    if (inherited && !this.#numbers.has(inherited.prefixKey)) {
      const keys = [
        ...(end === undefined ? [] : endingKeys(request, end)),
        this.#agentKeyOf(request),
      ];
      const [best] = [...new Set(keys.flatMap((key) => this.#under(key) ?? []))]
        .filter((earlier) => isSameAgent(earlier, request))
        .map((earlier) => ({ earlier, changed: true, ...overlapOf(earlier, request) }))
        .sort((a, b) => b.tokensBefore + b.tokensAfter - a.tokensBefore - a.tokensAfter);
      if (best && best.at < best.earlier.parts.length) return best;
    }
    const longest = request.parts.findLast(({ prefixKey }) => this.#numbers.has(prefixKey));
    const earlier = longest && this.#under(longest.prefixKey);
    return earlier && { earlier, changed: false, ...overlapOf(earlier, request) };
  }

  #agentKeyOf(request: Outline): string {
    const opening = request.parts[request.historyStart - 1]?.prefixKey ?? keyOf(request.model);
    const key = this.#agentKeys.get(opening) ?? agentKey(request);
    this.#agentKeys.set(opening, key);
    return key;
  }

  #under(key: string): Seen | undefined {
    const number = this.#numbers.get(key);
    return number === undefined ? undefined : this.#requests.peek(number);
  }
}

/** Reuses the earlier request's parts where they are the same, or each call would keep a copy of its history. */
export function sharingText(parts: readonly Part[], { earlier, at }: Match): Part[] {
  return parts.map((part, index) => {
    const old = index < at ? earlier.parts[index] : undefined;
    if (!old) return part;
    const { place, hasBreakpoint } = part;
    return old.place === place && old.hasBreakpoint === hasBreakpoint
      ? old
      : { ...old, place, hasBreakpoint };
  });
}

/** The part before the model's latest reply. Undefined in a conversation's first request. */
function endOfPreviousPrompt({ parts, historyStart }: Outline): number | undefined {
  let end = parts.findLastIndex(({ kind }) => kind === "assistant");
  while (parts[end]?.kind === "assistant") end--;
  return end >= historyStart ? end : undefined;
}

/** Finds a history that ends at `end`: whole, or by its last messages if its beginning has changed. */
function endingKeys({ model, parts, historyStart }: Outline, end: number): string[] {
  const history = parts.slice(historyStart, end + 1).map(({ key }) => key);
  const last = history.slice(-ENDINGS);
  return [history.join(), last.join(), ...last.toReversed()].map((key) => keyOf(model, key));
}

/** The key is the same for all requests whose tools and system prompt differ only in order and in stamps. */
function agentKey({ model, parts, historyStart }: Outline): string {
  const opening = parts.slice(0, historyStart);
  const unstamped = (kind: Part["kind"]): string[] =>
    opening.flatMap((part) => (part.kind === kind ? withoutStamps(part.text) : []));
  return keyOf(model, unstamped("definition").sort().join(), unstamped("system").join());
}

/** One agent may hand its history to another, and that is no mistake. */
function isSameAgent(a: Outline, b: Outline): boolean {
  const [left, right] = [systemText(a), systemText(b)];
  const { leading, later } = sharedChars(left, right);
  const alike = leading + later >= SAME_AGENT_SHARE * Math.max(left.length, right.length);
  return alike || withoutStamps(left) === withoutStamps(right);
}

// How much of one request stood in an earlier one. All of it takes time linear in the two.

interface Overlap {
  /** The position of the first part that differs. */
  readonly at: number;
  /** The tokens before the first difference, which a cache can serve. */
  readonly tokensBefore: number;
  /** The tokens after it that the earlier request held too, which a cache cannot. */
  readonly tokensAfter: number;
}

const WORD_WITH_DIGIT = /(?<![\w:./-])[a-z_:./-]*\d[\w:./-]*/gi;
/** A time, a date or an id has as many. The number of an agent or of a version seldom has. */
const DIGITS_OF_A_STAMP = 3;

function overlapOf(earlier: Outline, later: Outline): Overlap {
  let at = 0;
  while (at < later.parts.length && later.parts[at]?.key === earlier.parts[at]?.key) at++;
  const [old, rest] = [earlier.parts.slice(at), later.parts.slice(at)];
  const unmatched = Map.groupBy(old, ({ key }) => key);
  const stillSent = new Set(rest.map(({ key }) => key));
  let tokensBefore = tokensOf(later.parts.slice(0, at));
  let tokensAfter = 0;
  rest.forEach((part, index) => {
    const counterpart = old[index];
    if (unmatched.get(part.key)?.pop()) tokensAfter += part.tokens;
    else if (counterpart && isRewritten(counterpart, part) && !stillSent.has(counterpart.key)) {
      const { leading, later } = sharedChars(counterpart.text, part.text);
      const tokensPerChar = part.tokens / Math.max(1, part.text.length);
      if (index === 0) tokensBefore += leading * tokensPerChar;
      tokensAfter += (index === 0 ? later : leading + later) * tokensPerChar;
    }
  });
  return { at, tokensBefore, tokensAfter };
}

/** The characters that two texts share: at their start, and then in whole lines or at their end. */
function sharedChars(a: string, b: string): { leading: number; later: number } {
  const shorter = Math.min(a.length, b.length);
  let leading = 0;
  while (leading < shorter && a[leading] === b[leading]) leading++;
  let trailing = 0;
  const [lastA, lastB] = [a.length - 1, b.length - 1];
  while (trailing < shorter - leading && a[lastA - trailing] === b[lastB - trailing]) trailing++;
  const middle = (text: string): string[] =>
    text.slice(leading, text.length - trailing).split("\n");
  const known = new Set(middle(a));
  const inLines = middle(b).reduce((sum, line) => sum + (known.has(line) ? line.length : 0), 0);
  return { leading, later: inLines + trailing };
}

function withoutStamps(text: string): string {
  return text.replace(WORD_WITH_DIGIT, (word) =>
    word.replace(/\D/g, "").length >= DIGITS_OF_A_STAMP ? "0" : word,
  );
}

/** Instructions get rewritten in place. Two messages that look alike are two, but for a new stamp. */
function isRewritten(old: Part, part: Part): boolean {
  if (old.kind !== part.kind) return false;
  if (part.kind === "system" || part.kind === "definition") return true;
  return part.kind === "user" && withoutStamps(old.text) === withoutStamps(part.text);
}
