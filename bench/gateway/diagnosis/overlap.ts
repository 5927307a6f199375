// How much of one request stood in an earlier one. All of it takes time linear in the two.
import { type Outline, type Part, tokensOf } from "./outline.ts";

export interface Overlap {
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

export function overlapOf(earlier: Outline, later: Outline): Overlap {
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
export function sharedChars(a: string, b: string): { leading: number; later: number } {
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

export function withoutStamps(text: string): string {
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
