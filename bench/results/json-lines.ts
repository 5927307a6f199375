// Files that grow a line at a time, such as traces and recordings: a header, then one record a line.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { InputError } from "../../shared/input-error.ts";
import { explainingFailure, readTextFile } from "../../shared/text/files.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import { withoutSecrets } from "../terminal.ts";
import { checkStored } from "./version.ts";

export interface LinesFormat<Header, Line> {
  /** Such as "trace". */
  readonly what: string;
  readonly format: number;
  readonly header: z.ZodType<Header>;
  readonly line: z.ZodType<Line>;
}

const MAX_HEADER_BYTES = 2 ** 20;
const MAX_BYTES = 256 * 2 ** 20;

/** Starts a file with its header. One that holds more than such a header is never written over. */
export function startLines(path: string, what: string, header: object): void {
  explainingFailure(path, what, () => mkdirSync(dirname(path), { recursive: true }));
  if (existsSync(path) && !holdsNothing(path, what)) {
    throw new InputError(
      `the ${what} ${path} exists already. Name a new file, or delete that one.`,
    );
  }
  explainingFailure(path, what, () =>
    writeFileSync(path, `${withoutSecrets(JSON.stringify(header))}\n`),
  );
}

function holdsNothing(path: string, what: string): boolean {
  const { size } = statSync(path);
  if (size === 0 || size > MAX_HEADER_BYTES) return size === 0;
  const only = parseJson(explainingFailure(path, what, () => readFileSync(path, "utf8")));
  return isRecord(only) && only.kind === what;
}

/** Unbuffered, so that a crash loses no line that was written. */
export function appendLine(path: string, record: object): void {
  appendFileSync(path, `${withoutSecrets(JSON.stringify(record))}\n`);
}

/** A last line that a crash cut short is left out. Damage anywhere else is an error. */
export function readLines<Header, Line>(
  path: string,
  { what, format, header, line }: LinesFormat<Header, Line>,
): { header: Header; lines: Line[] } {
  const [first, ...rest] = readTextFile(path, what, MAX_BYTES, { mayBeCutOff: true })
    .split("\n")
    .flatMap((text, index) => (text.trim() ? [{ number: index + 1, data: parseJson(text) }] : []));
  if (rest.at(-1)?.data === undefined) rest.pop();
  const file = {
    name: `the ${what} ${path}`,
    format,
    remedy: `Name a ${what} that loop-bench wrote.`,
  };
  return {
    header: checkStored(header, first?.data, file),
    lines: rest.map(({ number, data }) =>
      checkStored(line, data, { ...file, name: `line ${number} of ${file.name}` }),
    ),
  };
}
