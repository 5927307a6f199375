// The lines that a trace and a journal have in common, and the totals that a saved reply carries.
import { z } from "zod";

const fields = z.record(z.string(), z.unknown());
const count = z.number().nullable();

export const CallSchema = z.object({
  id: z.string(),
  name: z.string(),
  arguments: z.string(),
  unreadable: z.string().optional(),
  extra: fields.optional(),
});
export const ReplySchema = z.object({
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
export const MessageSchema = z.union([UserSchema, ReplySchema, ResultSchema]);
const UsageSchema = z.object({ input: count, output: count, cacheRead: count, cacheWrite: count });

/** `run` is the key of the agent run. `atMs` counts from the start of the process's writing. */
export const Line = z.object({ atMs: z.number(), run: z.string() });

export const ReplyLine = Line.extend({
  type: z.literal("reply"),
  message: ReplySchema,
  usage: UsageSchema,
  cutOff: z.boolean(),
});
export const ResultLine = Line.extend({ type: z.literal("tool_result"), message: ResultSchema });
export const EndLine = Line.extend({
  type: z.literal("end"),
  stop: z.string(),
  error: z.string().optional(),
});

export const RunTotalsSchema = z.object({
  input: z.string(),
  modelCalls: z.number(),
  retries: z.number(),
  modelMs: z.number(),
  waitMs: z.number(),
  elapsedMs: z.number(),
  usage: UsageSchema,
  view: z.object({ messages: z.array(MessageSchema), covers: z.int() }).optional(),
  cost: count,
});
