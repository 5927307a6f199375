// Writes the part of GGUF version 3, llama.cpp's file format, that our two writers of models need.

/** The format's codes for the types of metadata values. */
const TYPE_CODES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8 } as const;
const TENSOR_CODES = { float32: 0, q4: 2, q8: 8 } as const;
const ARRAY_CODE = 9;
const VERSION = 3;
const ALIGNMENT = 32;
/** In Q4_0 and Q8_0, this many weights share one scale. */
const BLOCK = 32;

type Scalar = number | boolean | string;
type ScalarType = keyof typeof TYPE_CODES;

export type Field = readonly [key: string, type: ScalarType, value: Scalar | readonly Scalar[]];

export interface Tensor {
  readonly name: string;
  readonly type: keyof typeof TENSOR_CODES;
  /** The dimension that varies fastest comes first. */
  readonly shape: readonly number[];
  readonly data: Uint8Array;
}

/** The parts of the file, in order. */
export function encodeGguf(fields: readonly Field[], tensors: readonly Tensor[]): Uint8Array[] {
  let offset = 0;
  const index = tensors.flatMap(({ name, type, shape, data }) => {
    const entry = [scalar("string", name), uint32(shape.length), ...shape.map(uint64)];
    entry.push(uint32(TENSOR_CODES[type]), uint64(offset));
    offset += data.length + padding(data).length;
    return entry;
  });
  const counts = [uint64(tensors.length), uint64(fields.length)];
  const head = [Buffer.from("GGUF"), uint32(VERSION), ...counts, ...fields.map(field), ...index];
  return [Buffer.concat(head), ...tensors.map(({ data }) => data)].flatMap((part) => [
    part,
    padding(part),
  ]);
}

/** A matrix whose rows divide into blocks is stored in `bits` a weight, and all else in 32. */
export function quantised(
  name: string,
  shape: readonly number[],
  weights: Float32Array,
  bits: 4 | 8,
): Tensor {
  if (shape.length < 2 || (shape[0] ?? 0) % BLOCK !== 0) return exact(name, shape, weights.slice());
  const bytes = (BLOCK * bits) / 8;
  const data = Buffer.alloc((weights.length / BLOCK) * (2 + bytes));
  for (let from = 0, to = 0; from < weights.length; from += BLOCK, to += 2 + bytes) {
    let extreme = 0;
    for (let at = 0; at < BLOCK; at++) {
      const weight = weights[from + at] as number;
      if (Math.abs(weight) > Math.abs(extreme)) extreme = weight;
    }
    // Four bits hold -8 to 7, so the extreme weight takes the longer end.
    const scale = bits === 8 ? Math.abs(extreme) / 127 : extreme / -8;
    data.writeUInt16LE(float16(scale), to);
    const level = (at: number): number => Math.round((weights[from + at] as number) / (scale || 1));
    for (let at = 0; at < bytes; at++) {
      data[to + 2 + at] =
        bits === 8
          ? level(at)
          : Math.min(15, level(at) + 8) | (Math.min(15, level(at + bytes) + 8) << 4);
    }
  }
  return { name, type: `q${bits}`, shape, data };
}

export function exact(name: string, shape: readonly number[], weights: Float32Array): Tensor {
  const data = new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength);
  return { name, type: "float32", shape, data };
}

/** The bits of a small number as a 16-bit float, which Node 22 cannot write itself. */
function float16(value: number): number {
  if (value < 0) return 0x8000 | float16(-value);
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent));
}

function field([key, type, value]: Field): Buffer {
  const name = scalar("string", key);
  const code = uint32(TYPE_CODES[type]);
  if (typeof value !== "object") return Buffer.concat([name, code, scalar(type, value)]);
  const items = value.map((item) => scalar(type, item));
  return Buffer.concat([name, uint32(ARRAY_CODE), code, uint64(items.length), ...items]);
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

function padding({ length }: Uint8Array): Buffer {
  return Buffer.alloc(Math.ceil(length / ALIGNMENT) * ALIGNMENT - length);
}
