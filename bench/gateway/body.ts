// Parses request bodies that mostly repeat earlier ones. The bytes of a message that was seen before
// are only compared, and give the same object again, so that later steps know it by identity.
// What it gives must therefore not be changed, below its top level.
import { crc32 } from "node:zlib";
import { jsonOf } from "./request.ts";

/** A value that stood in some body: an item of the history, or another field of the request. */
interface Piece {
  readonly bytes: Buffer;
  readonly value: unknown;
  /** The piece that followed it last, which is the first guess for the next time. */
  next?: Piece;
}

const HISTORIES = new Set(["messages", "input"]);
const MAX_REMEMBERED_BYTES = 16 * 2 ** 20;
/** What a piece takes beside its bytes, so that many tiny ones are bounded too. */
const BYTES_PER_PIECE = 400;

/** A piece that is longer than this is also found by its opening, with no search for its end. */
const OPENING_BYTES = 256;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

export class BodyReader {
  readonly #pieces = new Map<number, Piece>();
  readonly #byOpening = new Map<number, Piece>();
  /** For each field, what stands before its first piece. */
  readonly #starts = new Map<string, Pick<Piece, "next">>();
  #bytes = 0;

  /** Gives what `jsonOf` would, and throws as it does. */
  parse(body: Buffer): unknown {
    if (this.#bytes > MAX_REMEMBERED_BYTES) {
      this.#pieces.clear();
      this.#byOpening.clear();
      this.#starts.clear();
      this.#bytes = 0;
    }
    try {
      return this.#request(new Cursor(body));
    } catch {
      return jsonOf(body); // It is no JSON object, and that call says what it is.
    }
  }

  #request(cursor: Cursor): object {
    const fields: [string, unknown][] = [];
    cursor.expect(OPEN_OBJECT);
    do {
      if (cursor.peek() !== QUOTE) throw new SyntaxError("no key");
      const name = JSON.parse(cursor.takeValue().toString()) as string;
      cursor.expect(COLON);
      fields.push([name, this.#field(name, cursor)]);
    } while (cursor.takes(COMMA));
    cursor.expect(CLOSE_OBJECT);
    if (cursor.peek() !== undefined) throw new SyntaxError("text after the end");
    return Object.fromEntries(fields);
  }

  #field(name: string, cursor: Cursor): unknown {
    let before = this.#starts.get(name);
    if (!before) {
      before = {};
      this.#starts.set(name, before);
      this.#bytes += name.length + BYTES_PER_PIECE;
    }
    if (!HISTORIES.has(name) || !cursor.takes(OPEN_LIST)) return this.#piece(before, cursor).value;
    const items: unknown[] = [];
    if (cursor.takes(CLOSE_LIST)) return items;
    do {
      const piece = this.#piece(before, cursor);
      items.push(piece.value);
      before = piece;
    } while (cursor.takes(COMMA));
    cursor.expect(CLOSE_LIST);
    return items;
  }

  #piece(before: Pick<Piece, "next">, cursor: Cursor): Piece {
    if (before.next && cursor.takesBytes(before.next.bytes)) return before.next;
    const opening = crc32(cursor.ahead(OPENING_BYTES));
    let piece = this.#byOpening.get(opening);
    if (!piece || !cursor.takesBytes(piece.bytes)) {
      piece = this.#pieceOf(cursor.takeValue());
      if (piece.bytes.length > OPENING_BYTES) this.#byOpening.set(opening, piece);
    }
    before.next = piece;
    return piece;
  }

  #pieceOf(bytes: Buffer): Piece {
    const key = crc32(bytes);
    const known = this.#pieces.get(key);
    if (known?.bytes.equals(bytes)) return known;
    // The copy keeps no whole body alive.
    const piece = {
      bytes: Buffer.from(bytes),
      value: JSON.parse(bytes.toString()),
      next: undefined,
    };
    this.#pieces.set(key, piece);
    this.#bytes += bytes.length + BYTES_PER_PIECE;
    return piece;
  }
}

/** Finds where values end, and leaves their validity to `JSON.parse`. */
class Cursor {
  readonly #body: Buffer;
  #at = 0;

  constructor(body: Buffer) {
    this.#body = body;
  }

  /** The next byte that is no space. */
  peek(): number | undefined {
    while (isSpace(this.#body[this.#at])) this.#at++;
    return this.#body[this.#at];
  }

  ahead(length: number): Buffer {
    this.peek();
    return this.#body.subarray(this.#at, this.#at + length);
  }

  takes(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.#at++;
    return true;
  }

  expect(byte: number): void {
    if (!this.takes(byte)) throw new SyntaxError("unexpected byte");
  }

  /** Takes a value that has just these bytes. */
  takesBytes(bytes: Buffer): boolean {
    this.peek();
    const end = this.#at + bytes.length;
    // A number goes on unless a separator follows.
    if (!endsValue(this.#body[end])) return false;
    if (bytes.compare(this.#body, this.#at, end) !== 0) return false;
    this.#at = end;
    return true;
  }

  takeValue(): Buffer {
    this.peek();
    const body = this.#body;
    const start = this.#at;
    let at = start;
    for (let depth = 0; at < body.length; at++) {
      const byte = body[at];
      if (byte === QUOTE) {
        for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
      } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      else if (depth === 0 && (endsValue(byte) || byte === COLON)) break;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth--;
    }
    this.#at = at;
    return body.subarray(start, at);
  }
}

function endsValue(byte: number | undefined): boolean {
  return byte === COMMA || byte === CLOSE_LIST || byte === CLOSE_OBJECT || isSpace(byte);
}

function isSpace(byte: number | undefined): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
}
