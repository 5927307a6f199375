// The end of what an agent has printed, however much that is.

import type { ChildProcess } from "node:child_process";
import { homedir } from "node:os";
import { stripVTControlCharacters } from "node:util";
import { clip } from "../../../shared/text/strings.ts";
import { terminalText } from "../../core/terminal.ts";

const KEPT_BYTES = 2 ** 14;
const SHOWN_LINES = 15;
const LINE_CHARS = 200;

export class Log {
  readonly #folder: string;
  #end = Buffer.alloc(0);

  constructor(folder: string) {
    this.#folder = folder;
  }

  follow({ stdout, stderr }: ChildProcess): void {
    for (const stream of [stdout, stderr]) {
      stream?.on("data", (chunk: Buffer) => {
        this.#end = Buffer.concat([this.#end, chunk.subarray(-KEPT_BYTES)]).subarray(-KEPT_BYTES);
      });
    }
  }

  /** A sentence that ends an error. It may be shown in CI, so it holds no key and no home folder. */
  get ending(): string {
    const whole = terminalText(stripVTControlCharacters(this.#end.toString()));
    // The cut at the start may have left half of a key.
    const text = this.#end.length < KEPT_BYTES ? whole : whole.slice(LINE_CHARS);
    const lines = text
      .replaceAll(`${this.#folder}/`, "")
      .replaceAll(this.#folder, ".")
      .replaceAll(`${homedir()}/`, "~/")
      .split("\n")
      .filter((line) => line.trim())
      .slice(-SHOWN_LINES)
      .map((line) => `\n  ${clip(line, LINE_CHARS)}`);
    return lines.length > 0 ? `Its log ends:${lines.join("")}` : "It printed nothing.";
  }
}
