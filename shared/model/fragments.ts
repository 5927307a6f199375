// Rules for joining the fragments of a streamed reply, where servers depart from OpenAI's habits.
import { isRecord } from "../text/strings.ts";
import type { WireToolCall } from "./wire.ts";

const MESSAGE_FIELDS = new Set(["role", "content", "tool_calls", "name", "index"]);
const CALL_FIELDS = new Set(["index", "id", "type", "function"]);
/** Lists of reasoning blocks, as OpenRouter and LiteLLM name them, and the fields that hold a block's text. */
const BLOCK_LISTS = new Set(["reasoning_details", "thinking_blocks"]);
const BLOCK_TEXTS = ["text", "summary", "thinking"];

type Fields = Record<string, unknown>;

/**
 * Tells which call a fragment belongs to. The index alone cannot: some servers leave it out, or
 * give every call index 0. A new id starts a new call, and a fragment without one joins the
 * latest call at its index.
 */
export class CallPositions {
  readonly #calls: { index: number | undefined; id: string; name: string }[] = [];

  of({ index, id, function: part }: WireToolCall): number {
    const position = this.#calls.findLastIndex(
      (call) => (index == null || call.index === index) && (!id || !call.id || call.id === id),
    );
    const call = this.#calls[position];
    const name = part?.name ?? "";
    // Without an id, only a name can announce the next call. Beside an index it may be a repeat.
    const announced = !id && name && call?.name && (index == null || name !== call.name);
    if (!call || announced) return this.#calls.push({ index, id: id ?? "", name }) - 1;
    call.name ||= name;
    call.id ||= id ?? "";
    return position;
  }
}

/** Adds the provider's own fields of a message or a delta to those seen before. */
export function keepMessageFields(kept: Fields | undefined, part: Fields): Fields | undefined {
  return keepFields(kept, part, MESSAGE_FIELDS);
}

export function keepCallFields(kept: Fields | undefined, part: Fields): Fields | undefined {
  return keepFields(kept, part, CALL_FIELDS);
}

function keepFields(
  kept: Fields | undefined,
  part: Fields,
  known: Set<string>,
): Fields | undefined {
  let fields = kept;
  for (const name in part) {
    const value = part[name];
    // An empty string is kept: DeepSeek wants even empty reasoning back.
    if (known.has(name) || value == null || (Array.isArray(value) && value.length === 0)) continue;
    fields ??= {};
    const before = fields[name];
    if (typeof before === "string" && typeof value === "string") fields[name] = before + value;
    else if (Array.isArray(before) && Array.isArray(value)) {
      const list = before.concat(value);
      fields[name] = BLOCK_LISTS.has(name) ? joinBlocks(list) : list;
    } else fields[name] = value;
  }
  return fields;
}

/** A signature covers the whole text of a block, so a provider refuses a block that comes back in pieces. */
function joinBlocks(pieces: readonly unknown[]): unknown[] {
  const blocks: unknown[] = [];
  for (const piece of pieces) {
    const position = blocks.findLastIndex(
      (block) => !isRecord(block) || !isRecord(piece) || block.index === piece.index,
    );
    const block = blocks[position];
    if (isRecord(block) && isRecord(piece) && continues(block, piece)) {
      blocks[position] = joinBlock(block, piece);
    } else blocks.push(piece);
  }
  return blocks;
}

/** The index is not enough, since OpenRouter can stream every block at index 0. */
function continues(block: Fields, piece: Fields): boolean {
  const differs = (name: string): boolean =>
    Boolean(block[name] && piece[name] && block[name] !== piece[name]);
  // Encrypted blocks come whole.
  if (block.data || piece.data || ["type", "id", "signature"].some(differs)) return false;
  const hasText = (fields: Fields): boolean => BLOCK_TEXTS.some((name) => fields[name]);
  const isSigned = block.signature && hasText(block);
  return !(isSigned && hasText(piece) && !piece.signature);
}

function joinBlock(block: Fields, piece: Fields): Fields {
  const joined = { ...block };
  for (const [name, value] of Object.entries(piece)) {
    const before = joined[name];
    if (BLOCK_TEXTS.includes(name) && typeof before === "string")
      joined[name] = before + (value ?? "");
    else if (before == null || before === "") joined[name] = value ?? before ?? null;
  }
  return joined;
}
