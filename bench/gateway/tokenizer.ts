import { createRequire } from "node:module";

type Tokens = readonly number[];

const AS_PLAIN_TEXT = { disallowedSpecial: new Set<string>() };
const MAX_REMEMBERED_CHARS = 32 * 2 ** 20;

// No token reaches across the end of a match, so the parts between can be encoded apart.
const LINE_END = /\n(?=[^\s/])/g;
const CLAUSE_END = /[.>\]](?= )|[a-z0-9](?=",)|[\u4e00-\u9fa5](?=。)/g;
/** BPE takes quadratic time in the length of a word, so a stretch with no such place is cut anyway. */
const MAX_PART_CHARS = 4_000;
const LONGEST_PART = new RegExp(`.{1,${MAX_PART_CHARS}}`, "gsu");

/**
 * OpenAI's o200k encoding, with a memory for lines and sentences. A speech comes back in the
 * opponent's prompt and in the judge's, and a passage in many debates.
 */
export class Tokenizer {
  readonly #seen = new Map<string, Tokens>();
  // The encoding takes a second to load, which a command that counts no tokens should not pay.
  readonly #encoding: typeof import("gpt-tokenizer/encoding/o200k_base") = createRequire(
    import.meta.url,
  )("gpt-tokenizer/encoding/o200k_base");
  #chars = 0;

  /** The tokens of a text, line by line. */
  tokenize(text: string): Tokens[] {
    return cutAfter(LINE_END, text).map((line) => this.#seen.get(line) ?? this.#encodeLine(line));
  }

  count(text: string): number {
    return this.tokenize(text).reduce((sum, line) => sum + line.length, 0);
  }

  forget(): void {
    this.#seen.clear();
    this.#chars = 0;
  }

  #encodeLine(line: string): Tokens {
    const tokens: number[] = [];
    for (const clause of cutAfter(CLAUSE_END, line)) {
      for (const part of clause.length > MAX_PART_CHARS
        ? cutAfter(LONGEST_PART, clause)
        : [clause]) {
        const known =
          this.#seen.get(part) ?? this.#remember(part, this.#encoding.encode(part, AS_PLAIN_TEXT));
        for (const token of known) tokens.push(token);
      }
    }
    return this.#remember(line, tokens);
  }

  #remember(text: string, tokens: Tokens): Tokens {
    this.#chars += text.length + 64;
    if (this.#chars > MAX_REMEMBERED_CHARS) this.forget();
    this.#seen.set(text, tokens);
    return tokens;
  }
}

function cutAfter(pattern: RegExp, text: string): string[] {
  const parts: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    pattern.lastIndex = start;
    end = pattern.test(text) ? pattern.lastIndex : text.length;
    parts.push(text.slice(start, end));
  }
  return parts;
}
