// Decodes the attributes of a span, as OTLP and Jaeger write them, into plain values.
import { isRecord } from "../../../shared/text/strings.ts";
import type { Fields } from "../response.ts";

export type Attributes = ReadonlyMap<string, unknown>;

/** They are an object, or a list of keys and values. */
export function attributesIn(given: unknown): Attributes {
  if (isRecord(given)) return new Map(Object.entries(given));
  return new Map(listOf(given).map(({ key, value }) => [String(key), plainValue(value)]));
}

/** OTLP wraps each value in an object that names its type, as in `{ "intValue": "7" }`. */
export function plainValue(wrapped: unknown): unknown {
  const [[type = "", value] = []] = isRecord(wrapped) ? Object.entries(wrapped) : [];
  if (!/^[a-z]+_?[vV]alue$/.test(type)) return isRecord(wrapped) && !type ? undefined : wrapped;
  if (!isRecord(value)) return type.startsWith("int") ? Number(value) : value;
  return type.startsWith("array")
    ? listOf(value.values).map(plainValue)
    : Object.fromEntries(attributesIn(value.values));
}

/** An array, or an object whose keys are positions. */
export function listOf(list: unknown): Fields[] {
  return typeof list === "object" && list ? Object.values(list).filter(isRecord) : [];
}
