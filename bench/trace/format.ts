// A trace is JSON Lines: a header, then one event a line. docs/formats.md describes it.
import { z } from "zod";
import { readLines } from "../results/json-lines.ts";
import { TaskSchema } from "../tasks.ts";

export const TRACE_FORMAT = 1;

const fields = z.record(z.string(), z.unknown());
const count = z.number().nullable();

const CallSchema = z.object({
  id: z.string(),
  name: z.string(),
  arguments: z.string(),
  unreadable: z.string().optional(),
  extra: fields.optional(),
});
const ReplySchema = z.object({
  role: z.literal("assistant"),
  text: z.string(),
  toolCalls: z.array(CallSchema),
  extra: fields.optional(),
});
const ResultSchema = z.object({
  role: z.literal("tool"),
  callId: z.string(),
  text: z.string(),
  isError: z.boolean(),
});
const UserSchema = z.object({ role: z.literal("user"), text: z.string() });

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

/** `run` is the key of the agent run. `atMs` counts from the start of the trace. */
const Event = z.object({ atMs: z.number(), run: z.string() });

export const LineSchema = z.discriminatedUnion("type", [
  /** `messages` are those of the request that no earlier line holds. */
  Event.extend({
    type: z.literal("start"),
    system: z.string(),
    messages: z.array(z.union([UserSchema, ReplySchema, ResultSchema])),
  }),
  Event.extend({
    type: z.literal("step"),
    step: z.number(),
    purpose: z.string().optional(),
    promptDigest: z.string().optional(),
  }),
  Event.extend({ type: z.literal("delta"), kind: z.string(), text: z.string() }),
  Event.extend({
    type: z.literal("retry"),
    attempt: z.number(),
    reason: z.string(),
    waitMs: z.number(),
  }),
  Event.extend({
    type: z.literal("reply"),
    message: ReplySchema,
    usage: z.object({ input: count, output: count, cacheRead: count, cacheWrite: count }),
    cutOff: z.boolean(),
  }),
  Event.extend({ type: z.literal("tool_call"), call: CallSchema }),
  Event.extend({ type: z.literal("tool_result"), message: ResultSchema }),
  Event.extend({
    type: z.literal("compaction"),
    cause: z.string(),
    strategy: z.string(),
    dropped: z.number(),
    tokensBefore: z.number(),
    tokensAfter: z.number(),
  }),
  Event.extend({ type: z.literal("end"), stop: z.string(), error: z.string().optional() }),
  /** The last line of a trace that is whole. Its `run` is empty, and its `stop` is the task's. */
  Event.extend({ type: z.literal("finish"), stop: z.string() }),
]);

export type TraceHeader = z.output<typeof HeaderSchema>;
export type TraceLine = z.output<typeof LineSchema>;

export interface Trace {
  readonly header: TraceHeader;
  readonly lines: readonly TraceLine[];
}

export function readTrace(path: string): Trace {
  return readLines(path, {
    what: "trace",
    format: TRACE_FORMAT,
    header: HeaderSchema,
    line: LineSchema,
  });
}
