// Reads a provider's reply in Anthropic's Messages protocol.
import { addUsage, NO_USAGE } from "../../../../shared/agent/usage.ts";
import { reconcileUsage, tokenCount } from "../../../../shared/model/wire.ts";
import { isRecord } from "../../../../shared/text/strings.ts";
import { sum } from "../../../core/statistics.ts";
import {
  type Draft,
  type Fields,
  type ReplyReader,
  type Reported,
  recordsOf,
  stringOf,
} from "../../../traffic/response.ts";

/** `onEnd` is called once, as soon as the reply is complete. */
export const replyReader =
  (onEnd: (id: string, draft: Draft) => void): ReplyReader =>
  (draft, stream) => {
    let id = "";
    /** The calls by the index of their blocks. A hosted tool's call is not the client's to run. */
    const calls = new Map<unknown, { call: Draft["toolCalls"][number]; written: string }>();
    const counts: Fields = {};

    function addBlock(block: Fields, index?: unknown): void {
      if (block.type === "text") draft.text += stringOf(block.text);
      if (block.type === "thinking") draft.reasoning += stringOf(block.thinking);
      if (block.type !== "tool_use") return;
      const args = JSON.stringify(block.input ?? {});
      const call = { id: stringOf(block.id), name: stringOf(block.name), arguments: args };
      draft.toolCalls.push(call);
      calls.set(index, { call, written: "" });
    }

    function addDelta({ text, thinking, partial_json: json }: Fields, index: unknown): boolean {
      draft.text += stringOf(text);
      draft.reasoning += stringOf(thinking);
      const open = calls.get(index);
      if (open && json) {
        open.written += stringOf(json);
        open.call.arguments = open.written;
      }
      return Boolean(text || thinking || json);
    }

    return (body): boolean => {
      const message = isRecord(body.message) ? body.message : body;
      const delta = isRecord(body.delta) ? body.delta : {};
      if (isRecord(message.usage)) {
        // Each event has running totals. It may leave out those that have not changed, and some
        // servers write zeros for the whole input instead.
        const hasInput = Boolean(stepIn(message.usage).usage.input);
        for (const [name, value] of Object.entries(message.usage))
          counts[name] = value === 0 && !hasInput ? (counts[name] ?? 0) : (value ?? counts[name]);
        draft.reported = reportedIn(counts);
      }
      const stopReason = message.stop_reason ?? delta.stop_reason;
      draft.cutOff ||= stopReason === "max_tokens";
      id ||= stringOf(message.id);
      for (const block of recordsOf(message.content)) addBlock(block);
      if (isRecord(body.content_block)) addBlock(body.content_block, body.index);
      const ends = stream
        ? delta.stop_reason || body.type === "message_stop"
        : Array.isArray(body.content);
      if (ends && !draft.ended) {
        draft.ended = true;
        onEnd(id, draft);
      }
      return addDelta(delta, body.index);
    };
  };

/** The top level leaves out some steps that are billed, such as a compaction. `iterations` has them all. */
function reportedIn(counts: Fields): Reported {
  const top = stepIn(counts);
  const steps = recordsOf(counts.iterations).map(stepIn);
  const usage = steps.map((step) => step.usage).reduce(addUsage, NO_USAGE);
  if ((usage.input ?? 0) <= (top.usage.input ?? 0)) return top;
  return {
    usage,
    longWriteTokens: sum(steps.map(({ longWriteTokens = 0 }) => longWriteTokens)),
    mismatch: steps.find(({ mismatch }) => mismatch)?.mismatch,
  };
}

/** Anthropic's `input_tokens` leaves out what was read from the cache and written to it. */
function stepIn(counts: Fields): Reported {
  const byLifetime = isRecord(counts.cache_creation) ? counts.cache_creation : {};
  const long = tokenCount(byLifetime.ephemeral_1h_input_tokens);
  const listed = (long ?? 0) + (tokenCount(byLifetime.ephemeral_5m_input_tokens) ?? 0);
  const written = tokenCount(counts.cache_creation_input_tokens);
  const read = tokenCount(counts.cache_read_input_tokens);
  const uncached = tokenCount(counts.input_tokens);
  const reconciled = reconcileUsage({
    input: [uncached === null ? null : uncached + (read ?? 0) + Math.max(written ?? 0, listed)],
    output: [counts.output_tokens],
    cacheRead: [read, counts.cached_tokens],
    // A stream lists the lifetimes only at its start, so they may add up to less.
    cacheWrite: [written, listed > (written ?? 0) ? listed : null],
  });
  return { ...reconciled, longWriteTokens: long ?? undefined };
}
