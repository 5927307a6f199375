import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import type { DeltaKind } from "../../shared/agent/events.ts";
import type { ReplyReader } from "../../shared/model/connection.ts";
import { brokenReply, errorInReply } from "../../shared/model/errors.ts";
import { CallPositions, keepCallFields } from "../../shared/model/fragments.ts";
import { noteCompletion, type RawReply } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  isEventStream,
  reasoningText,
  type WireMessage,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";

export interface DecodeOptions {
  /** The request asked for a stream. */
  readonly stream?: boolean;
  /** Struck from any error that the reply holds. */
  readonly apiKey?: string;
}

/** Builds one reply from the bytes of a response. A plain reply is read as a stream of one part. */
export class ReplyDecoder implements ReplyReader {
  readonly #reply: RawReply = { text: "", toolCalls: [] };
  readonly #onDelta: (kind: DeltaKind, text: string) => void;
  readonly #options: DecodeOptions;
  readonly #utf8 = new StringDecoder(); // A chunk can end in the middle of a character.
  readonly #positions = new CallPositions();
  #events: EventSourceParser | undefined;
  #plainBody = "";
  #done = false;

  constructor(onDelta: (kind: DeltaKind, text: string) => void, options: DecodeOptions = {}) {
    this.#onDelta = onDelta;
    this.#options = options;
  }

  start(contentType: string): void {
    if (!isEventStream(contentType, this.#options.stream ?? false)) return;
    this.#events = createParser({
      onEvent: ({ event, data }) => {
        if (this.#done) return;
        if (event === "error") throw errorInReply(parseJson(data) ?? data, this.#options.apiKey);
        if (data === "[DONE]") this.#done = true;
        else if (data) this.#add(data);
      },
    });
  }

  read(chunk: Buffer): boolean {
    const text = this.#utf8.write(chunk);
    if (this.#events) this.#events.feed(text);
    else this.#plainBody += text;
    return this.#done;
  }

  finish(): RawReply {
    if (!this.#events) {
      this.#add(this.#plainBody);
    } else if (!this.#done) {
      this.#events.feed("\n\n"); // The last event may lack its blank line.
      if (!this.#done && !this.#reply.finishReason) throw brokenReply("the stream ended early");
    }
    return this.#reply;
  }

  #add(json: string): void {
    const part = noteCompletion(this.#reply, parseJson(json), this.#options.apiKey);
    if (!part) return;
    this.#reply.text += contentText(part.content);
    for (const call of part.tool_calls ?? []) this.#addCall(call);
    if (this.#options.stream || this.#events) this.#report(part);
  }

  #addCall(part: WireToolCall): void {
    const calls = this.#reply.toolCalls;
    const position = this.#events ? this.#positions.of(part) : calls.length;
    const call = calls[position] ?? { id: "", name: "", arguments: "" };
    call.id ||= part.id ?? "";
    call.name ||= part.function?.name ?? "";
    call.arguments += argumentsText(part);
    call.extra = keepCallFields(call.extra, part);
    calls[position] = call;
  }

  #report(delta: WireMessage): void {
    const reasoning = reasoningText(delta);
    const text = contentText(delta.content);
    if (reasoning) this.#onDelta("reasoning", reasoning);
    if (text) this.#onDelta("text", text);
    for (const call of delta.tool_calls ?? []) this.#onDelta("tool_call", argumentsText(call));
  }
}
