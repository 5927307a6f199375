import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import type { DeltaKind } from "../../shared/agent/events.ts";
import type { ReplyReader } from "../../shared/model/connection.ts";
import { errorInReply } from "../../shared/model/errors.ts";
import { CallPositions, keepCallFields } from "../../shared/model/fragments.ts";
import { noteCompletion, type RawReply, type StreamEnds } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  opensEventStream,
  reasoningText,
  type WireMessage,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";

export interface DecodeOptions {
  /** The request asked for a stream. Only then are deltas reported. */
  readonly stream?: boolean;
  /** Struck from any error that the reply holds. */
  readonly apiKey?: string;
}

type OnDelta = (kind: DeltaKind, text: string) => void;

/** Builds one reply from the bytes of a response. A plain reply is read as a stream of one part. */
export class ReplyDecoder implements ReplyReader {
  readonly #builder: ReplyBuilder;
  readonly #options: DecodeOptions;
  readonly #utf8 = new StringDecoder(); // A chunk can end in the middle of a character.
  #events: EventSourceParser | undefined;
  #plainBody = "";
  #done = false;

  constructor(onDelta: OnDelta, options: DecodeOptions = {}) {
    this.#builder = new ReplyBuilder(onDelta, options);
    this.#options = options;
  }

  /** What the provider has reported so far. */
  get usage(): unknown {
    return this.#builder.reply.usage;
  }

  /** The body itself tells whether it is a stream. */
  start(_contentType: string): void {}

  read(chunk: Buffer): boolean {
    let text = this.#utf8.write(chunk);
    if (!this.#events && !this.#plainBody) {
      text = text.trimStart();
      if (opensEventStream(text)) this.#events = this.#parser();
    }
    if (this.#events) this.#events.feed(text);
    else this.#plainBody += text;
    return this.#done;
  }

  finish(ends: StreamEnds): RawReply {
    const { reply } = this.#builder;
    if (!this.#events) {
      this.#builder.add(parseJson(this.#plainBody), "whole");
    } else {
      if (!this.#done) this.#events.feed("\n\n"); // The last event may lack its blank line.
      ends.check(this.#done, reply.finishReason);
    }
    return reply;
  }

  #parser(): EventSourceParser {
    return createParser({
      onEvent: ({ event, data }) => {
        if (this.#done) return;
        if (event === "error") throw errorInReply(parseJson(data) ?? data, this.#options.apiKey);
        if (data === "[DONE]") this.#done = true;
        else if (data) this.#builder.add(parseJson(data), "chunk");
      },
    });
  }
}

/** Builds one reply from parsed completions, and reports the deltas of a stream. */
export class ReplyBuilder {
  readonly reply: RawReply = { text: "", toolCalls: [] };
  readonly #onDelta: OnDelta;
  readonly #options: DecodeOptions;
  readonly #positions = new CallPositions();

  constructor(onDelta: OnDelta, options: DecodeOptions) {
    this.#onDelta = onDelta;
    this.#options = options;
  }

  add(completion: unknown, form: "whole" | "chunk"): void {
    const part = noteCompletion(this.reply, completion, this.#options.apiKey);
    if (!part) return;
    this.reply.text += contentText(part.content);
    for (const call of part.tool_calls ?? []) {
      this.#addCall(
        call,
        form === "chunk" ? this.#positions.of(call) : this.reply.toolCalls.length,
      );
    }
    if (this.#options.stream) this.#report(part);
  }

  #addCall(part: WireToolCall, position: number): void {
    const calls = this.reply.toolCalls;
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
