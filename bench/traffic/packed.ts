// A large recording is mostly text. As strings, that would take up to twice the file's size and
// make the garbage collector ask for as much again, so it is kept as UTF-8 outside the heap.
import type { RecordedMessage, ToolUse } from "./conversation.ts";

export interface PackedText {
  readonly block: Buffer;
  readonly start: number;
  readonly end: number;
}

const BLOCK_BYTES = 2 ** 20;

export class TextPacker {
  #block = Buffer.alloc(0);
  #used = 0;

  pack(text: string): PackedText {
    const bytes = Buffer.byteLength(text);
    if (this.#used + bytes > this.#block.length) {
      this.#block = Buffer.allocUnsafe(Math.max(bytes, BLOCK_BYTES));
      this.#used = 0;
    }
    const start = this.#used;
    this.#used += this.#block.write(text, start);
    return { block: this.#block, start, end: this.#used };
  }
}

export function unpack({ block, start, end }: PackedText): string {
  return block.toString("utf8", start, end);
}

/** The message's `text` is a getter, so a copy made by spreading it lacks that. */
export function packedMessage(
  role: RecordedMessage["role"],
  text: PackedText,
  toolCalls?: readonly ToolUse[],
): RecordedMessage {
  return new PackedMessage(role, text, toolCalls) as RecordedMessage;
}

export class PackedWrite {
  readonly atMs: number;
  readonly #text: PackedText;

  constructor(atMs: number, text: PackedText) {
    this.atMs = atMs;
    this.#text = text;
  }

  get text(): string {
    return unpack(this.#text);
  }
}

class PackedMessage {
  readonly role: RecordedMessage["role"];
  readonly toolCalls: readonly ToolUse[] | undefined;
  readonly #text: PackedText;

  constructor(role: RecordedMessage["role"], text: PackedText, toolCalls?: readonly ToolUse[]) {
    this.role = role;
    this.toolCalls = toolCalls;
    this.#text = text;
  }

  get text(): string {
    return unpack(this.#text);
  }
}
