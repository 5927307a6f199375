// Reads a provider's reply in Anthropic's Messages protocol.
import { addUsage, NO_USAGE } from "../../../../shared/agent/usage.ts";
import { reconcileUsage, tokenCount } from "../../../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import { sum } from "../../../core/statistics.ts";
import {
  type Draft,
  type Fields,
  hasOnly,
  type ReplyReader,
  type Reported,
  recordsOf,
  stringOf,
} from "../../../traffic/response.ts";

const USUAL_STOPS: readonly unknown[] = ["end_turn", "tool_use", "max_tokens", undefined];

/** `onEnd` is called once, as soon as the reply is complete. */
export const replyReader =
  (onEnd: (id: string, draft: Draft) => void): ReplyReader =>
  (draft, stream) => {
    let id = "";
    const blocks = new Map<unknown, Fields>();
    /** The input of each block that was streamed, as the model wrote it. */
    const written = new Map<unknown, string>();
    const counts: Fields = {};
    let stopReason: unknown;

    function addDelta(
      { type: _type, partial_json: json, citation, ...texts }: Fields,
      index: unknown,
    ): boolean {
      const block = blocks.get(index) ?? (texts.text ? { type: "text" } : undefined);
      if (!block) return false;
      blocks.set(index, block);
      for (const [name, text] of Object.entries(texts))
        block[name] = stringOf(block[name]) + stringOf(text);
      if (citation) block.citations = [...recordsOf(block.citations), citation];
      if (json) written.set(index, (written.get(index) ?? "") + stringOf(json));
      return Boolean(texts.text || texts.thinking || json);
    }

    /** A hosted tool's call is not the client's to run. */
    function complete(): void {
      for (const [index, block] of blocks) {
        const json = written.get(index);
        if (json) block.input = parseJson(json) ?? {};
        if (block.type === "text") draft.text += stringOf(block.text);
        if (block.type === "thinking") draft.reasoning += stringOf(block.thinking);
        if (block.type !== "tool_use") continue;
        const args = json ?? JSON.stringify(block.input ?? {});
        draft.toolCalls.push({
          id: stringOf(block.id),
          name: stringOf(block.name),
          arguments: args,
        });
      }
      const parts = [...blocks.values()];
      if (parts.every(isPlain) && USUAL_STOPS.includes(stopReason)) return;
      draft.native = { path: "/messages", parts, stopReason: stringOf(stopReason) || undefined };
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
      stopReason = message.stop_reason ?? delta.stop_reason ?? stopReason;
      draft.cutOff ||= stopReason === "max_tokens";
      id ||= stringOf(message.id);
      for (const block of recordsOf(message.content)) blocks.set(block, block);
      if (isRecord(body.content_block)) blocks.set(body.index, body.content_block);
      const ends = stream
        ? delta.stop_reason || body.type === "message_stop"
        : Array.isArray(body.content);
      if (ends && !draft.ended) {
        draft.ended = true;
        complete();
        onEnd(id, draft);
      }
      return body.type === "content_block_delta" && addDelta(delta, body.index);
    };
  };

/** Whether a reply's text and tool calls give this block back. */
function isPlain(block: Fields, at: number): boolean {
  if (block.type === "tool_use") return hasOnly(block, ["type", "id", "name", "input"]);
  return at === 0 && block.type === "text" && hasOnly(block, ["type", "text"]);
}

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
