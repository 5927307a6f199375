// A live model's replies and their timing, kept so that every loop can meet the same real text.
import { basename } from "node:path";
import { z } from "zod";
import { NO_USAGE } from "../../shared/agent/usage.ts";
import { InputError } from "../../shared/input-error.ts";
import type { RecordedTask } from "../../shared/workloads/one-agent.ts";
import { appendLine, readLines, startLines } from "../results/json-lines.ts";
import { notify } from "../terminal.ts";
import type { Heard } from "./live.ts";
import { play } from "./playback.ts";
import { checkChatProtocol, Refusal } from "./request.ts";
import type { Backend, Call } from "./server.ts";

const RECORDING_FORMAT = 1;

const count = z.number().nullable();

const HeaderSchema = z.object({
  format: z.literal(RECORDING_FORMAT),
  kind: z.literal("recording"),
  date: z.string(),
  model: z.string(),
  stream: z.boolean(),
  motions: z.array(z.string()),
});

const text = z.string();

const TaskSchema = z.object({
  system: text,
  tools: z.array(
    z.object({ name: text, description: text, parameters: z.record(text, z.unknown()) }),
  ),
  messages: z.array(
    z.discriminatedUnion("role", [
      z.object({ role: z.literal("user"), text }),
      z.object({ role: z.literal("tool"), text, callId: text, isError: z.boolean() }),
      z.object({
        role: z.literal("assistant"),
        text,
        toolCalls: z.array(z.object({ id: text, name: text, arguments: text })),
      }),
    ]),
  ),
  results: z.array(z.object({ name: text, arguments: text, text })),
  calls: z.int().positive(),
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
  z.object({
    type: z.literal("run"),
    id: z.string().regex(/^[\w-]+$/),
    number: z.int().min(0),
    workload: text.optional(),
    task: TaskSchema.optional(),
    stream: z.boolean().optional(),
  }),
]);

type Header = z.output<typeof HeaderSchema>;

export interface RecordedRun {
  readonly id: string;
  /** The job number, which chose the motion and the cast. */
  readonly number: number;
  /** The name of the workload file that it ran. With neither this nor a task, it is a debate. */
  readonly workload?: string;
  /** Of a run of somebody's agent, with the form of its replies. */
  readonly task?: RecordedTask;
  readonly stream?: boolean;
}

export interface Recording extends Header {
  /** The file, without its folder. */
  readonly name: string;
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
  const all = lines.filter((line) => line.type === "run");
  if (all.length === 0) {
    throw new InputError(`the recording ${path} holds no finished run. Record again.`);
  }
  // A loop is measured in one form, and an agent's traffic may hold both.
  const streamed = all.filter(({ stream = header.stream }) => stream);
  const stream = 2 * streamed.length > all.length;
  const runs = all.filter((run) => (run.stream ?? header.stream) === stream);
  if (runs.length < all.length) {
    notify(
      `Left out: the ${stream ? "plain" : "streamed"} runs of the recording, ${all.length - runs.length} of ${all.length}.`,
    );
  }
  const replies = Map.groupBy(
    lines.filter((line) => line.type === "reply"),
    ({ conversation, call }) => `${conversation} ${call}`,
  );
  return { ...header, name: basename(path), stream, runs, replies };
}

export function holdsDebates({ runs }: Recording): boolean {
  return runs.every(({ workload, task }) => !workload && !task);
}

export function refuseOtherThanDebates(recording: Recording): void {
  if (holdsDebates(recording)) return;
  throw new InputError(
    `the recording ${recording.name} holds no debates. Play it with --workload FILE or --suite workload.`,
  );
}

/** Answers each call with what the provider sent for it, failed attempts too, at its pace or at once. */
export function recordedProvider({ replies }: Recording, instant = false): Backend {
  return async ({ conversation, number, attempt, receivedAt, request }, response) => {
    checkChatProtocol(request);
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
    const writes = instant ? heard.writes.map(({ text }) => ({ atMs: 0, text })) : heard.writes;
    const latenessMs = await play({ ...heard, writes }, receivedAt, response);
    return latenessMs === null ? { usage: NO_USAGE } : { usage: heard.usage, latenessMs };
  };
}
