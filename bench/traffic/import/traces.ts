// The model calls among the spans of OpenTelemetry traces. Spans come in any order and in any of
// the files, so the calls are known only at the end.
import { hash } from "node:crypto";
import type { Usage } from "../../../shared/agent/usage.ts";
import { isRecord } from "../../../shared/text/strings.ts";
import type { RecordedMessage, Setup } from "../conversation.ts";
import { type Exchange, exchangeOf } from "../joiner.ts";
import { EMPTY_REPLY, readMessages, type Skip, Unusable } from "../messages.ts";
import { FAILED_CALL } from "../response.ts";
import { attributesOf, contentOf, isModelCall, type SpanContent, usageOf } from "./span.ts";

interface CallSpan {
  readonly id: string;
  readonly place: string;
  readonly endMs: number;
  readonly totalMs: number;
  readonly failed: boolean;
  readonly usage: Usage | undefined;
  /** A text is the reason why the span's messages cannot be used. */
  readonly content: Exchange | string;
  /** What was left out of those messages. */
  readonly leftOut: readonly string[];
}

const NO_CONTENT = "a model call whose span has no message content. To capture it, ";
const GEN_AI_SETTING = `${NO_CONTENT}set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or TRACELOOP_TRACE_CONTENT=true for OpenLLMetry`;
const OPENINFERENCE_SETTING = `${NO_CONTENT}set OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS to false`;
/** Ends the walk up a damaged trace whose spans are each other's parents. */
const MAX_NESTING = 100;

export class Traces {
  readonly #parents = new Map<string, string>();
  readonly #calls = new Map<string, CallSpan>();
  /** Each request repeats the ones before it, so equal messages and setups share one object. */
  readonly #shared = new Map<string, RecordedMessage | Setup>();

  get spans(): number {
    return this.#parents.size;
  }

  /** A span that was exported twice counts once. */
  add(span: unknown, place: string): void {
    if (!isRecord(span)) throw new Unusable("a span that is not an object");
    const field = (camel: string, snake: string): unknown => span[camel] ?? span[snake];
    const trace = field("traceId", "trace_id");
    const id = `${trace} ${field("spanId", "span_id") || `unnamed ${this.spans}`}`;
    this.#parents.set(id, `${trace} ${field("parentSpanId", "parent_span_id")}`);
    const attributes = attributesOf(span);
    if (!isModelCall(attributes)) return;

    const endMs = Number(field("endTimeUnixNano", "end_time_unix_nano")) / 1e6;
    const totalMs = endMs - Number(field("startTimeUnixNano", "start_time_unix_nano")) / 1e6;
    const code = isRecord(span.status) ? span.status.code : undefined;
    const failed = code === 2 || code === "STATUS_CODE_ERROR";
    const leftOut: string[] = [];
    const raw = contentOf(attributes);
    const setting = attributes.has("openinference.span.kind")
      ? OPENINFERENCE_SETTING
      : GEN_AI_SETTING;
    const content = raw ? this.#exchange(raw, (reason) => leftOut.push(reason)) : setting;
    const usage = usageOf(attributes);
    this.#calls.set(id, { id, place, endMs, totalMs, failed, usage, content, leftOut });
  }

  /**
   * In the order in which they ended. A framework, its client and the SDK may each report one call
   * in nested spans. The innermost is the call, and the ones around it fill in what it lacks.
   */
  *exchanges(skip: (reason: string, place: string) => void): Generator<Exchange> {
    const outer = new Map([...this.#calls.values()].map((span) => [span, this.#around(span)]));
    const wrappers = new Set([...outer.values()].flat());
    const calls = [...outer.keys()].filter((span) => !wrappers.has(span));
    const answered = calls.filter(({ failed }) => !failed);
    const inside = Map.groupBy(
      answered.flatMap((call) => outer.get(call) ?? []),
      (wrapper) => wrapper,
    );
    for (const { failed, place } of calls) if (failed) skip(FAILED_CALL, place);
    for (const call of answered.sort((a, b) => a.endMs - b.endMs)) {
      const own = (outer.get(call) ?? []).filter((span) => inside.get(span)?.length === 1);
      const spans = [call, ...own];
      const { content, leftOut } = spans.find((span) => isRecord(span.content)) ?? call;
      for (const reason of typeof content === "string" ? [content] : leftOut) {
        skip(reason, call.place);
      }
      if (typeof content === "string") continue;
      const usage = spans.find((span) => span.usage)?.usage;
      const pace = call.totalMs >= 0 ? { totalMs: Math.round(call.totalMs) } : undefined;
      yield { ...content, reply: { ...content.reply, usage, pace } };
    }
  }

  /** The spans of model calls that this one lies in, from the nearest outwards. */
  #around(span: CallSpan): CallSpan[] {
    const found: CallSpan[] = [];
    let id = this.#parents.get(span.id);
    for (let depth = 0; id && id !== span.id && depth < MAX_NESTING; depth++) {
      const outer = this.#calls.get(id);
      if (outer) found.push(outer);
      id = this.#parents.get(id);
    }
    return found;
  }

  #exchange({ request, output, stream }: SpanContent, skip: Skip): Exchange | string {
    try {
      const [message] = readMessages(output, skip).messages;
      if (message?.role !== "assistant") return EMPTY_REPLY;
      const exchange = exchangeOf(request, { message, ...(stream && { stream }) }, skip);
      const messages = exchange.messages.map((one) => this.#share(one));
      return { ...exchange, messages, setup: this.#share(exchange.setup) };
    } catch (error) {
      if (error instanceof Unusable) return error.message;
      throw error;
    }
  }

  #share<T extends RecordedMessage | Setup>(value: T): T {
    const digest = hash("sha1", JSON.stringify(value), "base64");
    if (!this.#shared.has(digest)) this.#shared.set(digest, value);
    return this.#shared.get(digest) as T;
  }
}
