// A simulated reply in its two forms: one JSON body, or a stream of events.

import type { Pace, RecordedReply } from "../traffic/conversation.ts";
import type { Call } from "./call.ts";
import { JSON_HEADERS, type Playback, STREAM_HEADERS } from "./playback.ts";
import type { Completion } from "./protocols/protocol.ts";

const TOKENS_PER_DELTA = 4;

let completions = 0;

/** Counts what the provider did not report. Nothing is read from the cache yet. */
export function completionOf(
  reply: RecordedReply,
  { prompt, tokenizer, protocol }: Call,
): Completion {
  const { message, reasoning, reasoningTokens, native, cutOff, chunks, usage } = reply;
  const { text, toolCalls: calls } = message;
  const written = [reasoning ?? "", text, ...calls.flatMap((call) => [call.name, call.arguments])];
  return {
    id: `chatcmpl-${process.pid}-${++completions}`,
    reasoning,
    text,
    calls,
    finishReason: cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop",
    inputTokens: usage?.input ?? prompt.tokenCount,
    cachedTokens: 0,
    outputTokens: usage?.output ?? written.reduce((sum, part) => sum + tokenizer.count(part), 0),
    reasoningTokens,
    native: native?.path === protocol.path ? native : undefined,
    chunks,
  };
}

/** A stream's deltas come evenly, from the pace's first time to its last. */
export function layOut(
  completion: Completion,
  call: Pick<Call, "request" | "protocol">,
  pace: Pace,
): Playback {
  return timed(writesOf(completion, call), Boolean(call.request.stream), pace);
}

/** The same, for the texts that `writesOf` gave. */
export function timed(
  texts: readonly string[],
  isStream: boolean,
  { totalMs, firstMs = totalMs }: Pace,
): Playback {
  if (!isStream) {
    const writes = texts.map((text) => ({ atMs: totalMs, text }));
    return { status: 200, headers: JSON_HEADERS, writes };
  }
  const gapMs = (totalMs - firstMs) / Math.max(1, texts.length - 1);
  const writes = texts.map((text, index) => ({
    atMs: totalMs - (texts.length - 1 - index) * gapMs,
    text,
  }));
  return { status: 200, headers: STREAM_HEADERS, writes };
}

/** Gives one text for a plain reply, and one for each delta of a stream. */
export function writesOf(
  completion: Completion,
  { request, protocol }: Pick<Call, "request" | "protocol">,
): string[] {
  if (!request.stream) return [protocol.writeReply(completion, request)];
  const { reasoning = "", text, calls, outputTokens, chunks } = completion;
  const { tokensPerDelta = TOKENS_PER_DELTA } = completion;
  const chars = calls.reduce(
    (sum, call) => sum + call.name.length + call.arguments.length,
    reasoning.length + text.length,
  );
  const charsPerDelta = chunks ? chars / chunks : (chars / outputTokens) * tokensPerDelta;
  const size = Math.max(1, Math.round(charsPerDelta) || 1);
  return protocol.writeStream(completion, request, (whole) => pieces(whole, size));
}

function pieces(text: string, size: number): string[] {
  const parts: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + size;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++; // Never inside a surrogate pair.
    parts.push(text.slice(start, end));
  }
  return parts;
}
