// A checksum on each value that a checkpointer stores. It follows the JSON as a line of spaces and
// tabs, one for each bit, so that LangGraph's own serializer and tools still read the value.
import { crc32 } from "node:zlib";
import type { Checkpoint } from "@langchain/langgraph";

const BITS = 32;
const NEWLINE = 0x0a;

export function withChecksum(json: Uint8Array): Uint8Array {
  return Buffer.concat([json, checksumOf(json)]);
}

/** `required` is false for a run that began before values had checksums. */
export function isIntact(stored: Uint8Array | string, required: boolean): boolean {
  const bytes = typeof stored === "string" ? Buffer.from(stored) : stored;
  const end = bytes.length - BITS - 1;
  // The serializer writes no line break of its own.
  if (bytes[end] !== NEWLINE) return !required;
  return checksumOf(bytes.subarray(0, end)).equals(bytes.subarray(end));
}

/**
 * For PostgreSQL, which stores a checkpoint apart from its values, as jsonb with its keys reordered.
 * The number of messages ties it to the right value.
 */
export function outlineChecksum(checkpoint: Checkpoint): number {
  const sorted = (fields: object): [string, unknown][] =>
    Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1));
  const { id, channel_versions, versions_seen, channel_values } = checkpoint;
  const seen = sorted(versions_seen).map(([node, versions]) => [node, sorted(versions as object)]);
  const { messages } = channel_values;
  const count = Array.isArray(messages) ? messages.length : 0;
  return crc32(JSON.stringify([id, sorted(channel_versions), seen, count]));
}

function checksumOf(json: Uint8Array): Buffer {
  const bits = crc32(json).toString(2).padStart(BITS, "0");
  return Buffer.from(`\n${bits.replaceAll("0", " ").replaceAll("1", "\t")}`);
}
