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
  /** The name and the fields of the schema that the reply must have, such as "Verdict(safe,why)". */
  readonly format?: string;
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
  /** The part of the output that the provider counted as reasoning. */
  readonly reasoningTokens?: number;
  /** It is kept where `message` and `reasoning` would not give the reply back as it came. */
  readonly native?: NativeReply;
}

/** A reply in the terms of its own protocol. */
export interface NativeReply {
  /** The protocol's path, such as "/responses". */
  readonly path: string;
  /** Its items or blocks. */
  readonly parts: readonly Record<string, unknown>[];
  readonly stopReason?: string;
}

/** Messages `from` up to but not including `to` of the conversation, or a message that it lacks. */
export type Sent = readonly [from: number, to: number] | RecordedMessage;

export interface RecordedCall {
  readonly setup: Setup;
  readonly model?: string;
  readonly reply: RecordedReply;
  /** The request's messages, where they were not simply all that came before the reply. */
  readonly sent?: readonly Sent[];
  /** How long each tool that the reply calls ran, where a trace says so. */
  readonly toolMs?: number[];
  /** The number of its turn in the conversation, from 0. */
  readonly turn: number;
  /** When it began, on any clock that all calls of the turn share. */
  readonly atMs?: number;
  /** Its reply is known to be the turn's answer. */
  readonly answers?: boolean;
  /** It ended after the user had the answer. */
  readonly late?: boolean;
}

/** The messages that a thread gained, and the call that answered them, if one did. */
export interface Addition {
  readonly messages: readonly RecordedMessage[];
  readonly call?: RecordedCall;
  /** It is set for a prompt, which has no call to take its setup from. */
  readonly setup?: Setup;
}

/** The history that one part of an agent builds up: its main loop, a guard or a sub-agent. */
export interface Thread {
  /** That of its first call. */
  readonly setup: Setup;
  /** It may begin with a history whose calls were not recorded. */
  readonly messages: readonly RecordedMessage[];
  /** The calls are in order, keyed by the position of their replies among the messages. */
  readonly calls: ReadonlyMap<number, RecordedCall>;
}

/** What is known of a turn from the user's side. */
export interface UsersTurn {
  /** They end with the user's own words, which no template has wrapped. */
  readonly messages: readonly RecordedMessage[];
  readonly answer?: string;
  /** Whether the text of the model's answer reached the user. */
  readonly shown?: boolean;
}

/** A request that is no model call, without its secrets and the values that change each time. */
export interface OutsideRequest {
  readonly host: string;
  /** The beginning of its method, address and body. */
  readonly text: string;
  /** A hash of all three. */
  readonly key: string;
  /** A hash of each value that was taken out. */
  readonly values: readonly number[];
}

export interface RecordedOutside extends OutsideRequest {
  readonly turn?: number;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly writes: readonly { readonly atMs: number; readonly text: string }[];
  /** It is set for a body that is no text. */
  readonly encoding?: "base64";
  /** The response is a stream that the server never ended. */
  readonly open?: boolean;
  /** The request's values that the response repeats, each with its position among `values`. */
  readonly echoes?: readonly (readonly [number, string])[];
}

export interface Conversation {
  /** Its position in the recording. */
  readonly number: number;
  readonly threads: readonly Thread[];
  /** It is empty where only the calls were seen. */
  readonly turns: readonly UsersTurn[];
  readonly outside: readonly RecordedOutside[];
}

export function callsOf({ threads }: Conversation): RecordedCall[] {
  return threads.flatMap(({ calls }) => [...calls.values()]);
}

export function toolUsesOf(messages: readonly RecordedMessage[]): ToolUse[] {
  return messages.flatMap((message) => (message.role === "assistant" ? message.toolCalls : []));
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
