// Ways to spoil the reply that the simulator would have given.
import { MAX_TIMER_MS } from "../../shared/agent/limits.ts";
import { MAX_REPLY_BYTES } from "../../shared/model/connection.ts";
import { anthropicError, anthropicEvent } from "./anthropic-reply.ts";
import { type Completion, plainBody, streamWrites } from "./completion.ts";
import { JSON_HEADERS, type Playback, STREAM_HEADERS } from "./playback.ts";
import { ANTHROPIC, type ChatRequest } from "./request.ts";

export type Spoiled = Playback | "hang up";
export type Spoil = (completion: Completion, request: ChatRequest) => Spoiled;
type Call = Completion["calls"][number];

/** A write that never comes due holds the response open until the client leaves. */
const NEVER = { atMs: MAX_TIMER_MS, text: "" };
/** Lets the client read the first half before the connection is cut under it. */
const CUT_AFTER_MS = 5;

export function errorStatus(
  status: number,
  code: string,
  message: string,
  headers: Playback["headers"] = {},
): Spoil {
  return (completion, request) => {
    const body = request[ANTHROPIC]
      ? anthropicError(status, code, message)
      : { error: { message, type: code, code } };
    return rawStatus(status, JSON.stringify(body), headers)(completion, request);
  };
}

export function rawStatus(status: number, text: string, headers: Playback["headers"]): Spoil {
  return () => ({ status, headers: { ...JSON_HEADERS, ...headers }, writes: [{ atMs: 0, text }] });
}

/** A well-formed reply with other content. */
export function replaced(change: (completion: Completion) => Partial<Completion>): Spoil {
  return (completion, request) =>
    success(request, partsOf({ ...completion, ...change(completion) }, request).join(""));
}

export function withLastCall(
  change: (call: Call) => Partial<Call>,
  finishReason = "tool_calls",
): Spoil {
  return replaced(({ calls }) => ({
    calls: calls.map((call, i) => (i === calls.length - 1 ? { ...call, ...change(call) } : call)),
    finishReason,
  }));
}

/** The same content, in another dialect. */
export function rewritten(pattern: RegExp, replacement: string): Spoil {
  return (completion, request) =>
    success(request, partsOf(completion, request).join("").replace(pattern, replacement));
}

/** Sends the first half, and then what `ending` says. */
export function halfThen(ending: "cut" | "silence" | { text: string }): Spoil {
  return (completion, request) => {
    const [first] = halves(completion, request);
    if (ending === "silence") return success(request, first, NEVER);
    if (ending !== "cut") return success(request, first + ending.text);
    return { ...success(request, first, { atMs: CUT_AFTER_MS, text: " " }), broken: true };
  };
}

/** The first half of a stream, and then an error in place of the rest. */
export const errorEvent: Spoil = (completion, request) => {
  const error = { code: 502, message: "Upstream failed." };
  const text = request[ANTHROPIC]
    ? anthropicEvent("error", anthropicError(error.code, "", error.message))
    : `data: ${JSON.stringify({ error })}\n\n`;
  return halfThen({ text })(completion, request);
};

/** A stream that has one event in its middle cut short, and is otherwise whole. */
export const garbledEvent: Spoil = (completion, request) => {
  const [first, rest] = halves(completion, request);
  return success(request, `${first.slice(0, -20)}\n\n${rest}`);
};

export const silence: Spoil = (_completion, request) => success(request, "", NEVER);

/** Floods the client to well past the size limit, and then trickles, so that memory stays bounded. */
export const endlessText: Spoil = (completion, request) => {
  const { opening, piece } = request[ANTHROPIC]
    ? endlessMessage(completion, request)
    : endlessChat(request);
  const mebibyte = piece("more".repeat(2 ** 14)).repeat(16);
  const floods = Math.ceil((1.25 * MAX_REPLY_BYTES) / 2 ** 20);
  const texts = [...Array(floods).fill(mebibyte), ...Array(600).fill(piece("more"))];
  const writes = texts.map((text, i) => ({
    atMs: 10 * Math.min(i, floods) + 100 * Math.max(0, i - floods),
    text,
  }));
  return success(request, opening, ...writes, NEVER);
};

interface Endless {
  readonly opening: string;
  piece(text: string): string;
}

function endlessChat({ stream }: ChatRequest): Endless {
  if (!stream) {
    return { opening: '{"choices":[{"message":{"role":"assistant","content":"', piece: String };
  }
  const piece = (content: string): string =>
    `data: ${JSON.stringify({ id: "endless", choices: [{ index: 0, delta: { role: "assistant", content } }] })}\n\n`;
  return { opening: "", piece };
}

function endlessMessage(completion: Completion, request: ChatRequest): Endless {
  if (!request.stream) return { opening: '{"content":[{"type":"text","text":"', piece: String };
  const long = { ...completion, reasoning: "", text: "more ".repeat(99), outputTokens: 99 };
  const piece = (text: string): string =>
    anthropicEvent("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
  return { opening: streamWrites(long, request)[0] ?? "", piece };
}

function partsOf(completion: Completion, request: ChatRequest): string[] {
  return request.stream ? streamWrites(completion, request) : [plainBody(completion, request)];
}

/** A stream is parted between two events. */
function halves(completion: Completion, request: ChatRequest): [string, string] {
  const parts = partsOf(completion, request);
  const whole = parts.join("");
  const middle =
    parts.length > 1 ? parts.slice(0, parts.length >> 1).join("").length : whole.length >> 1;
  return [whole.slice(0, middle), whole.slice(middle)];
}

function success(request: ChatRequest, text: string, ...later: Playback["writes"]): Playback {
  const headers = request.stream ? STREAM_HEADERS : JSON_HEADERS;
  return { status: 200, headers, writes: [{ atMs: 0, text }, ...later] };
}
