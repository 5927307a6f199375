// `loop-bench import`: from the files that a team has to a recording of conversations.
import { renameSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { InputError } from "../../../shared/input-error.ts";
import { checkSize, readTextFile, statInput } from "../../../shared/text/files.ts";
import { errorText, isRecord } from "../../../shared/text/strings.ts";
import { Failure } from "../../core/failure.ts";
import { makeRoomFor } from "../../core/json-lines.ts";
import type { ToolSchema } from "../conversation.ts";
import { MAX_RECORDING_BYTES } from "../format.ts";
import { readTools } from "../messages.ts";
import { withoutNamedSecrets } from "../secrets.ts";
import type { Skipped } from "../skipped.ts";
import { type RecordingSize, RecordingWriter, startRecording } from "../writer.ts";
import { INPUT_FILE } from "./forms.ts";
import { Importer, type PairReader } from "./importer.ts";
import { Redaction } from "./redact.ts";

export interface ImportOptions {
  readonly out: string;
  /** A file of tool schemas, for conversations that hold none. */
  readonly tools?: string;
  /** The most conversations to take. */
  readonly limit?: number;
  readonly credit?: string;
  /** Whether e-mail addresses, phone numbers and card numbers are replaced. */
  readonly redact?: boolean;
  /** Whether a transcript may hold only the user's messages, each of which is then a turn. */
  readonly takesUnanswered?: boolean;
}

export interface Imported {
  readonly totals: RecordingSize;
  readonly skipped: Skipped;
  readonly doubts: Skipped;
  readonly redacted: Redaction["counts"] | undefined;
  readonly undescribedTools: readonly string[];
  readonly promptFiles: readonly string[];
}

const MAX_TOOLS_BYTES = 16 * 2 ** 20;

/** Writes the whole recording or nothing. */
export function importFiles(
  paths: readonly string[],
  options: ImportOptions,
  readPair: PairReader,
): Imported {
  const { out, limit = Number.POSITIVE_INFINITY, credit } = options;
  for (const path of paths) checkSize(path, INPUT_FILE, MAX_RECORDING_BYTES);
  const tools = options.tools === undefined ? [] : toolsIn(options.tools);
  makeRoomFor(out, "recording");
  const draft = `${out}.${process.pid}.part`;
  try {
    startRecording(draft, { credit, command: commandOf(paths, options) });
    const redaction = options.redact ? new Redaction() : undefined;
    const writer = new RecordingWriter(draft, (text) =>
      withoutNamedSecrets(redaction?.of(text) ?? text),
    );
    const importer = new Importer(writer, { ...options, tools, limit, readPair });
    for (const path of paths) importer.read(path);
    importer.end();
    const { cause } = writer.failure() ?? {};
    if (cause) {
      throw new Failure(`the disk refused a write to ${out} (${cause}). Check its free space.`);
    }
    if (statInput(draft, "recording").size > MAX_RECORDING_BYTES) {
      throw new InputError(
        `the recording would be over the limit of ${MAX_RECORDING_BYTES / 2 ** 20} MiB. Add --limit, or name fewer files.`,
      );
    }
    renameSync(draft, out);
    return {
      totals: writer.totals,
      skipped: importer.skipped,
      doubts: importer.doubts,
      redacted: redaction?.counts,
      undescribedTools: [...importer.undescribedTools],
      promptFiles: [...importer.promptFiles],
    };
  } finally {
    rmSync(draft, { force: true });
  }
}

function toolsIn(path: string): ToolSchema[] {
  const text = readTextFile(path, "tools file", MAX_TOOLS_BYTES);
  const remedy = 'Give a JSON array of tools, each with a "name" and its "parameters".';
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    throw new InputError(`the tools file ${path} is not JSON (${errorText(error)}). ${remedy}`);
  }
  const tools = readTools(isRecord(data) ? data.tools : data, (reason) => {
    throw new InputError(`the tools file ${path} holds ${reason}. ${remedy}`);
  });
  if (tools.length === 0) throw new InputError(`the tools file ${path} holds no tool. ${remedy}`);
  return tools;
}

/** Reports repeat it, so it names each file without its folder. */
function commandOf(paths: readonly string[], { out, tools, limit, redact }: ImportOptions): string {
  const files = paths.map((path) => basename(path));
  return [
    "loop-bench import",
    ...(files.length > 10 ? [...files.slice(0, 10), "..."] : files),
    ...(tools === undefined ? [] : ["--tools", basename(tools)]),
    ...(limit === undefined ? [] : ["--limit", limit]),
    ...(redact ? ["--redact"] : []),
    `--out ${basename(out)}`,
  ].join(" ");
}
