// A live model's replies and their timing, kept so that every loop can meet the same real text.
import { z } from "zod";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { InputError } from "../../shared/input-error.ts";
import { appendLine, readLines, startLines } from "../results/json-lines.ts";
import type { Heard } from "./live.ts";
import { play } from "./playback.ts";
import { Refusal } from "./request.ts";
import type { Backend, Call } from "./server.ts";

const RECORDING_FORMAT = 1;

const count = z.number().nullable();

const HeaderSchema = z.object({
  format: z.literal(RECORDING_FORMAT),
  kind: z.literal("recording"),
  date: z.string(),
  model: z.string(),
  stream: z.boolean(),
  motions: z.array(z.string()).min(1),
});

const LineSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("reply"),
    conversation: z.string(),
    call: z.int().positive(),
    status: z.int().min(200).max(599),
    headers: z.record(z.string(), z.string()),
    writes: z.array(z.object({ atMs: z.number(), text: z.string() })),
    broken: z.boolean().optional(),
    usage: z.object({ input: count, output: count, cacheRead: count, cacheWrite: count }),
  }),
  /** Follows the replies of a run that came to its end. Only such runs are played. */
  z.object({ type: z.literal("run"), id: z.string().regex(/^[\w-]+$/), number: z.int().min(0) }),
]);

type Header = z.output<typeof HeaderSchema>;

export interface RecordedRun {
  readonly id: string;
  /** The job number, which chose the motion and the cast. */
  readonly number: number;
}

export interface Recording extends Header {
  readonly runs: readonly RecordedRun[];
  /** The attempts at each call, by conversation and call number. */
  readonly replies: ReadonlyMap<string, readonly Heard[]>;
}

export function startRecording(
  path: string,
  about: Pick<Header, "model" | "stream" | "motions">,
): void {
  const date = new Date().toISOString();
  startLines(path, "recording", { format: RECORDING_FORMAT, kind: "recording", date, ...about });
}

export function recordReplies(path: string): (call: Call, heard: Heard) => void {
  return ({ conversation, number }, heard) =>
    appendLine(path, { type: "reply", conversation, call: number, ...heard });
}

export function recordRun(path: string, run: RecordedRun): void {
  appendLine(path, { type: "run", ...run });
}

export function readRecording(path: string): Recording {
  const { header, lines } = readLines(path, {
    what: "recording",
    format: RECORDING_FORMAT,
    header: HeaderSchema,
    line: LineSchema,
  });
  const runs = lines.filter((line) => line.type === "run");
  if (runs.length === 0) {
    throw new InputError(`the recording ${path} holds no finished debate. Record again.`);
  }
  const replies = lines.filter((line) => line.type === "reply");
  return { ...header, runs, replies: Map.groupBy(replies, (r) => `${r.conversation} ${r.call}`) };
}

/** Answers each call with what the provider sent for it, failed attempts too, at the same pace. */
export function recordedProvider({ replies }: Recording): Backend {
  return async ({ conversation, number, attempt, receivedAt }, response) => {
    // A run that plays a recorded one has the id "<its own>@<the recorded one's>".
    const attempts = replies.get(`${conversation.split("@").at(-1)} ${number}`);
    const heard = attempts?.[attempt - 1] ?? attempts?.at(-1);
    if (!heard) {
      throw new Refusal(
        400,
        "not_recorded",
        `The recording has no call ${number} of ${conversation}`,
      );
    }
    const latenessMs = await play(heard, receivedAt, response);
    return latenessMs === null ? { usage: NO_USAGE } : { usage: heard.usage, latenessMs };
  };
}
