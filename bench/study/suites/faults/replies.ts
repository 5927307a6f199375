// Ways to spoil the reply that the simulator would have given.

import { MAX_TIMER_MS } from "../../../../shared/agent/limits.ts";
import { MAX_REPLY_BYTES } from "../../../../shared/model/reply.ts";
import type { Call } from "../../../gateway/call.ts";
import { writesOf } from "../../../gateway/completion.ts";
import { JSON_HEADERS, type Playback, STREAM_HEADERS } from "../../../gateway/playback.ts";
import type { Completion } from "../../../gateway/protocols/protocol.ts";

export type Spoiled = Playback | "hang up";
export type Spoil = (completion: Completion, call: Call) => Spoiled;
type ToolCall = Completion["calls"][number];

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
  return (completion, call) => {
    const body = call.protocol.writeError({ status, code, message, type: code });
    return rawStatus(status, body, headers)(completion, call);
  };
}

export function rawStatus(status: number, text: string, headers: Playback["headers"]): Spoil {
  return () => ({ status, headers: { ...JSON_HEADERS, ...headers }, writes: [{ atMs: 0, text }] });
}

/** A well-formed reply with other content. */
export function replaced(change: (completion: Completion) => Partial<Completion>): Spoil {
  return (completion, call) =>
    success(call, writesOf({ ...completion, ...change(completion) }, call).join(""));
}

export function withLastCall(
  change: (call: ToolCall) => Partial<ToolCall>,
  finishReason = "tool_calls",
): Spoil {
  return replaced(({ calls }) => ({
    calls: calls.map((call, i) => (i === calls.length - 1 ? { ...call, ...change(call) } : call)),
    finishReason,
  }));
}

/** Keeps the content of a reply, and writes it in another dialect. */
export function rewritten(pattern: RegExp, replacement: string): Spoil {
  return (completion, call) =>
    success(call, writesOf(completion, call).join("").replace(pattern, replacement));
}

/** Sends the first half, and then what `ending` says. */
export function halfThen(ending: "cut" | "silence" | { text: string }): Spoil {
  return (completion, call) => {
    const [first] = halves(completion, call);
    if (ending === "silence") return success(call, first, NEVER);
    if (ending !== "cut") return success(call, first + ending.text);
    return { ...success(call, first, { atMs: CUT_AFTER_MS, text: " " }), broken: true };
  };
}

/** The first half of a stream, and then an error in place of the rest. */
export const errorEvent: Spoil = (completion, call) => {
  const text = call.protocol.writeStreamError(502, "Upstream failed.");
  return halfThen({ text })(completion, call);
};

/** A stream that has one event in its middle cut short, and is otherwise whole. */
export const garbledEvent: Spoil = (completion, call) => {
  const [first, rest] = halves(completion, call);
  return success(call, `${first.slice(0, -20)}\n\n${rest}`);
};

export const silence: Spoil = (_completion, call) => success(call, "", NEVER);

/** Floods the client to well past the size limit, and then trickles, so that memory stays bounded. */
export const endlessText: Spoil = (completion, call) => {
  const { opening, piece } = call.protocol.writeEndless(completion, call.request);
  const mebibyte = piece("more".repeat(2 ** 14)).repeat(16);
  const floods = Math.ceil((1.25 * MAX_REPLY_BYTES) / 2 ** 20);
  const texts = [...Array(floods).fill(mebibyte), ...Array(600).fill(piece("more"))];
  const writes = texts.map((text, i) => ({
    atMs: 10 * Math.min(i, floods) + 100 * Math.max(0, i - floods),
    text,
  }));
  return success(call, opening, ...writes, NEVER);
};

/** A stream is parted between two events. */
function halves(completion: Completion, call: Call): [string, string] {
  const parts = writesOf(completion, call);
  const whole = parts.join("");
  const middle =
    parts.length > 1 ? parts.slice(0, parts.length >> 1).join("").length : whole.length >> 1;
  return [whole.slice(0, middle), whole.slice(middle)];
}

function success(call: Call, text: string, ...later: Playback["writes"]): Playback {
  const headers = call.request.stream ? STREAM_HEADERS : JSON_HEADERS;
  return { status: 200, headers, writes: [{ atMs: 0, text }, ...later] };
}
