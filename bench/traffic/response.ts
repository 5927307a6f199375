// Reads a provider's response as it comes, plain or streamed, and keeps none of its framing.
import { createParser, type EventSourceParser } from "eventsource-parser";
import { NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import type { Reconciled } from "../../shared/model/wire.ts";
import { isRecord, parseJson } from "../../shared/text/strings.ts";
import type { NativeReply, RecordedReply } from "./conversation.ts";
import { EMPTY_REPLY, isEmpty, toolName } from "./messages.ts";

export type Fields = Record<string, unknown>;

/** What a provider says that a call used. */
export interface Reported extends Reconciled {
  /** The part of `usage.cacheWrite` that was written for an hour, at a higher price. */
  readonly longWriteTokens?: number;
}

/** A reply so far. */
export interface Draft {
  text: string;
  reasoning: string;
  toolCalls: { id: string; name: string; arguments: string }[];
  reported: Reported;
  reasoningTokens?: number;
  native?: NativeReply;
  cutOff: boolean;
  /** Whether the provider has said that the reply is complete. */
  ended: boolean;
  /** An error as the provider sent it. */
  error?: unknown;
}

/** Gives a function that adds a body or an event to the draft, and tells whether it held content. */
export type ReplyReader = (draft: Draft, stream: boolean) => (body: Fields) => boolean;

export interface Reading extends Reported {
  /** Why the call failed, with the provider's own error if it sent one. */
  readonly failure?: { readonly why: string; readonly error?: unknown };
  /** It is the reason where the response holds no reply that a recording could keep. */
  readonly reply: RecordedReply | string;
}

export const FAILED_CALL = "a call that failed";
const MAX_CHARS = 2 ** 28;

export class ResponseMeter {
  readonly #draft: Draft = {
    text: "",
    reasoning: "",
    toolCalls: [],
    reported: { usage: NO_USAGE },
    cutOff: false,
    ended: false,
  };
  readonly #status: number;
  readonly #add: ReturnType<ReplyReader>;
  readonly #parser: EventSourceParser | undefined;
  #body = "";
  #chars = 0;
  #atMs = 0;
  #firstMs: number | undefined;
  #chunks = 0;

  constructor(reader: ReplyReader, status: number, stream: boolean) {
    this.#status = status;
    this.#add = reader(this.#draft, stream);
    if (stream) this.#parser = createParser({ onEvent: ({ data }) => this.#take(data) });
  }

  feed(text: string, atMs: number): void {
    this.#atMs = atMs;
    this.#chars += text.length;
    if (this.#chars > MAX_CHARS) return;
    if (this.#parser) this.#parser.feed(text);
    else this.#body += text;
  }

  /**
   * `cut` says why the response was not read to its end, which is no failure after the reply's last
   * event. With `trustsEnd`, a response that was not cut is complete whatever it holds.
   */
  end(cut?: string, trustsEnd = false): Reading {
    this.#draft.ended ||= trustsEnd && !cut;
    if (this.#parser) this.#parser.feed("\n\n");
    else this.#take(this.#body);
    // No request has zero tokens. Some servers write zeros where they have no counts.
    if (this.#draft.reported.usage.input === 0) this.#draft.reported = { usage: NO_USAGE };
    const { reported, error } = this.#draft;
    const why = this.#fault(cut);
    if (why) return { ...reported, failure: { why, error }, reply: FAILED_CALL };
    return { ...reported, reply: this.#reply() };
  }

  #take(data: string): void {
    if (data.trim() === "[DONE]") this.#draft.ended = true;
    const body = parseJson(data);
    if (!isRecord(body)) return;
    if (body.error) this.#draft.error ??= body.error;
    try {
      if (!this.#add(body)) return;
      this.#firstMs ??= this.#atMs;
      this.#chunks++;
    } catch {
      this.#draft.error ??= "Its content does not have the protocol's form.";
    }
  }

  #fault(cut: string | undefined): string | undefined {
    const { error, ended } = this.#draft;
    if (this.#status >= 300) return `The provider answered ${this.#status}.`;
    if (error) return `The response has status ${this.#status}, and holds an error.`;
    if (ended) return undefined;
    if (this.#chars > MAX_CHARS) return "The response is too long to be counted.";
    return cut ?? (this.#parser ? "The stream ended early." : "The response holds no reply.");
  }

  #reply(): RecordedReply | string {
    const { text, reasoning, reasoningTokens, native, cutOff, reported: counts } = this.#draft;
    const toolCalls = this.#draft.toolCalls.map((call) => ({ ...call, name: toolName(call.name) }));
    const message = { role: "assistant" as const, text, toolCalls };
    // A model can use up its output limit on reasoning. Loops accept that, and no other empty reply.
    if (isEmpty(message) && !cutOff && !native) return EMPTY_REPLY;
    const stream = this.#parser !== undefined;
    return {
      message,
      ...(reasoning && { reasoning }),
      ...(reasoningTokens && { reasoningTokens }),
      ...(native && { native }),
      ...(cutOff && { cutOff }),
      ...(stream && { stream, chunks: this.#chunks || undefined }),
      pace: { totalMs: this.#atMs, ...(stream && { firstMs: this.#firstMs }) },
      usage: reported(counts.usage),
    };
  }
}

export function reported(usage: Usage): Usage | undefined {
  return usage.input === null && usage.output === null ? undefined : usage;
}

/** Whether it has no field but these, apart from empty ones. */
export function hasOnly(fields: Fields, names: readonly string[]): boolean {
  const isBlank = (value: unknown): boolean =>
    value == null || (Array.isArray(value) && value.length === 0);
  return Object.entries(fields).every(([name, value]) => names.includes(name) || isBlank(value));
}

/** Reads a usage of chat completions or Responses. */
export function reasoningTokensIn(usage: unknown): number | undefined {
  const { completion_tokens_details: chat, output_tokens_details: details = chat } = Object(usage);
  const tokens = details?.reasoning_tokens;
  return Number.isSafeInteger(tokens) && tokens > 0 ? tokens : undefined;
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function recordsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}
