import { closeSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { TextDecoder } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../input-error.ts";
import { errorText } from "./strings.ts";

const CHUNK_BYTES = 2 ** 16;

/**
 * Reads a text file as people save it: UTF-8, or UTF-16 with its byte order mark, with
 * any line ending. `what` names the file's role in errors, such as "motions file".
 * With `mayBeCutOff`, half a character at the end is dropped.
 */
export function readTextFile(...file: Parameters<typeof textChunks>): string {
  return [...textChunks(...file)].join("");
}

/** The same text a line at a time. Only the current line is held in memory. */
export function* textLines(...file: Parameters<typeof textChunks>): Generator<string, undefined> {
  let rest = "";
  for (const chunk of textChunks(...file)) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    yield* lines;
  }
  yield rest;
}

/** The same text in pieces of a bounded size. */
export function* textChunks(
  path: string,
  what: string,
  maxBytes: number,
  { mayBeCutOff = false } = {},
): Generator<string, undefined> {
  checkSize(path, what, maxBytes);
  const file = explainingFailure(path, what, () => openSync(path, "r"));
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let decoder: TextDecoder | undefined;
  let afterReturn = false;
  try {
    for (let more = true; more; ) {
      const size = explainingFailure(path, what, () => readSync(file, buffer));
      const bytes = buffer.subarray(0, size);
      more = size > 0;
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true });
      const text = decode(decoder, bytes, more || mayBeCutOff);
      if (text === undefined || text.includes("\0")) {
        throw new InputError(
          `the ${what} ${path} is not UTF-8 or UTF-16 text. Save it as UTF-8, or unpack it if it is compressed.`,
        );
      }
      yield text.slice(afterReturn && text[0] === "\n" ? 1 : 0).replace(/\r\n?/g, "\n");
      afterReturn = text.endsWith("\r");
    }
  } finally {
    closeSync(file);
  }
}

/** Refuses what is no file, or is too large, without reading it. */
export function checkSize(path: string, what: string, maxBytes: number): void {
  const stats = statInput(path, what);
  if (!stats.isFile()) throw new InputError(`the ${what} ${path} is not a file. Name a text file.`);
  if (stats.size > maxBytes) {
    throw new InputError(
      `the ${what} ${path} is over the limit of ${maxBytes / 2 ** 20} MiB. Use a smaller one.`,
    );
  }
}

export function statInput(path: string, what: string): Stats {
  return explainingFailure(path, what, () => statSync(path));
}

/** Turns a file system error into one for the user. */
export function explainingFailure<T>(path: string, what: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const why = missing ? "does not exist" : `cannot be used (${errorText(error)})`;
    throw new InputError(`the ${what} ${path} ${why}. Check the path.`);
  }
}

function decode(decoder: TextDecoder, bytes: Buffer, stream: boolean): string | undefined {
  try {
    return decoder.decode(bytes, { stream });
  } catch {
    return undefined;
  }
}
