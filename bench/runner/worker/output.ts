// What an agent sends to its user in a turn, in a format that we do not know. Headers, keep-alives
// and events with no text do not count.

import { isRecord } from "../../../shared/text/strings.ts";
import { stringsIn } from "../../traffic/templates.ts";
import { eventsIn } from "../contestants/dialogue.js";

/** This much of a recorded text is enough to know it by. */
const HEAD_CHARS = 20;
const MAX_LINE_CHARS = 2 ** 20;

export class Output {
  /** When the first text of the model's came, by `performance.now()`. */
  firstTextAt: number | undefined;
  body = "";
  readonly #heads: readonly string[];
  readonly #decoder = new TextDecoder();
  #line = "";

  /** `texts` are all that the model says in the turn. */
  constructor(texts: readonly string[]) {
    this.#heads = texts.map((text) => text.trim().slice(0, HEAD_CHARS).split("\n")[0] || text);
  }

  readonly feed = (chunk: Uint8Array): void => {
    const text = this.#decoder.decode(chunk, { stream: true });
    this.body += text;
    if (this.firstTextAt !== undefined || this.#heads.length === 0) return;
    const lines = (this.#line + text).split("\n");
    this.#line = (lines.at(-1) ?? "").slice(0, MAX_LINE_CHARS);
    if (lines.some((line) => this.#begins(line))) this.firstTextAt = performance.now();
  };

  /** The texts at each place in the events, joined, as a client would join the deltas of a stream. */
  get texts(): string[] {
    const byPath = new Map<string, string>();
    const add = (value: unknown, path: string): void => {
      if (typeof value === "string") byPath.set(path, (byPath.get(path) ?? "") + value);
      else if (Array.isArray(value)) for (const item of value) add(item, path);
      else if (isRecord(value)) for (const name in value) add(value[name], `${path}.${name}`);
    };
    for (const { name, text, data } of eventsIn(this.body)) add(data ?? text, name);
    return [...byPath.values()];
  }

  #begins(line: string): boolean {
    const pieces = [
      line,
      ...eventsIn(line).flatMap(({ text, data }) => [text, ...stringsIn(data)]),
    ].map((piece) => piece.trim());
    return pieces.some(
      (piece) =>
        piece && this.#heads.some((head) => head.startsWith(piece) || piece.startsWith(head)),
    );
  }
}
