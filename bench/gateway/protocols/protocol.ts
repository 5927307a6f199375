import type { NativeReply } from "../../traffic/conversation.ts";
import type { ReplyReader } from "../../traffic/response.ts";
import type { ChatRequest } from "../request.ts";
import type { Vendor } from "../vendors.ts";

/** Cuts a text into the deltas of a stream. */
export type Split = (text: string) => string[];

export interface ReadRequest {
  readonly request: ChatRequest;
  /** Where each message stood in the body, if the protocol has no `messages` of the same order. */
  readonly places?: readonly string[];
  /** Whether the request asks to get the model's reasoning back. */
  readonly showsReasoning?: boolean;
  /** Whether the request refers to what the provider has stored. */
  readonly isChained?: boolean;
  /** Whether a later request can refer to its response. */
  readonly isStored?: boolean;
}

/** All that the gateway knows of one API. Nothing outside its folder asks which one it is. */
export interface Protocol {
  /** It follows the base URL, as "/chat/completions" does. */
  readonly path: string;
  readonly vendor: Vendor;
  /** A logged response of this protocol matches, plain or streamed. */
  readonly signature: RegExp;
  /** Throws a `Refusal` for a body that a provider would refuse. */
  readRequest(json: unknown): ReadRequest;
  writeReply(completion: Completion, request: ChatRequest): string;
  /** Gives one write for each delta. */
  writeStream(completion: Completion, request: ChatRequest, split: Split): string[];
  writeError(error: { status: number; code: string; message: string; type?: string }): string;
  /** Gives the event that ends a stream which has failed. */
  writeStreamError(status: number, message: string): string;
  /** Gives the start of a reply whose text never ends, and a way to add to that text. */
  writeEndless(completion: Completion, request: ChatRequest): Endless;
  /** Reads a provider's response. `request` gives undefined for a request that could not be read. */
  replyReader(request: () => ChatRequest | undefined): ReplyReader;
  /** The path that counts a request's tokens, and the fields that its body may leave out. */
  readonly counting?: { readonly path: string; readonly defaults: object; readonly reply: object };
  /** It is set where a stream reports usage only on request. */
  readonly optionalUsage?: {
    /** Gives the body that asks for usage, or undefined if there is no need. */
    ask(json: unknown, body: Buffer): Buffer | undefined;
    /** Whether a line of the stream came only because of that. */
    isAdded(line: string): boolean;
  };
}

export interface Endless {
  readonly opening: string;
  piece(text: string): string;
}

export interface Completion {
  readonly id: string;
  readonly reasoning?: string;
  readonly text: string;
  readonly calls: readonly { id: string; name: string; arguments: string }[];
  readonly finishReason: string;
  readonly inputTokens: number;
  readonly cachedTokens: number;
  /** It is set only where the provider reports writes to its cache. */
  readonly writtenTokens?: number;
  /** The part of those that is written for an hour. */
  readonly longWrittenTokens?: number;
  readonly outputTokens: number;
  readonly reasoningTokens?: number;
  /** It is set only where the request is in the same protocol, and then stands for the texts and the calls. */
  readonly native?: NativeReply;
  /** How many pieces its stream has, where that was recorded. */
  readonly chunks?: number;
  /** The mean size of those pieces otherwise, where the profile has its own. */
  readonly tokensPerDelta?: number;
}
