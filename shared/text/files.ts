import { isUtf8 } from "node:buffer";
import { readFileSync, type Stats, statSync } from "node:fs";
import { InputError } from "../input-error.ts";
import { errorText } from "./strings.ts";

/**
 * Reads a text file as people save it: UTF-8 or UTF-16, with or without a byte order mark, with
 * any line ending. `what` names the file's role in errors, such as "motions file".
 * With `mayBeCutOff`, half a character at the end is dropped.
 */
export function readTextFile(
  path: string,
  what: string,
  maxBytes: number,
  { mayBeCutOff = false } = {},
): string {
  const stats = statInput(path, what);
  if (!stats.isFile()) throw new InputError(`the ${what} ${path} is not a file. Name a text file.`);
  if (stats.size > maxBytes) {
    throw new InputError(
      `the ${what} ${path} is over the limit of ${maxBytes / 2 ** 20} MiB. Use a smaller one.`,
    );
  }
  const text = decode(
    explainingFailure(path, what, () => readFileSync(path)),
    mayBeCutOff,
  );
  if (text === undefined || text.includes("\0")) {
    throw new InputError(`the ${what} ${path} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
  return text.replace(/\r\n?/g, "\n");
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

function decode(bytes: Buffer, stream: boolean): string | undefined {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes, { stream });
  } catch {
    return undefined;
  }
}

function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // With no mark, UTF-16 shows in the zero half of each ASCII character.
  const head = bytes.subarray(0, 4096);
  const zeros = head.filter((byte) => byte === 0).length;
  if (zeros === 0 || (zeros < head.length / 4 && isUtf8(bytes))) return "utf-8";
  // Some Chinese characters have a zero half too, on the other side. Spaces and line ends are sure.
  let lean = 0;
  for (let at = 0; at + 1 < head.length; at += 2) {
    lean += asciiWeight(head.readUInt16LE(at)) - asciiWeight(head.readUInt16BE(at));
  }
  return lean >= 0 ? "utf-16le" : "utf-16be";
}

function asciiWeight(unit: number): number {
  if (unit === 0x0a || unit === 0x20) return 100;
  return unit < 0x80 ? 1 : 0;
}
