// The records of a file, read as a stream: JSON values and the spans of a trace, or else what `plain.ts` makes of it.
import { JSONParser, type ParsedElementInfo } from "@streamparser/json";
import { InputError } from "../../../shared/input-error.ts";
import { textChunks } from "../../../shared/text/files.ts";
import { clip, errorText } from "../../../shared/text/strings.ts";
import { MAX_RECORDING_BYTES } from "../format.ts";
import { type FileRecord, FORMS, INPUT_FILE } from "./forms.ts";
import { plainRecords } from "./plain.ts";

/** The lists whose items are read as they end, and the fields that lead to them. */
const ENVELOPE =
  /^(data|batches|trace|traces|runs|child_runs|observations|results|spans|log_?records|(resource|scope|instrumentation_?library)_?(spans|logs))$/i;
const MAX_DEPTH = 200;

/** `isItem` tells the records that a larger document holds from its other parts. */
export function recordsIn(path: string, isItem: (value: unknown) => boolean): Iterable<FileRecord> {
  for (const chunk of textChunks(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    const start = chunk.trimStart();
    if (!start) continue;
    // A prompt may start with a bracket too, as in "[urgent] Where is my order?".
    const isJson = /^(\{\s*["'}]|\[\s*([[\]{"]|[\d\s,.]+\]\s*$|$))/.test(start);
    return isJson ? jsonRecords(path, isItem) : plainRecords(path);
  }
  throw new InputError(`${path} is empty. ${FORMS}`);
}

/** The items of an outermost array and the spans of a trace are each given as soon as they end. */
function* jsonRecords(path: string, isItem: (value: unknown) => boolean): Generator<FileRecord> {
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
    } else if (
      stack.every(({ key }) => typeof key !== "string" || ENVELOPE.test(key)) &&
      isItem(value)
    ) {
      found.push({ kind: "json", value: parent.pop(), place: place() });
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
