// Writes the part of GGUF version 3 that the tiny model needs: a few value types, float32 tensors.

/** The format's codes for the types of metadata values. */
const TYPE_CODES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8 } as const;
const ARRAY_CODE = 9;
const FLOAT32_TENSOR = 0;
const VERSION = 3;
const ALIGNMENT = 32;

type Scalar = number | boolean | string;
type ScalarType = keyof typeof TYPE_CODES;

export type Field = readonly [key: string, type: ScalarType, value: Scalar | readonly Scalar[]];

/** A vector is a matrix of one row. */
export type Matrix = readonly (readonly number[])[];

export function encodeGguf(
  fields: readonly Field[],
  tensors: Readonly<Record<string, Matrix>>,
): Buffer {
  const index: Buffer[] = [];
  const data: Buffer[] = [];
  let offset = 0;
  for (const [name, rows] of Object.entries(tensors)) {
    const values = aligned(rows.flat().map((value) => scalar("float32", value)));
    // The dimension that varies fastest comes first.
    const shape = [rows[0]?.length ?? 0, rows.length];
    index.push(scalar("string", name), uint32(shape.length), ...shape.map(uint64));
    index.push(uint32(FLOAT32_TENSOR), uint64(offset));
    data.push(values);
    offset += values.length;
  }
  const header = [Buffer.from("GGUF"), uint32(VERSION), uint64(data.length), uint64(fields.length)];
  return Buffer.concat([aligned([...header, ...fields.flatMap(field), ...index]), ...data]);
}

function field([key, type, value]: Field): Buffer[] {
  const name = scalar("string", key);
  const code = uint32(TYPE_CODES[type]);
  if (typeof value !== "object") return [name, code, scalar(type, value)];
  const items = value.map((item) => scalar(type, item));
  return [name, uint32(ARRAY_CODE), code, uint64(items.length), ...items];
}

function scalar(type: ScalarType, value: Scalar): Buffer {
  if (type === "bool") return Buffer.of(Number(value));
  if (type === "string") {
    const text = Buffer.from(String(value));
    return Buffer.concat([uint64(text.length), text]);
  }
  const bytes = Buffer.alloc(4);
  if (type === "float32") bytes.writeFloatLE(Number(value));
  else if (type === "int32") bytes.writeInt32LE(Number(value));
  else bytes.writeUInt32LE(Number(value));
  return bytes;
}

function uint32(value: number): Buffer {
  return scalar("uint32", value);
}

function uint64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

function aligned(parts: readonly Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat(parts, Math.ceil(length / ALIGNMENT) * ALIGNMENT);
}
