// The smallest value that a JSON Schema allows, for a scripted model that meets tools that it does not know.
import { isRecord } from "../text/strings.ts";

type Schema = Record<string, unknown>;

const FORMATS = new Map([
  ["date-time", "2025-01-01T00:00:00Z"],
  ["date", "2025-01-01"],
  ["time", "00:00:00Z"],
  ["duration", "P1D"],
  ["email", "user@example.com"],
  ["hostname", "example.com"],
  ["ipv4", "192.0.2.1"],
  ["ipv6", "2001:db8::1"],
  ["uri", "https://example.com/"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
]);
/** A schema may refer to itself, or ask for a million items. */
const MAX_STEPS = 2_000;
const MAX_DEPTH = 24;
const MAX_LENGTH = 1_000;

/** It follows no `pattern`, and no condition such as `not` or `if`. */
export function exampleOf(root: unknown): unknown {
  let steps = 0;

  /** With its reference, its `allOf` and one of its alternatives merged in. */
  function flat(schema: unknown, depth: number): Schema {
    if (!isRecord(schema) || depth > MAX_DEPTH || ++steps > MAX_STEPS) return { type: "null" };
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    const choices = listOf(anyOf ?? oneOf);
    // Null ends a structure that holds itself.
    const choice = choices.find((one) => isRecord(one) && one.type === "null") ?? choices[0];
    return [typeof $ref === "string" ? resolve(root, $ref) : undefined, ...listOf(allOf), choice]
      .filter(isRecord)
      .map((part) => flat(part, depth + 1))
      .reduce(merge, own);
  }

  function example(given: unknown, depth: number, position = 0): unknown {
    const schema = flat(given, depth);
    if ("const" in schema) return schema.const;
    const named = listOf(schema.enum ?? schema.examples);
    if (named.length > 0) return named[position % named.length];
    const types = [schema.type ?? (schema.properties || depth === 0 ? "object" : "string")].flat();
    switch (types.includes("null") ? "null" : types[0]) {
      case "object": {
        const properties = isRecord(schema.properties) ? schema.properties : {};
        const names = listOf(schema.required).map(String);
        return Object.fromEntries(
          names.map((name) => [name, example(properties[name] ?? {}, depth + 1, position)]),
        );
      }
      case "array": {
        const tuple = listOf(schema.prefixItems ?? schema.items);
        const length = Math.max(tuple.length, lengthOf(schema.minItems, 0));
        return Array.from({ length }, (_, index) =>
          example(tuple[index] ?? schema.items ?? {}, depth + 1, index),
        );
      }
      case "integer":
      case "number":
        return numberFor(schema, types[0] === "integer", 1 + position);
      case "boolean":
        return false;
      case "string":
        return stringFor(schema, position);
      default:
        return null;
    }
  }

  return example(root ?? {}, 0);
}

function merge(a: Schema, b: Schema): Schema {
  const merged = { ...b, ...a };
  if (isRecord(a.properties) && isRecord(b.properties)) {
    merged.properties = { ...b.properties, ...a.properties };
  }
  if (a.required && b.required) merged.required = [a.required, b.required].flat();
  return merged;
}

function resolve(root: unknown, reference: string): unknown {
  const names = reference.split("/").slice(1);
  return names.reduce((at, name) => (isRecord(at) ? at[name] : undefined), root);
}

function numberFor(schema: Schema, whole: boolean, wanted: number): number {
  const bound = (name: string, fallback: number): number =>
    typeof schema[name] === "number" ? schema[name] : fallback;
  const [above, below] = [
    bound("exclusiveMinimum", -Infinity),
    bound("exclusiveMaximum", Infinity),
  ];
  const low = Math.max(bound("minimum", -Infinity), above);
  const high = Math.min(bound("maximum", Infinity), below);
  const step = bound("multipleOf", 1);
  const nearest = Math.round(Math.min(Math.max(wanted, low), high) / step);
  const allowed = [nearest, nearest + 1, nearest - 1]
    .map((steps) => steps * step)
    .filter((value) => !whole || Number.isInteger(value))
    .find((value) => value >= low && value <= high && value > above && value < below);
  return allowed ?? (low + high) / 2;
}

function stringFor(schema: Schema, position: number): string {
  if (typeof schema.default === "string") return schema.default;
  const plain = `${position || ""}example`.padEnd(lengthOf(schema.minLength, 0), "x");
  return FORMATS.get(String(schema.format)) ?? plain.slice(0, lengthOf(schema.maxLength, Infinity));
}

function lengthOf(value: unknown, fallback: number): number {
  return typeof value === "number" ? Math.min(value, MAX_LENGTH) : fallback;
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
