// Finds which of many known texts stand inside another, in a time that does not grow with their number.
import { hashText } from "../../shared/random.ts";
import { mix } from "./conversation.ts";
import { STAMP } from "./stamps.ts";

/** Templates change spacing, and JSON adds escapes, so quotes and backslashes are not words. */
const WORD =
  /[[\p{L}\p{N}\p{M}]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]+|[^\s"'\\]/gv;
const ESCAPE = /\\(?:u([\da-f]{4})|[nrt])/g;
/** Bounds the search in a text that repeats the start of a known one over and over. */
const MAX_STEPS_PER_WORD = 50;

/** The hash of each word or sign. In a script without spaces, each character is a word. All stamps are one word. */
export function wordsOf(text: string): number[] {
  const plain = text.replace(ESCAPE, (_, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : " ",
  );
  return (plain.replace(STAMP, "0").match(WORD) ?? []).map(hashText);
}

export function phraseKey(words: readonly number[]): number {
  return words.reduce(mix, 1);
}

export class Phrases {
  readonly #whole = new Set<number>();
  /** The keys of the first 1, 2, 4, 8 and so on words of each phrase that is longer than that. */
  readonly #starts = new Set<number>();

  add(words: readonly number[]): void {
    this.#whole.add(phraseKey(words));
    for (let length = 1; length < words.length; length *= 2) {
      this.#starts.add(phraseKey(words.slice(0, length)));
    }
  }

  has(key: number): boolean {
    return this.#whole.has(key);
  }

  /** The key of each known phrase among these words, with its length. */
  within(words: readonly number[]): Map<number, number> {
    const found = new Map<number, number>();
    let steps = MAX_STEPS_PER_WORD * words.length;
    for (let start = 0; start < words.length && steps > 0; start++) {
      let key = phraseKey([]);
      for (let length = 1; start + length <= words.length; length++, steps--) {
        key = mix(key, words[start + length - 1] as number);
        if (this.#whole.has(key)) found.set(key, length);
        const isPowerOfTwo = (length & (length - 1)) === 0;
        if (isPowerOfTwo && !this.#starts.has(key)) break;
      }
    }
    return found;
  }
}
