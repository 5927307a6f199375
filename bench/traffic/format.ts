// The lines of a recording, in every format. docs/formats.md describes them.
import { z } from "zod";

export const RECORDING_FORMAT = 3;
export const MAX_RECORDING_BYTES = 2 ** 30;

const text = z.string();
const index = z.int().min(0);
const count = z.number().nullable();
const ms = z.number().min(0);

export const HeaderSchema = z.object({
  format: z.literal([1, 2, RECORDING_FORMAT]),
  kind: z.literal("recording"),
  date: text,
  model: text.optional(),
  /** Whose data it is. Reports repeat this, and the command that imported it. */
  credit: text.optional(),
  command: text.optional(),
  /** A recording of runs has these two, which its runs are repeated with. */
  stream: z.boolean().optional(),
  motions: z.array(text).optional(),
  /** It is set where its runs spoke the Responses API, and not chat completions. */
  api: z.literal("responses").optional(),
});

const UsageSchema = z.object({ input: count, output: count, cacheRead: count, cacheWrite: count });

/** Wherever a text is a number, it is the `id` of an earlier `text` line. */
const ReplyMessageSchema = z.object({
  role: z.literal("assistant"),
  text: index,
  toolCalls: z.array(z.object({ id: text, name: text, arguments: index })),
});

const MessageSchema = z.discriminatedUnion("role", [
  z.object({ role: z.enum(["user", "tool"]), text: index }),
  ReplyMessageSchema,
]);

const ReplySchema = z.object({
  message: ReplyMessageSchema,
  reasoning: index.optional(),
  cutOff: z.boolean().optional(),
  stream: z.boolean().optional(),
  chunks: z.int().positive().optional(),
  pace: z.object({ totalMs: ms, firstMs: ms.optional() }).optional(),
  usage: UsageSchema.optional(),
  reasoningTokens: index.optional(),
  /** This text is the JSON of a `NativeSchema`. */
  native: index.optional(),
});

export const NativeSchema = z.object({
  path: text,
  parts: z.array(z.record(text, z.unknown())),
  stopReason: text.optional(),
});

const ToolSchemaSchema = z.object({
  name: text,
  description: text,
  parameters: z.record(text, z.unknown()),
});

/** In format 1, the gateway kept each turn of an agent as a run with such a task. */
const TaskSchema = z.object({
  system: text,
  tools: z.array(ToolSchemaSchema),
  messages: z.array(
    z.discriminatedUnion("role", [
      z.object({ role: z.literal("user"), text }),
      z.object({ role: z.literal("tool"), text, callId: text }),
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

const ResponseSchema = z.object({
  status: z.int().min(200).max(599),
  headers: z.record(text, text),
  writes: z.array(z.object({ atMs: z.number(), text })).readonly(),
  broken: z.boolean().optional(),
  usage: UsageSchema,
});

/** An attempt at a call of a run is known by the loop's key for it and the number of the call. */
const attempt = { conversation: text, call: z.int().positive() };

export const LineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), id: index, text }),
  z.object({ type: z.literal("tool"), id: index, ...ToolSchemaSchema.shape }),
  z.object({
    type: z.literal("setup"),
    id: index,
    system: index,
    tools: z.array(index),
    format: text.optional(),
  }),
  z.object({
    type: z.literal("messages"),
    conversation: index,
    /** No two threads of a recording have the same. A conversation's only thread needs none. */
    thread: index.optional(),
    messages: z.array(MessageSchema),
    setup: index.optional(),
    call: z
      .object({
        setup: index,
        model: text.optional(),
        sent: z.array(z.union([z.tuple([index, index]), MessageSchema])).optional(),
        reply: ReplySchema,
        /** Without it, as in format 2, a turn begins with each call that follows a user message. */
        turn: index.optional(),
        atMs: z.number().optional(),
        toolMs: z.array(ms).optional(),
        answers: z.boolean().optional(),
        late: z.boolean().optional(),
      })
      .optional(),
  }),
  /** A conversation that has these has one for each turn, in order. */
  z.object({
    type: z.literal("turn"),
    conversation: index,
    messages: z.array(MessageSchema),
    answer: index.optional(),
    shown: z.boolean().optional(),
  }),
  /** What seemed a conversation of its own proved to be a part of a turn of another. */
  z.object({ type: z.literal("moved"), conversation: index, into: index, turn: index }),
  z.object({
    type: z.literal("outside"),
    /** A request that belongs to no turn, such as one at the agent's start, has neither. */
    conversation: index.optional(),
    turn: index.optional(),
    host: text,
    text,
    key: text,
    values: z.array(z.int()).readonly(),
    ...ResponseSchema.pick({ status: true, headers: true }).shape,
    writes: z.array(z.object({ atMs: ms, text: index })),
    encoding: z.literal("base64").optional(),
    open: z.boolean().optional(),
    echoes: z
      .array(z.tuple([index, text]).readonly())
      .readonly()
      .optional(),
  }),
  /** The agent needs this variable to be set, and its value was a secret. */
  z.object({ type: z.literal("variable"), name: text.regex(/^\w+$/) }),
  z.object({ type: z.literal("reply"), ...attempt, ...ResponseSchema.shape }),
  z.object({ type: z.literal("streamed"), ...attempt, reply: ReplySchema }),
  /** Follows the replies of a run that came to its end. Only such runs are played. */
  z.object({
    type: z.literal("run"),
    id: text.regex(/^[\w-]+$/),
    number: index,
    workload: text.optional(),
    task: TaskSchema.optional(),
  }),
]);

export type Header = z.output<typeof HeaderSchema>;
export type Line = z.output<typeof LineSchema>;
export type StoredMessage = z.output<typeof MessageSchema>;
export type StoredReply = z.output<typeof ReplySchema>;
export type Task = z.output<typeof TaskSchema>;

/** A response as the provider sent it, and what it says that the call used. */
export type RawResponse = z.output<typeof ResponseSchema>;
