// OpenTelemetry's spans, as OTLP, Jaeger and the SDKs' own exporters write them, and its log records.
import { isRecord } from "../../../shared/text/strings.ts";
import type { Fields } from "../response.ts";
import { contentIn, type Event, eventOf, readAttributes } from "./attributes.ts";
import { fieldOf, type Logged, msOf, nameIn } from "./logged.ts";
import { type Attributes, attributesIn, listOf, plainValue } from "./otel-values.ts";

export function isSpan(record: Fields): boolean {
  const isZipkins = isRecord(record.tags);
  return !isZipkins && (Boolean(contextOf(record).id) || Array.isArray(record.attributes));
}

export function isLogRecord(record: Fields): boolean {
  return (
    fieldOf(
      record,
      "timeUnixNano",
      "observedTimeUnixNano",
      "observedTimestamp",
      "severityNumber",
      "eventName",
      "body",
    ) !== undefined && Boolean(contextOf(record).id)
  );
}

/** A call's messages may be in log records, which come before or after its span and in any file. */
export class OtelReader {
  readonly #events = new Map<string, { atMs: number; json: string }[]>();
  /** Each request repeats the ones before it, so equal events share one text. */
  readonly #texts = new Map<string, string>();
  readonly #waiting: { logged: Logged; attributes: Attributes; place: string }[] = [];

  /** Gives undefined for a call that waits for log records. */
  span(span: Fields, place: string): Logged | undefined {
    const events = listOf(fieldOf(span, "events", "spanEvents", "logs")).map((one) => {
      const attributes = attributesIn(one.attributes ?? one.fields);
      return eventOf(nameIn(one, "name", "eventName") ?? attributes.get("event"), attributes);
    });
    // Some conventions put the messages on an event, so the events' attributes count as the span's.
    const attributes = new Map([
      ...events.flatMap(({ fields }) => Object.entries(fields)),
      ...attributesIn(span.attributes ?? span.tags),
    ]);
    const [reference] = listOf(span.references);
    const timeOf = (name: string): number =>
      Number(fieldOf(span, `${name}UnixNano`)) / 1e6 || msOf(fieldOf(span, name));
    const startMs = timeOf("startTime") || msOf(span.timestamp);
    const code =
      fieldOf(span.status, "code", "statusCode") ??
      span.status_code ??
      attributes.get("otel.status_code");
    const logged: Logged = {
      ...contextOf(span),
      parent:
        nameIn(span, "parentSpanId", "parentId") ??
        nameIn(span.parentSpanContext ?? reference, "spanId", "spanID"),
      startMs,
      endMs: timeOf("endTime") || startMs + Number(span.duration) / 1e3,
      ...readAttributes(attributes, {
        name: nameIn(span, "name", "operationName") ?? "",
        failed: code === 2 || /ERROR$/i.test(String(code)) || attributes.get("error") === true,
        hasDropped:
          Number(
            fieldOf(span, "droppedAttributesCount") ??
              attributes.get("otel.dropped_attributes_count"),
          ) > 0,
        events,
      }),
    };
    if (typeof logged.call?.content !== "string") return logged;
    return void this.#waiting.push({ logged, attributes, place });
  }

  logRecord(record: Fields): void {
    const attributes = attributesIn(record.attributes);
    const name = nameIn(record, "eventName") ?? attributes.get("event.name");
    if (!String(name).startsWith("gen_ai.")) return;
    const text = JSON.stringify(eventOf(name, attributes, plainValue(record.body)));
    const json = this.#texts.get(text) ?? text;
    this.#texts.set(json, json);
    const { trace, id } = contextOf(record);
    const events = this.#events.get(`${trace} ${id}`) ?? [];
    events.push({
      atMs: msOf(fieldOf(record, "timeUnixNano", "timestamp", "observedTimeUnixNano")),
      json,
    });
    this.#events.set(`${trace} ${id}`, events);
  }

  /** Called after the last file. */
  *waiting(): Generator<[Logged, place: string]> {
    for (const { logged, attributes, place } of this.#waiting.splice(0)) {
      const events = (this.#events.get(`${logged.trace} ${logged.id}`) ?? [])
        .sort((a, b) => a.atMs - b.atMs || 0)
        .map(({ json }) => JSON.parse(json) as Event);
      const all = new Map([
        ...events.flatMap(({ fields }) => Object.entries(fields)),
        ...attributes,
      ]);
      const content = events.length > 0 && contentIn(all, events);
      yield [
        content && logged.call ? { ...logged, call: { ...logged.call, content } } : logged,
        place,
      ];
    }
  }
}

function contextOf(record: Fields): { trace: string; id: string | undefined } {
  const nested = fieldOf(record, "context", "spanContext", "_spanContext");
  const context = isRecord(nested) ? nested : record;
  const trace = nameIn(context, "traceId", "traceID") ?? "";
  const isConsoles = trace && isRecord(record.attributes);
  return {
    trace,
    id: nameIn(context, "spanId", "spanID") ?? (isConsoles ? nameIn(record, "id") : undefined),
  };
}
