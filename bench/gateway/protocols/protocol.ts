import type { Usage } from "../../../shared/agent/usage.ts";
import type { RecordedReply } from "../../traffic/conversation.ts";
import type { Playback } from "../playback.ts";
import type { ChatRequest } from "../request.ts";
import type { Vendor } from "../vendors.ts";

/** Cuts a text into the deltas of a stream. */
export type Split = (text: string) => string[];

export interface ReadRequest {
  readonly request: ChatRequest;
  /** Whether the request asks to get the model's reasoning back. */
  readonly showsReasoning?: boolean;
}

/** All that the gateway knows of one API. Nothing outside its folder asks which one it is. */
export interface Protocol {
  /** It follows the base URL, as "/chat/completions" does. */
  readonly path: string;
  readonly vendor: Vendor;
  /** Throws a `Refusal` for a body that a provider would refuse. */
  readRequest(body: Buffer): ReadRequest;
  writeReply(completion: Completion, request: ChatRequest): string;
  /** Gives one write for each delta. */
  writeStream(completion: Completion, request: ChatRequest, split: Split): string[];
  writeError(error: { status: number; code: string; message: string; type?: string }): string;
  /** Gives the event that ends a stream which has failed. */
  writeStreamError(status: number, message: string): string;
  /** Gives the start of a reply whose text never ends, and a way to add to that text. */
  writeEndless(
    completion: Completion,
    request: ChatRequest,
  ): { opening: string; piece(text: string): string };
  /** Reads a provider's response. Without it, calls can be neither forwarded nor recorded. */
  readonly provider?: {
    usageIn(response: Playback): Usage;
    /** Gives the reason where the response holds no usable reply. */
    replyIn(response: Playback): RecordedReply | string;
  };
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
  /** How many pieces its stream has, where that was recorded. */
  readonly chunks?: number;
}
