// Reads a reply of OpenAI's Responses API, plain or streamed, for both loops.
import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import type { DeltaKind } from "../../agent/events.ts";
import type { Run } from "../../agent/run.ts";
import { withoutKey } from "../../text/secrets.ts";
import { clip, isRecord, parseJson } from "../../text/strings.ts";
import type { Connection, ReplyReader } from "../connection.ts";
import { brokenReply, errorInReply, ModelError } from "../errors.ts";
import type { RawReply } from "../reply.ts";
import { argumentsText, contentText, isEventStream } from "../wire.ts";
import { type Item, readItems, recordsIn } from "./items.ts";

export interface ReadOptions {
  /** The request asked for a stream. Only then are deltas reported. */
  readonly stream?: boolean;
  /** Struck from any error that the reply holds. */
  readonly apiKey?: string;
  /** The request's `max_output_tokens`. */
  readonly outputLimit?: unknown;
  readonly onDelta: (kind: DeltaKind, text: string, event: Item) => void;
}

const DELTAS = new Map<unknown, DeltaKind>([
  ["response.output_text.delta", "text"],
  ["response.reasoning_summary_text.delta", "reasoning"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.function_call_arguments.delta", "tool_call"],
]);
const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;
const INCOMPLETE = new Map<unknown, string>([
  ["max_output_tokens", "length"],
  ["content_filter", "content_filter"],
]);

/** One attempt at a call. It fails with a `ModelError`, which has the usage if any was reported. */
export async function postResponses(
  connection: Connection,
  body: string | Buffer,
  { request, limits, signal }: Run,
  options: Omit<ReadOptions, "stream">,
): Promise<RawReply> {
  const reader = new ResponseReader({ ...options, stream: request.stream });
  try {
    await connection.post(
      { body, conversation: request.key, stallMs: limits.stallMs, signal },
      reader,
    );
    return reader.finish();
  } catch (error) {
    if (error instanceof ModelError) error.usage = reader.usage;
    throw error;
  }
}

/** A stream's last event repeats the whole response, so deltas are only reported, and never joined. */
class ResponseReader implements ReplyReader {
  /** What the provider has reported so far. */
  usage: unknown;
  readonly #options: ReadOptions;
  readonly #utf8 = new StringDecoder(); // A chunk can end in the middle of a character.
  /** Some servers leave the items out of the last event. */
  readonly #finishedItems: Item[] = [];
  #events: EventSourceParser | undefined;
  #plainBody = "";
  #reply: RawReply | undefined;
  #hasDeltas = false;

  constructor(options: ReadOptions) {
    this.#options = options;
  }

  start(contentType: string): void {
    if (!isEventStream(contentType, this.#options.stream ?? false)) return;
    this.#events = createParser({
      onEvent: ({ event, data }) => {
        if (this.#reply || !data || data === "[DONE]") return;
        if (event === "error") throw this.#failure(parseJson(data) ?? data);
        this.#readEvent(objectIn(data));
      },
    });
  }

  read(chunk: Buffer): boolean {
    const text = this.#utf8.write(chunk);
    if (this.#events) this.#events.feed(text);
    else this.#plainBody += text;
    return this.#reply !== undefined;
  }

  finish(): RawReply {
    if (!this.#events) return this.#readResponse(objectIn(this.#plainBody));
    if (!this.#reply) this.#events.feed("\n\n"); // The last event may lack its blank line.
    if (!this.#reply) throw brokenReply("the stream ended early");
    return this.#reply;
  }

  #readEvent(event: Item): void {
    const { type, item, response } = event;
    const kind = DELTAS.get(type);
    if (kind) this.#report(kind, contentText(event.delta), event);
    else if (type === "error" || event.error) throw this.#failure(event);
    else if (type === "response.output_item.done" && isRecord(item)) this.#finishedItems.push(item);
    else if (isRecord(response)) {
      this.usage = response.usage ?? this.usage;
      const status = LAST_EVENT.exec(String(type))?.[1];
      if (status) this.#reply = this.#readResponse({ status, ...response });
    }
  }

  #readResponse(response: Item): RawReply {
    const { status, error, error_type, output, usage, incomplete_details: details } = response;
    this.usage = usage ?? this.usage;
    if (error || status === "failed")
      throw this.#failure({ error: error ?? "The response failed.", error_type });
    const reason = isRecord(details) ? details.reason : undefined;
    const completed = (status ?? "completed") === "completed";
    // llama.cpp calls a reply completed even where the limit cut it off.
    const isFull = isRecord(usage) && Number(usage.output_tokens) === this.#options.outputLimit;
    const finishReason = completed ? (isFull ? "length" : "stop") : INCOMPLETE.get(reason);
    if (!finishReason) {
      throw brokenReply(`it ended as ${quoted(reason ?? status, this.#options.apiKey)}`);
    }
    const listed = recordsIn(output);
    const items = listed.length > 0 ? listed : this.#finishedItems;
    const reply = readItems(items, this.#options.apiKey);
    if (!this.#hasDeltas) this.#reportWhole(items);
    return { ...reply, finishReason, usage: this.usage };
  }

  /** Some servers ignore `stream`. */
  #reportWhole(items: readonly Item[]): void {
    for (const [output_index, item] of items.entries()) {
      const { type, content, summary } = item;
      const at = { output_index };
      if (type === "message") this.#report("text", contentText(content), at);
      else if (type === "function_call")
        this.#report("tool_call", argumentsText({ function: item }), at);
      else this.#report("reasoning", contentText(content) || contentText(summary), at);
    }
  }

  #report(kind: DeltaKind, text: string, event: Item): void {
    if (!text || !this.#options.stream) return;
    this.#hasDeltas = true;
    this.#options.onDelta(kind, text, event);
  }

  /** These errors have no status. A code that blames the request stands for 400, so none is retried. */
  #failure(given: unknown): ModelError {
    const outer = isRecord(given) ? given : { error: given };
    const { code, type } = isRecord(outer.error) ? outer.error : outer;
    const status = /\binvalid_|_policy/.test(`${code} ${type}`) ? 400 : code;
    return errorInReply({ ...outer, code: status, reason: code }, this.#options.apiKey);
  }
}

function objectIn(text: string): Item {
  const parsed = parseJson(text);
  if (!isRecord(parsed)) throw brokenReply("it was not a JSON object");
  return parsed;
}

function quoted(value: unknown, apiKey: string | undefined): string {
  return clip(withoutKey(JSON.stringify(value), apiKey), 100);
}
