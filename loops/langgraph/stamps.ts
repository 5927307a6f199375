// A checkpoint holds LangChain's messages, and a new process must get ours back from them. What an
// AIMessage has no field for goes in its `response_metadata`, where a provider's own notes would be.
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { z } from "zod";
import type { Approval } from "../../shared/agent/loop.ts";
import type { Message } from "../../shared/agent/messages.ts";
import type { Reply } from "../../shared/model/reply.ts";
import { checkFormat, damaged } from "../../shared/state/errors.ts";
import { ReplySchema, RunTotalsSchema } from "../../shared/state/lines.ts";
import type { SavedTotals } from "../../shared/state/saved-run.ts";
import { originalOf, pair, toLangChain } from "./messages.ts";
import { FORMAT } from "./stores.ts";

const StampSchema = ReplySchema.pick({ toolCalls: true, extra: true }).extend({
  cutOff: z.boolean(),
  books: RunTotalsSchema,
  verdict: z.enum(["approve", "reject"]).optional(),
});
const CHECKPOINT = "a saved checkpoint";

type Stamp = z.output<typeof StampSchema>;

export function stamped({ message, cutOff }: Reply, books: SavedTotals): AIMessage {
  const twin = toLangChain(message) as AIMessage;
  const { toolCalls, extra } = message;
  twin.response_metadata = { loop_bench: { format: FORMAT, toolCalls, extra, cutOff, books } };
  return twin;
}

/** It has the same id, so it takes the reply's place in the graph's state. */
export function withVerdict(reply: AIMessage, verdict: Approval): AIMessage {
  const { id, content, tool_calls, response_metadata } = reply;
  const loop_bench = { ...(response_metadata.loop_bench as object), verdict };
  return new AIMessage({ id, content, tool_calls, response_metadata: { loop_bench } });
}

/** Undefined for a message that no saved run got from the model. */
export function stampOf(twin: BaseMessage | undefined): Stamp | undefined {
  const stamp = (twin?.response_metadata as { loop_bench?: { format?: unknown } })?.loop_bench;
  if (!stamp) return undefined;
  checkFormat(CHECKPOINT, stamp.format, FORMAT);
  const parsed = StampSchema.safeParse(stamp);
  if (!parsed.success) throw damaged(CHECKPOINT, "a reply cannot be read");
  return parsed.data;
}

/** A thread's history. Delta messages come back with parallel results in the order of their tasks' ids. */
export function historyFrom(given: readonly Message[], twins: readonly BaseMessage[]): Message[] {
  const added = twins.slice(given.length).map(restored);
  for (const [at, reply] of added.entries()) {
    if (reply.role !== "assistant" || reply.toolCalls.length < 2) continue;
    const rank = (result: Message): number =>
      reply.toolCalls.findIndex(({ id }) => result.role === "tool" && id === result.callId);
    const results = added.slice(at + 1, at + 1 + reply.toolCalls.length);
    added.splice(at + 1, results.length, ...results.sort((a, b) => rank(a) - rank(b)));
  }
  return [...given, ...added];
}

/** A reply or a tool result of a saved run, whether this process made it or read it. */
export function restored(twin: BaseMessage): Message {
  const known = originalOf(twin);
  if (known) return known;
  const { text } = twin;
  if (ToolMessage.isInstance(twin)) {
    const isError = twin.status === "error";
    return pair({ role: "tool", callId: twin.tool_call_id, text, isError }, twin);
  }
  const stamp = stampOf(twin);
  if (!stamp) throw damaged(CHECKPOINT, "it holds a message that no run wrote");
  const { toolCalls, extra } = stamp;
  return pair({ role: "assistant", text, toolCalls, ...(extra && { extra }) }, twin);
}
