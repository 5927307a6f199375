import { InputError } from "../../input-error.ts";

const PIECE = /(\s+)|'([^']*)'|"((?:\\["\\]|[^"])*)"|\\([\s"'])|([^"'])/gy;

/**
 * Splits at spaces outside quotes, and expands nothing. A backslash escapes only a quote or a
 * space (and itself, in double quotes), so that a Windows path can be typed as it is.
 */
export function splitCommandLine(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let read = 0;
  for (const [piece, space, single, double, escaped, plain] of line.matchAll(PIECE)) {
    read += piece.length;
    if (space) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else {
      word = (word ?? "") + (single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? plain);
    }
  }
  if (read < line.length) {
    throw new InputError("the command after --mcp stdio: has an open quote. Close it.");
  }
  return word === undefined ? words : [...words, word];
}
