// The most that any prefix cache could have read. It compares the tokens themselves, and uses
// neither the hashes nor the rules of the caches that it is held against.
import type { Ledger } from "../ledger.ts";
import { type Prefix, piecesOf, tokensOf } from "../prefix.ts";
import { type Prompt, prefixesOf } from "../prompt.ts";
import { Tokenizer } from "../tokenizer.ts";

/** A text of some prompt, and the texts that have followed it. */
interface Segment {
  readonly tokens: readonly number[];
  readonly identity?: string;
  readonly next: Map<string, Segment>;
}

/**
 * For each burst of runs in turn, the sum over its requests of the longest start that the request
 * shares with any earlier one. That sum does not depend on the order within a burst.
 */
export function bestReadTokens(ledger: Ledger, bursts: readonly (readonly string[])[]): number[] {
  const seen = new SeenPrompts();
  return bursts.map((runIds) =>
    runIds
      .flatMap((id) => [...ledger.conversationsOf(id).values()].flat())
      .reduce((total, { prompt }) => total + seen.add(prompt), 0),
  );
}

class SeenPrompts {
  readonly #tokenizer = new Tokenizer();
  readonly #root: Segment = { tokens: [], next: new Map() };
  /** Spares turning a message into text again for each request that repeats it. */
  readonly #ends = new Map<Prefix, Segment>();

  /** Gives the tokens at the prompt's start that were seen before. */
  add(prompt: Prompt): number {
    let segment = this.#root;
    let newTokens = 0;
    for (const prefix of prefixesOf(prompt)) {
      const known = this.#ends.get(prefix);
      if (known) {
        segment = known;
        continue;
      }
      for (const piece of piecesOf(prefix.before as Prefix, prefix)) {
        const { text, identity = "" } = piece;
        const name = identity ? `${identity} ${text}` : text;
        let next = segment.next.get(name);
        if (!next) {
          const tokens = tokensOf(piece, prefix.framing, this.#tokenizer).flat();
          let shared = 0;
          for (const other of segment.next.values()) {
            if (other.identity !== identity) continue;
            shared = Math.max(shared, commonLength(tokens, other.tokens));
          }
          newTokens += tokens.length - shared;
          next = { tokens, identity, next: new Map() };
          segment.next.set(name, next);
        }
        segment = next;
      }
      this.#ends.set(prefix, segment);
    }
    return prompt.content.tokenCount - newTokens;
  }
}

function commonLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
