// What a recording holds, in terms that belong to no one protocol.
import type { Tool } from "../../shared/agent/tools.ts";
import type { Usage } from "../../shared/agent/usage.ts";
import { hashText } from "../../shared/random.ts";
import { canonicalJson, isRecord, parseJson } from "../../shared/text/strings.ts";

export type ToolSchema = Pick<Tool, "name" | "description" | "parameters">;

/** What a request holds beside its messages. */
export interface Setup {
  readonly system: string;
  readonly tools: readonly ToolSchema[];
}

export interface ToolUse {
  readonly id: string;
  readonly name: string;
  readonly arguments: string;
}

export interface ReplyMessage {
  readonly role: "assistant";
  readonly text: string;
  readonly toolCalls: readonly ToolUse[];
}

/** The results of a reply's tool calls follow it, one for each call and in the same order. */
export type RecordedMessage =
  { readonly role: "user" | "tool"; readonly text: string } | ReplyMessage;

/** Times count from the arrival of the request. */
export interface Pace {
  readonly totalMs: number;
  /** The first piece of a streamed reply came after this time. */
  readonly firstMs?: number;
}

/** A model's reply, and what is known of how it came. */
export interface RecordedReply {
  readonly message: ReplyMessage;
  readonly reasoning?: string;
  /** The model ran into its output limit. */
  readonly cutOff?: boolean;
  readonly stream?: boolean;
  /** How many pieces a streamed reply had. */
  readonly chunks?: number;
  readonly pace?: Pace;
  /** The provider's own counts. */
  readonly usage?: Usage;
}

/** Messages `from` up to but not including `to` of the conversation, or a message that it lacks. */
export type Sent = readonly [from: number, to: number] | RecordedMessage;

export interface RecordedCall {
  readonly setup: Setup;
  readonly model?: string;
  readonly reply: RecordedReply;
  /** The request's messages, where they were not simply all that came before the reply. */
  readonly sent?: readonly Sent[];
}

/** The messages that a conversation gained, and the call that answered them, if one did. */
export interface Addition {
  readonly messages: readonly RecordedMessage[];
  readonly call?: RecordedCall;
  /** It is set for a prompt, which has no call to take its setup from. */
  readonly setup?: Setup;
}

export interface Conversation {
  /** That of its first call. */
  readonly setup: Setup;
  /** It may begin with a history whose calls were not recorded. */
  readonly messages: readonly RecordedMessage[];
  /** The calls are in order, keyed by the position of their replies among the messages. */
  readonly calls: ReadonlyMap<number, RecordedCall>;
}

/** Answers tool results that the recording has no reply to. */
export const CLOSING_TEXT = "That is all for now.";
export const NO_RESULT = "No result was recorded.";

/** Arguments as a loop sends them back, whatever their spacing and the order of their keys. */
export function canonicalArguments(text: string): string {
  const args = parseJson(text);
  return isRecord(args) ? canonicalJson(args) : "{}";
}

/**
 * A hash that survives what clients do to a message that they send back. They change spacing and
 * ids, drop the text beside tool calls, and may send each of those calls as a message of its own.
 */
export function keyOf(message: RecordedMessage): number {
  const call = message.role === "assistant" ? message.toolCalls.at(-1) : undefined;
  const text = call ? call.name + canonicalArguments(call.arguments) : message.text;
  return mix(hashText(message.role), hashText(text.replace(/\s+/g, "")));
}

/** A hash of two hashes, in which their order matters. */
export function mix(first: number, second: number): number {
  const mixed = Math.imul(Math.imul(first, 0x9e3779b1) ^ second, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
}

export interface Place {
  readonly conversation: Conversation;
  /** The position of the reply among the conversation's messages. */
  readonly at: number;
  /** It is undefined after tool results that have no recorded reply. */
  readonly call: RecordedCall | undefined;
}

export interface FinderRequest {
  readonly system: string;
  readonly hasTools: boolean;
  /** Work is remembered for each message object, so a caller does well to pass the same again. */
  readonly messages: readonly RecordedMessage[];
}
