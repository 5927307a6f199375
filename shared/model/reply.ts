import type { AssistantMessage, Message, ProviderFields, ToolCall } from "../agent/messages.ts";
import type { Usage } from "../agent/usage.ts";
import { withoutKey } from "../text/secrets.ts";
import { clip, isRecord, parseJson } from "../text/strings.ts";
import { brokenReply, errorInReply, ModelError } from "./errors.ts";
import { keepMessageFields } from "./fragments.ts";
import { finishOf, type WireCompletion, type WireMessage, type WireToolCall } from "./wire.ts";

/** A reply is refused beyond this size, so that an endless one cannot fill the memory. */
export const MAX_REPLY_BYTES = 32 * 2 ** 20;

/** A reply as a model client received it, before anyone has judged it. */
export interface RawReply {
  text: string;
  toolCalls: RawToolCall[];
  finishReason?: string;
  /** The provider's own usage object. */
  usage?: unknown;
  extra?: ProviderFields;
}

export interface RawToolCall {
  id: string;
  name: string;
  arguments: string;
  extra?: ProviderFields;
}

export interface Reply {
  readonly message: AssistantMessage;
  /** The model ran into its output limit. */
  readonly cutOff: boolean;
  readonly usage: Usage;
}

/**
 * Takes the finish reason, the usage and the provider's own fields from a whole reply or a chunk,
 * and gives back its message or delta. Throws if it is an error, or no completion at all.
 */
export function noteCompletion(
  notes: Pick<RawReply, "finishReason" | "usage" | "extra">,
  parsed: unknown,
  apiKey?: string,
): WireMessage | undefined {
  if (!isRecord(parsed)) throw brokenReply("it was not a JSON object");
  const { error, choices, usage } = parsed as WireCompletion;
  const choice = choices?.[0];
  // Some servers repeat running totals on every chunk, so the last usage stands: never a sum.
  notes.usage = usage ?? choice?.usage ?? notes.usage;
  if (error || choice?.error) throw errorInReply(error || choice?.error, apiKey);
  // A proxy may follow or replace a bad end with "stop", so the first bad reason stands.
  if (choice?.finish_reason && !isBadEnd(notes.finishReason)) {
    const { finish_reason: reason, native_finish_reason: native } = choice;
    notes.finishReason = !isBadEnd(reason) && isBadEnd(native) ? String(native) : reason;
  }

  const part = choice?.delta ?? choice?.message;
  if (!isRecord(part)) return undefined;
  const calls = part.tool_calls;
  if (calls != null && !(Array.isArray(calls) && calls.every(isCall))) {
    throw brokenReply("its tool calls were malformed");
  }
  notes.extra = keepMessageFields(notes.extra, part);
  // A refusal becomes the run's error.
  if (typeof notes.extra?.refusal === "string") {
    notes.extra = { ...notes.extra, refusal: withoutKey(notes.extra.refusal, apiKey) };
  }
  return part;
}

/**
 * Judges how the streams of one endpoint end. A proxy may close a broken stream with [DONE], but some
 * gateways never send a finish reason. So one is required as soon as any stream has had one.
 */
export class StreamEnds {
  #haveReasons = false;

  check(sawDone: boolean, finishReason: string | undefined): void {
    if (finishReason) this.#haveReasons = true;
    else if (!sawDone || this.#haveReasons) throw brokenReply("the stream ended early");
  }
}

function isBadEnd(reason: string | null | undefined): boolean {
  const finish = reason && finishOf(reason);
  return finish === "cut_off" || finish === "filtered" || finish === "failed";
}

function isCall(call: unknown): boolean {
  if (!isRecord(call)) return false;
  const { id, function: part } = call as WireToolCall;
  return typeof (id ?? "") === "string" && typeof (part?.name ?? "") === "string";
}

/** Makes a message that is safe to act on and to send back, or throws if there is none to be had. */
export function settleReply(
  raw: RawReply,
  history: readonly Message[],
  mayBeEmpty = false,
): Omit<Reply, "usage"> {
  const { text, finishReason, extra } = raw;
  // Some gateways give no reason at all. The client has seen by then that the reply reached its end.
  const finish = finishReason ? finishOf(finishReason) : "whole";
  if (!finish || finish === "failed") {
    throw brokenReply(`it ended with ${clip(JSON.stringify(finishReason), 80)}`);
  }
  if (finish === "filtered") {
    throw new ModelError("refused", "the provider's content filter stopped the reply.");
  }
  const cutOff = finish === "cut_off";
  if (raw.toolCalls.length === 0 && !cutOff && !mayBeEmpty) {
    if (finish === "calls" && !text.trim()) throw brokenReply("its tool call is missing");
    if (typeof extra?.refusal === "string" && extra.refusal) {
      throw new ModelError("refused", `the model refused: "${clip(extra.refusal, 300)}".`);
    }
    if (!text.trim()) throw brokenReply("it was empty");
  }

  const ids: string[] = [];
  const toolCalls = raw.toolCalls.map((call, position): ToolCall => {
    // Results are matched to calls by id, so a missing or repeated one is replaced.
    const taken = !call.id || ids.includes(call.id) || hasResultFor(history, call.id);
    const id = taken ? freshId(history, position) : call.id;
    ids.push(id);
    const args = settleArguments(call.arguments, cutOff && position === raw.toolCalls.length - 1);
    return { id, name: call.name || "unnamed", ...args, ...(call.extra && { extra: call.extra }) };
  });
  return { message: { role: "assistant", text, toolCalls, ...(extra && { extra }) }, cutOff };
}

function settleArguments(
  text: string,
  cutOff: boolean,
): Pick<ToolCall, "arguments" | "unreadable"> {
  // Empty text means "no arguments", unless the reply was cut off before they began.
  if (!text.trim() && !cutOff) return { arguments: "{}" };
  return isRecord(parseJson(text)) ? { arguments: text } : { arguments: "{}", unreadable: text };
}

function hasResultFor(history: readonly Message[], id: string): boolean {
  return history.some((message) => message.role === "tool" && message.callId === id);
}

function freshId(history: readonly Message[], position: number): string {
  for (let serial = history.length; ; serial++) {
    const id = `call_${serial}_${position}`;
    if (!hasResultFor(history, id)) return id;
  }
}
