// Files that are not JSON: a table of messages, a list of prompts, or a form that is refused.
import { extname } from "node:path";
import { CsvError, parse } from "csv-parse/sync";
import { InputError } from "../../../shared/input-error.ts";
import { textLines } from "../../../shared/text/files.ts";
import { isRecord, parseJson } from "../../../shared/text/strings.ts";
import { MAX_RECORDING_BYTES } from "../format.ts";
import { type FileRecord, FORMS, INPUT_FILE } from "./forms.ts";
import { columnOf } from "./rows.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** A table's header and a file's form show in this many lines. */
const FIRST_LINES = 20;
const BATCH_CHARS = 2 ** 18;
const AS_ROWS =
  "Export the messages as CSV or JSON Lines, with the columns session, role and content.";
const AS_PAIRS =
  'Write each call as a line of JSON with its "request" and "response", or let loop-bench record the agent.';

/** Each is known by its file's ending, or by a line or by most lines of its beginning. */
const REFUSED: readonly {
  name: string;
  ending?: RegExp;
  line?: RegExp;
  lines?: RegExp;
  remedy: string;
}[] = [
  { name: "a VCR cassette in YAML", line: /^(http_)?interactions:\s*$/, remedy: AS_PAIRS },
  { name: "HTML or XML", line: /^\s*<(!doctype|\?xml|html)/i, remedy: FORMS },
  {
    name: "YAML",
    ending: /^\.ya?ml$/,
    lines: /^(---|\s*(- )?[\w-]+:|\s*- [\w-]+: .*|\s+[\w-]+: .*)\s*$/,
    remedy: `Convert it to JSON. ${FORMS}`,
  },
  {
    name: "a table with no columns for role and content",
    ending: /^\.[ct]sv$/,
    lines: /^(?![[{])[^\s,;]*([,;\t][^\s,;][^,;\t]*){2,}$/,
    remedy: AS_ROWS,
  },
  {
    name: "a program's log",
    ending: /^\.log$/,
    lines: /^\W?(\d{4}-\d\d-\d\d[T ]\d\d:|(INFO|DEBUG|WARN(ING)?|ERROR)\b)/,
    remedy: FORMS,
  },
  {
    name: "a chat as text",
    lines: /^(user|human|assistant|ai|system|customer|agent|bot):/i,
    remedy: AS_ROWS,
  },
];

export function plainRecords(path: string): Iterable<FileRecord> {
  const first: string[] = [];
  for (const line of textLines(path, INPUT_FILE, MAX_RECORDING_BYTES))
    if (first.push(line) === FIRST_LINES) break;
  for (const [at, line] of first.entries()) {
    const names = (delimiter: string): unknown[] => line.split(delimiter).map(columnOf);
    const delimiter = DELIMITERS.find((one) =>
      ["role", "content"].every((name) => names(one).includes(name)),
    );
    if (delimiter) return rows(path, delimiter, at + 1);
  }
  const [ending, filled] = [extname(path).toLowerCase(), first.filter((line) => line.trim())];
  const refused = REFUSED.find(
    (form) =>
      form.ending?.test(ending) ||
      filled.some((line) => form.line?.test(line)) ||
      (filled.length > 1 &&
        filled.filter((line) => form.lines?.test(line)).length > filled.length / 2),
  );
  if (refused)
    throw new InputError(
      `${path} is ${refused.name}, which import does not read. ${refused.remedy}`,
    );
  return prompts(path, ["", ".txt", ".text"].includes(ending));
}

function* rows(path: string, delimiter: string, headerLine: number): Generator<FileRecord> {
  let [number, names]: [number, (string | undefined)[]] = [headerLine - 1, []];
  for (const cells of cellsIn(path, delimiter, headerLine)) {
    const place = `row ${++number}`;
    if (number === headerLine) names = cells.map(columnOf);
    if (cells.slice(names.length).some((cell) => cell.trim())) {
      throw new InputError(
        `${place} of ${path} has more cells than its header. Put quotes around a text that holds "${delimiter}".`,
      );
    }
    const cell = (name: string): string | undefined =>
      names.includes(name) ? (cells[names.indexOf(name)]?.trim() ?? "") : undefined;
    const value = {
      session: cell("session"),
      role: cell("role"),
      content: cell("content"),
      time: cell("time"),
    };
    if ((value.role || value.content) && columnOf(value.role ?? "") !== "role")
      yield { kind: "json", value, place };
  }
}

/** Parses a batch of lines at a time. One that ends inside quotes waits for more. */
function* cellsIn(path: string, delimiter: string, fromLine: number): Generator<string[]> {
  let [batch, number, enough] = ["", 0, BATCH_CHARS];
  const take = (isLast: boolean): string[][] => {
    try {
      const all = parse(batch, {
        delimiter,
        relax_column_count: true,
        relax_quotes: true,
        ltrim: true,
      });
      [batch, enough] = ["", BATCH_CHARS];
      return all;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      if (isLast)
        throw new InputError(
          `${path} has a quote that is never closed. Close it, or save the file again as CSV.`,
        );
      enough *= 2;
      return [];
    }
  };
  for (const line of textLines(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    if (++number >= fromLine) batch += `${line}\n`;
    if (batch.length > enough) yield* take(false);
  }
  yield* take(true);
}

function* prompts(path: string, isNamedAsText: boolean): Generator<FileRecord> {
  let number = 0;
  for (const line of textLines(path, INPUT_FILE, MAX_RECORDING_BYTES)) {
    const value = line.trim();
    number++;
    if (opensRecords(value)) {
      throw new InputError(
        `${path} starts as text, but line ${number} is JSON. Remove the lines that are not JSON, or keep only prompts.`,
      );
    }
    if (value && isNamedAsText) yield { kind: "prompt", value, place: `line ${number}` };
  }
  if (!isNamedAsText)
    throw new InputError(
      `${path} is in no form that import reads. If each line is a prompt, name it .txt. ${FORMS}`,
    );
}

/** Whether a line is a whole record or list of records, or the first line of an indented one. */
function opensRecords(line: string): boolean {
  if (/^[[{\s]+$/.test(line)) return true;
  return /^\[?\s*\{/.test(line) && [parseJson(line)].flat().some(isRecord);
}
