// Files that grow a line at a time, such as traces and recordings: a header, then one record a line.
import {
  appendFileSync,
  existsSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { InputError } from "../../shared/input-error.ts";
import { explainingFailure, textLines } from "../../shared/text/files.ts";
import { errorText, isRecord, parseJson } from "../../shared/text/strings.ts";
import { makeFolder } from "./own-files.ts";
import { withoutSecrets } from "./terminal.ts";
import { checkStored } from "./version.ts";

export interface LinesFormat<Header, Line> {
  /** Such as "trace". */
  readonly what: string;
  readonly format: number;
  readonly maxBytes: number;
  readonly header: z.ZodType<Header>;
  readonly line: z.ZodType<Line>;
  /** What to do about a file that is not one of these. */
  readonly remedy?: string;
  /** Is told when the last line is left out. */
  readonly tell?: (notice: string) => void;
}

const MAX_HEADER_BYTES = 2 ** 20;
const MAX_WAITING_CHARS = 16 * 2 ** 20;

/** Starts a file with its header. */
export function startLines(path: string, what: string, header: object): void {
  makeRoomFor(path, what);
  explainingFailure(path, what, () => writeFileSync(path, lineOf(header)));
}

/** Makes the file's folder. A file that holds more than a header is never written over. */
export function makeRoomFor(path: string, what: string): void {
  makeFolder(dirname(path), `${what}'s folder`);
  if (existsSync(path) && !holdsNothing(path, what)) {
    throw new InputError(
      `the ${what} ${path} exists already. Name a new file, or delete that one.`,
    );
  }
}

function holdsNothing(path: string, what: string): boolean {
  const { size } = statSync(path);
  if (size === 0 || size > MAX_HEADER_BYTES) return size === 0;
  const only = parseJson(explainingFailure(path, what, () => readFileSync(path, "utf8")));
  return isRecord(only) && only.kind === what;
}

function lineOf(record: object): string {
  return `${withoutSecrets(JSON.stringify(record))}\n`;
}

/**
 * Adds lines to a file at once, so that a crash loses none, and never throws. Lines that the disk
 * refuses wait for the next write. The file thus holds whole lines, in order, with no gap.
 */
export class LineAppender {
  readonly #path: string;
  #size: number;
  #waiting = "";
  #full = false;
  #cause: string | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#size = statSync(path).size;
  }

  append(records: readonly object[]): void {
    this.#full ||= this.#waiting.length > MAX_WAITING_CHARS;
    if (!this.#full) this.#waiting += records.map(lineOf).join("");
    if (!this.#waiting) return;
    try {
      if (this.#cause) truncateSync(this.#path, this.#size); // A failed write leaves part of a line.
      appendFileSync(this.#path, this.#waiting);
      this.#size += Buffer.byteLength(this.#waiting);
      this.#waiting = "";
    } catch (error) {
      this.#cause ??= errorText(error);
    }
  }

  /** Gives undefined while no write has failed. `whole` says that a later write made up for it. */
  get failure(): { readonly cause: string; readonly whole: boolean } | undefined {
    if (this.#cause === undefined) return undefined;
    return { cause: this.#cause, whole: !this.#waiting && !this.#full };
  }
}

/**
 * The lines are read as they are taken. A last line that a crash cut short is left out. Damage
 * anywhere else is an error.
 */
export function readLines<Header, Line>(
  path: string,
  { what, format, maxBytes, header, line, remedy, tell }: LinesFormat<Header, Line>,
): { header: Header; lines: Generator<Line> } {
  const file = {
    name: `the ${what} ${path}`,
    format,
    remedy: remedy ?? `Name a ${what} that loop-bench wrote.`,
  };
  function* records(): Generator<Header | Line> {
    let schema: z.ZodType<Header | Line> = header;
    let number = 0;
    let damaged: string | undefined;
    for (const text of textLines(path, what, maxBytes, { mayBeCutOff: true })) {
      number++;
      if (!text.trim()) continue;
      if (damaged) checkStored(line, undefined, { ...file, name: damaged });
      const data = parseJson(text);
      const name = schema === header ? file.name : `line ${number} of ${file.name}`;
      if (data === undefined && schema === line) damaged = name;
      else yield checkStored(schema, data, { ...file, name });
      schema = line;
    }
    if (schema === header) checkStored(header, undefined, file);
    if (damaged) tell?.(`The last line, ${damaged}, is cut short and was left out.`);
  }
  const all = records();
  return { header: all.next().value as Header, lines: all as Generator<Line> };
}
