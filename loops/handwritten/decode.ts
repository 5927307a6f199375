import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import type { DeltaKind } from "../../shared/agent/events.ts";
import type { ReplyReader } from "../../shared/model/connection.ts";
import { brokenReply } from "../../shared/model/errors.ts";
import { CallPositions, keepCallFields } from "../../shared/model/fragments.ts";
import { noteCompletion, type RawReply } from "../../shared/model/reply.ts";
import {
  argumentsText,
  contentText,
  reasoningText,
  type WireMessage,
  type WireToolCall,
} from "../../shared/model/wire.ts";
import { parseJson } from "../../shared/text/strings.ts";

/** Builds one reply from the bytes of a response. A plain reply is read as a stream of one part. */
export class ReplyDecoder implements ReplyReader {
  readonly #reply: RawReply = { text: "", toolCalls: [] };
  readonly #onDelta: (kind: DeltaKind, text: string) => void;
  readonly #utf8 = new StringDecoder(); // A chunk can end in the middle of a character.
  readonly #positions = new CallPositions();
  #events: EventSourceParser | undefined;
  #plainBody = "";
  #done = false;

  constructor(onDelta: (kind: DeltaKind, text: string) => void) {
    this.#onDelta = onDelta;
  }

  start(contentType: string): void {
    if (!contentType.includes("text/event-stream")) return;
    this.#events = createParser({
      onEvent: ({ data }) => {
        if (data === "[DONE]") this.#done = true;
        else if (data && !this.#done) this.#add(data);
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
    const part = noteCompletion(this.#reply, parseJson(json));
    if (!part) return;
    this.#reply.text += contentText(part.content);
    for (const call of part.tool_calls ?? []) this.#addCall(call);
    if (this.#events) this.#report(part);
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
