// Finds the first text of the model's in what an agent sends, whose format we do not know. Headers,
// keep-alives and events with no text do not count.

import { parseJson } from "../../../shared/text/strings.ts";

/** This much of a recorded text is enough to know it by. */
const HEAD_CHARS = 20;
const MAX_LINE_CHARS = 2 ** 20;

export class FirstText {
  /** When it came, by `performance.now()`. */
  at: number | undefined;
  readonly #heads: readonly string[];
  readonly #decoder = new TextDecoder();
  #line = "";

  /** `texts` are all that the model says in the turn. */
  constructor(texts: readonly string[]) {
    this.#heads = texts.map((text) => text.trim().slice(0, HEAD_CHARS).split("\n")[0] || text);
  }

  readonly feed = (chunk: Uint8Array): void => {
    if (this.at !== undefined) return;
    const lines = (this.#line + this.#decoder.decode(chunk, { stream: true })).split("\n");
    this.#line = (lines.at(-1) ?? "").slice(0, MAX_LINE_CHARS);
    if (lines.some((line) => this.#begins(line))) this.at = performance.now();
  };

  /** A line is plain text or JSON, by itself or after a field name such as "data:". */
  #begins(line: string): boolean {
    const data = line.replace(/^(data|\w):/, "");
    const pieces = [line, data, ...stringsIn(parseJson(data))].map((piece) => piece.trim());
    return pieces.some(
      (piece) =>
        piece && this.#heads.some((head) => head.startsWith(piece) || piece.startsWith(head)),
    );
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(stringsIn) : [];
}
