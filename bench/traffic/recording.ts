// Reads a recording of any format, a line at a time.
import { basename } from "node:path";
import { InputError } from "../../shared/input-error.ts";
import { readLines } from "../core/json-lines.ts";
import { notify } from "../core/terminal.ts";
import {
  type Conversation,
  callsOf,
  type RecordedOutside,
  type RecordedReply,
} from "./conversation.ts";
import {
  HeaderSchema,
  LineSchema,
  MAX_RECORDING_BYTES,
  type RawResponse,
  RECORDING_FORMAT,
} from "./format.ts";
import { Reader, type RecordedRun } from "./reader.ts";

export type { RecordedRun };

interface RecordingFile {
  readonly path: string;
  /** The file, without its folder. */
  readonly name: string;
  readonly model: string;
  /** Whether most of its replies were streamed. */
  readonly stream: boolean;
}

/** `record`, `import` and `gateway --record` write this kind. Any client can play it. */
export interface ConversationRecording extends RecordingFile {
  readonly holds: "conversations";
  readonly conversations: readonly Conversation[];
  /** All outside requests, those of the conversations too. */
  readonly outside: readonly RecordedOutside[];
  /** The variables in which the agent had the keys for those. */
  readonly variables: readonly string[];
  /** Whether any reply has a recorded pace. */
  readonly paced: boolean;
  readonly credit?: string;
  readonly command?: string;
}

/** `run --live --record` writes this kind. Only the workload that made it can play it. */
export interface RunRecording extends RecordingFile {
  readonly holds: "runs";
  readonly api?: "responses";
  readonly motions: readonly string[];
  /** Whether the model was held to the debate's rules, as it is from format 3 on. A replay must reject the same replies. */
  readonly enforcesRules: boolean;
  readonly runs: readonly RecordedRun[];
  /** The attempts at each call, by the loop's key and the call's number. */
  readonly replies: ReadonlyMap<string, readonly (RawResponse | RecordedReply)[]>;
}

export type Recording = ConversationRecording | RunRecording;

export function readRecording(path: string, tell: (notice: string) => void = notify): Recording {
  const { header, lines } = readLines(path, {
    what: "recording",
    format: RECORDING_FORMAT,
    maxBytes: MAX_RECORDING_BYTES,
    header: HeaderSchema,
    line: LineSchema,
    remedy: "Name a recording that loop-bench wrote. loop-bench import makes one from other files.",
    tell,
  });
  const reader = new Reader(path);
  for (const line of lines) reader.read(line);
  const { runs, replies, conversations, outside, variables } = reader;
  const file = { path, name: basename(path), model: header.model ?? "recorded" };
  if (runs.length > 0) {
    const { stream = false, motions = [], api } = header;
    const enforcesRules = header.format >= 3;
    return { ...file, holds: "runs", stream, motions, enforcesRules, api, runs, replies };
  }
  if (conversations.length === 0) {
    throw new InputError(
      `the recording ${path} holds no conversation and no finished run. Record again.`,
    );
  }
  const calls = conversations.flatMap(callsOf);
  return {
    ...file,
    holds: "conversations",
    conversations,
    outside,
    variables,
    model:
      (calls.find(({ answers }) => answers) ?? calls.find(({ model }) => model))?.model ??
      file.model,
    stream: 2 * calls.filter(({ reply }) => reply.stream).length > calls.length,
    paced: calls.some(({ reply }) => reply.pace),
    credit: header.credit,
    command: header.command,
  };
}

export function holdsDebates(recording: Recording): boolean {
  return recording.holds === "runs" && recording.runs.every(({ workload }) => !workload);
}
