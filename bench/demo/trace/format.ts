// A trace is JSON Lines: a header, then one event a line. docs/formats.md describes it.
import { z } from "zod";
import {
  CallSchema,
  EndLine,
  Line,
  MessageSchema,
  ReplyLine,
  ResultLine,
} from "../../../shared/state/lines.ts";
import { readLines } from "../../core/json-lines.ts";
import { TaskSchema } from "./tasks.ts";

export const TRACE_FORMAT = 1;

const fields = z.record(z.string(), z.unknown());

const HeaderSchema = z.object({
  format: z.literal(TRACE_FORMAT),
  kind: z.literal("trace"),
  date: z.string(),
  loop: z.string(),
  model: z.string(),
  task: TaskSchema,
  tools: z.array(z.object({ name: z.string(), description: z.string(), parameters: fields })),
  stream: z.boolean(),
  maxSteps: z.int().positive().optional(),
  context: z
    .object({ maxTokens: z.int().positive(), strategy: z.enum(["trim", "summarise"]) })
    .optional(),
});

export const LineSchema = z.discriminatedUnion("type", [
  /** `messages` are those of the request that no earlier line holds. */
  Line.extend({
    type: z.literal("start"),
    system: z.string(),
    messages: z.array(MessageSchema),
  }),
  Line.extend({
    type: z.literal("step"),
    step: z.number(),
    purpose: z.string().optional(),
    promptDigest: z.string().optional(),
  }),
  Line.extend({ type: z.literal("delta"), kind: z.string(), text: z.string() }),
  Line.extend({
    type: z.literal("retry"),
    attempt: z.number(),
    reason: z.string(),
    waitMs: z.number(),
  }),
  ReplyLine,
  Line.extend({ type: z.literal("tool_call"), call: CallSchema }),
  ResultLine,
  Line.extend({
    type: z.literal("compaction"),
    cause: z.string(),
    strategy: z.string(),
    dropped: z.number(),
    tokensBefore: z.number(),
    tokensAfter: z.number(),
  }),
  EndLine,
  /** The last line of a trace that is whole. Its `run` is empty, and its `stop` is the task's. */
  Line.extend({ type: z.literal("finish"), stop: z.string() }),
]);

export type TraceHeader = z.output<typeof HeaderSchema>;
export type TraceLine = z.output<typeof LineSchema>;

export interface Trace {
  readonly header: TraceHeader;
  readonly lines: readonly TraceLine[];
}

export function readTrace(path: string): Trace {
  const { header, lines } = readLines(path, {
    what: "trace",
    format: TRACE_FORMAT,
    maxBytes: 256 * 2 ** 20,
    header: HeaderSchema,
    line: LineSchema,
  });
  return { header, lines: [...lines] };
}
