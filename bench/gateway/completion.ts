// A simulated reply in its two forms: one JSON body, or a stream of events.
import type { Pace, RecordedReply } from "../traffic/conversation.ts";
import { anthropicBody, anthropicWrites } from "./anthropic-reply.ts";
import { JSON_HEADERS, type Playback, STREAM_HEADERS } from "./playback.ts";
import { ANTHROPIC, type ChatRequest } from "./request.ts";
import type { Call } from "./server.ts";

export interface Completion {
  readonly id: string;
  readonly reasoning?: string;
  readonly text: string;
  readonly calls: readonly { id: string; name: string; arguments: string }[];
  readonly finishReason: string;
  readonly inputTokens: number;
  readonly cachedTokens: number;
  /** Only where the provider reports writes to its cache. */
  readonly writtenTokens?: number;
  readonly outputTokens: number;
  /** How many pieces its stream has, where that was recorded. */
  readonly chunks?: number;
}

const TOKENS_PER_DELTA = 4;

let completions = 0;

/** Counts what the provider did not report. Nothing is read from the cache yet. */
export function completionOf(reply: RecordedReply, { prompt, tokenizer }: Call): Completion {
  const { message, reasoning, cutOff, chunks, usage } = reply;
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
    chunks,
  };
}

/** A stream's deltas come evenly, from the pace's first time to its last. */
export function layOut(
  completion: Completion,
  request: ChatRequest,
  { totalMs, firstMs = totalMs }: Pace,
): Playback {
  if (!request.stream) {
    const writes = [{ atMs: totalMs, text: plainBody(completion, request) }];
    return { status: 200, headers: JSON_HEADERS, writes };
  }
  const texts = streamWrites(completion, request);
  const gapMs = (totalMs - firstMs) / Math.max(1, texts.length - 1);
  const writes = texts.map((text, index) => ({
    atMs: totalMs - (texts.length - 1 - index) * gapMs,
    text,
  }));
  return { status: 200, headers: STREAM_HEADERS, writes };
}

export function plainBody(completion: Completion, request: ChatRequest): string {
  if (request[ANTHROPIC]) return anthropicBody(completion, request.model);
  const calls = completion.calls.map(({ id, ...call }) => ({
    id,
    type: "function",
    function: call,
  }));
  const message = {
    role: "assistant",
    content: completion.text || null,
    reasoning_content: completion.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return JSON.stringify({
    ...envelope(completion, request, "chat.completion"),
    choices: [{ index: 0, message, finish_reason: completion.finishReason }],
    usage: usageOf(completion),
  });
}

/** One write for each delta. The role comes with the first, and the ending with the last. */
export function streamWrites(completion: Completion, request: ChatRequest): string[] {
  const { reasoning = "", text, calls, outputTokens, chunks } = completion;
  const chars = calls.reduce(
    (sum, call) => sum + call.name.length + call.arguments.length,
    reasoning.length + text.length,
  );
  const charsPerDelta = chunks ? chars / chunks : (chars / outputTokens) * TOKENS_PER_DELTA;
  const size = Math.max(1, Math.round(charsPerDelta) || 1);
  if (request[ANTHROPIC]) {
    return anthropicWrites(completion, request.model, (whole) => pieces(whole, size));
  }

  const head = `data: ${JSON.stringify(envelope(completion, request, "chat.completion.chunk")).slice(0, -1)}`;
  const event = (delta: unknown, finishReason: string | null = null): string =>
    `${head},"choices":[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":${JSON.stringify(finishReason)}}]}\n\n`;

  const writes = pieces(reasoning, size).map((part) => event({ reasoning_content: part }));
  for (const content of pieces(text, size)) writes.push(event({ content }));
  calls.forEach(({ id, name, arguments: args }, index) => {
    writes.push(
      event({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
    );
    for (const part of pieces(args, size)) {
      writes.push(event({ tool_calls: [{ index, function: { arguments: part } }] }));
    }
  });

  const usage = request.stream_options?.include_usage
    ? `${head},"choices":[],"usage":${JSON.stringify(usageOf(completion))}}\n\n`
    : "";
  writes[0] = event({ role: "assistant", content: "" }) + (writes[0] ?? "");
  writes[writes.length - 1] += `${event({}, completion.finishReason)}${usage}data: [DONE]\n\n`;
  return writes;
}

function envelope(
  { id }: Completion,
  { model }: ChatRequest,
  object: string,
): Record<string, unknown> {
  return { id, object, created: Math.floor(Date.now() / 1000), model };
}

function usageOf(completion: Completion): Record<string, unknown> {
  const { inputTokens, outputTokens, cachedTokens, writtenTokens } = completion;
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: {
      cached_tokens: cachedTokens,
      cache_creation_input_tokens: writtenTokens,
    },
  };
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
