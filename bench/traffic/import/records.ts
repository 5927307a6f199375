// The records of a file, read as a stream: JSON values, the spans of a trace, or lines of text.
import { JSONParser, type ParsedElementInfo } from "@streamparser/json";
import { InputError } from "../../../shared/input-error.ts";
import { textChunks, textLines } from "../../../shared/text/files.ts";
import { clip, errorText, isRecord, parseJson } from "../../../shared/text/strings.ts";
import { MAX_RECORDING_BYTES } from "../format.ts";

export interface FileRecord {
  readonly kind: "json" | "span" | "prompt";
  readonly value: unknown;
  /** Such as "line 7" or "item 3". */
  readonly place: string;
}

export const INPUT_FILE = "input file";
export const FORMS =
  "Give chat transcripts, an OpenTelemetry export, request and response pairs, or prompts, one a line. docs/recordings.md describes each.";

const SPAN_LISTS = /^(scope|instrumentation_?library)_?spans$/i;
const MAX_DEPTH = 200;

export function recordsIn(path: string): Iterable<FileRecord> {
  for (const chunk of textChunks(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    const start = chunk.trimStart();
    if (!start) continue;
    if (/^<(!doctype|\?xml|html)/i.test(start)) {
      throw new InputError(`${path} is HTML or XML, as its first line shows. ${FORMS}`);
    }
    // A prompt may start with a bracket too, as in "[urgent] Where is my order?".
    const isJson = /^(\{\s*["'}]|\[\s*([[\]{"]|[\d\s,.]+\]\s*$|$))/.test(start);
    return isJson ? jsonRecords(path) : prompts(path);
  }
  throw new InputError(`${path} is empty. ${FORMS}`);
}

function* prompts(path: string): Generator<FileRecord> {
  let number = 0;
  for (const line of textLines(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    const value = line.trim();
    number++;
    if (opensRecords(value)) {
      throw new InputError(
        `${path} starts as text, but line ${number} is JSON. Remove the lines that are not JSON, or keep only prompts.`,
      );
    }
    if (value) yield { kind: "prompt", value, place: `line ${number}` };
  }
}

/** Whether a line is a whole record or list of records, or the first line of an indented one. */
function opensRecords(line: string): boolean {
  if (/^[[{\s]+$/.test(line)) return true;
  return /^\[?\s*\{/.test(line) && [parseJson(line)].flat().some(isRecord);
}

/** The items of an outermost array and the spans of a trace are each given as soon as they end. */
function* jsonRecords(path: string): Generator<FileRecord> {
  const parser = new JSONParser({ separator: "" });
  const found: FileRecord[] = [];
  let line = 1;
  let item = 0;
  const place = (): string => (item > 0 ? `line ${line}, item ${item}` : `line ${line}`);
  let inValue = false;
  let startLine = 1;

  parser.onValue = ({ value, parent, stack }: ParsedElementInfo): void => {
    if (stack.length > MAX_DEPTH) throw new Error(`it is nested over ${MAX_DEPTH} levels deep`);
    if (!inValue) startLine = line;
    inValue = stack.length > 0;
    if (stack.length === 0) {
      // The items of an array have been taken out, and the empty array marks its end.
      found.push({ kind: "json", value, place: `line ${startLine}` });
      item = 0;
    } else if (!Array.isArray(parent)) return;
    else if (stack.length === 1) {
      item++;
      found.push({ kind: "json", value: parent.pop(), place: `item ${item}` });
    } else if (stack.at(-1)?.key === "spans" && SPAN_LISTS.test(String(stack.at(-3)?.key))) {
      found.push({ kind: "span", value: parent.pop(), place: place() });
    }
  };

  const failure = (what: string): InputError => {
    const where = item > 0 ? `line ${line}, after item ${item}` : `line ${line}`;
    return new InputError(`${path} is not valid JSON at ${where}: ${what} Correct it there.`);
  };
  let ended = false;
  for (const chunk of textChunks(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    for (const text of chunk.split(/(?<=\n)/)) {
      if (!text) continue;
      if (ended) line++;
      ended = text.endsWith("\n");
      try {
        parser.write(text);
      } catch (error) {
        throw failure(
          `${clip(errorText(error).replace(/ (at (chunk )?position|in state).*/s, ""), 80)}.`,
        );
      }
    }
    yield* found.splice(0);
  }
  try {
    parser.end();
  } catch {
    throw failure("the file ends in the middle of a value, so it may have been cut off.");
  }
  yield* found;
}
