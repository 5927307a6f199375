// A request as a list of parts that can be compared with those of other requests.
import { hash } from "node:crypto";
import { clip, isRecord } from "../../../shared/text/strings.ts";
import { mediaTokens } from "../media.ts";
import type { ReadRequest } from "../protocols/protocol.ts";
import { type ChatMessage, type ChatTool, nameOf } from "../request.ts";

/** A tool or a message, without its cache marker. */
export interface Part {
  readonly kind: "definition" | "system" | "user" | "assistant" | "tool";
  /** This is where the part stands in the request, such as "messages[3] (tool)". */
  readonly place: string;
  readonly text: string;
  readonly key: string;
  /** Stands for the model and all parts up to this one. */
  readonly prefixKey: string;
  /** These are estimated from its size. The provider's count of the whole prompt scales them. */
  readonly tokens: number;
  readonly hasBreakpoint: boolean;
}

export interface Outline {
  readonly model: string;
  /** The tools, then the messages. */
  readonly parts: readonly Part[];
  /** The position of the first part after the tools and the opening system messages. */
  readonly historyStart: number;
}

type Unkeyed = Pick<Part, "kind" | "text" | "hasBreakpoint"> & { readonly mediaTokens?: number };

/** What is known of a tool or a message wherever it stands, and its key after the prefix seen last. */
interface Keyed extends Omit<Part, "place" | "prefixKey"> {
  after?: string;
  prefixKey: string;
}

export interface MarkerRules {
  /** The cache puts a marker of its own after the last part. */
  readonly marksEnd?: boolean;
  /** A marker counts only on a part of a message's content, as in the simulator's chat completions. */
  readonly onlyPartMarkers?: boolean;
}

/** A role, and the markers of a chat template. */
const TOKENS_AROUND_PART = 3;
const BYTES_PER_TOKEN = 4;
const KINDS: Readonly<Record<string, Part["kind"]>> = {
  system: "system",
  developer: "system",
  user: "user",
  assistant: "assistant",
};

/** A tool or a message that comes again is the same object, and is read once. */
const known = new WeakMap<object, Keyed>();

/**
 * Tokenises nothing, which would hold up the calls that are being forwarded meanwhile. The user's
 * messages in each `play` of a conversation count as other messages.
 */
export function outlineOf(
  { request, places }: ReadRequest,
  { marksEnd = false, onlyPartMarkers }: MarkerRules,
  play = 0,
): Outline {
  const { model, tools = [], messages } = request;
  const keyed = [
    ...tools.map((tool) => keyedOf(tool, toolPart)),
    ...messages.map((message) => keyedOf(message, messagePart)),
  ];
  let prefixKey = keyOf(model);
  const parts = keyed.map((part, index): Part => {
    const { kind, text, tokens } = part;
    const key = play > 0 && kind === "user" ? keyOf(part.key, String(play)) : part.key;
    const after = prefixKey + key;
    if (part.after !== after) [part.after, part.prefixKey] = [after, keyOf(prefixKey, key)];
    prefixKey = part.prefixKey;
    const [tool, at] = [tools[index], index - tools.length];
    const place = tool
      ? `tools[${index}] (${clip(nameOf(tool), 128)})`
      : (places?.[at] ?? `messages[${at}] (${messages[at]?.role})`);
    const isLast = index === keyed.length - 1;
    // A marker on the request itself follows the last block.
    const isAsked = onlyPartMarkers
      ? hasMarkedPart(messages[at])
      : part.hasBreakpoint || (isLast && isMarked(request));
    return {
      kind,
      place,
      text,
      key,
      prefixKey,
      tokens,
      hasBreakpoint: isAsked || (isLast && marksEnd),
    };
  });
  const start = parts.findIndex(({ kind }) => kind !== "definition" && kind !== "system");
  return { model, parts, historyStart: start < 0 ? parts.length : start };
}

function keyedOf<Item extends object>(item: Item, read: (item: Item) => Unkeyed): Keyed {
  let keyed = known.get(item);
  if (!keyed) {
    const { kind, text, hasBreakpoint, mediaTokens = 0 } = read(item);
    const tokens = Buffer.byteLength(text) / BYTES_PER_TOKEN + mediaTokens + TOKENS_AROUND_PART;
    keyed = {
      kind,
      text,
      hasBreakpoint,
      tokens,
      key: keyOf(kind, text),
      after: undefined,
      prefixKey: "",
    };
    known.set(item, keyed);
  }
  return keyed;
}

export function keyOf(...texts: readonly string[]): string {
  return hash("sha1", texts.join("\0"), "base64");
}

export function tokensOf(parts: readonly Part[]): number {
  return parts.reduce((total, part) => total + part.tokens, 0);
}

export function systemText({ parts, historyStart }: Outline): string {
  const system = parts.slice(0, historyStart).filter(({ kind }) => kind === "system");
  return system.map(({ text }) => text).join("\n");
}

/** The order of a tool's keys is kept, since providers put the JSON into the prompt as it comes. */
function toolPart(tool: ChatTool): Unkeyed {
  return {
    kind: "definition",
    text: JSON.stringify(unmarked(tool.function ?? tool)),
    hasBreakpoint: isMarked(tool),
  };
}

function messagePart(message: ChatMessage): Unkeyed {
  const { role, content, ...others } = message;
  const blocks: Record<string, unknown>[] = Array.isArray(content) ? content : [];
  let media = 0;
  const texts = blocks.map((block) => {
    if (typeof block.text === "string") return block.text;
    const json = JSON.stringify(unmarked(block));
    const tokens = mediaTokens(block);
    media += tokens ?? 0;
    return tokens === undefined ? json : `[${block.type} ${keyOf(json)}]`;
  });
  const fields = Object.entries(unmarked(others))
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return {
    kind: KINDS[role] ?? "tool",
    mediaTokens: media,
    text: [typeof content === "string" ? content : texts.join("\n"), ...fields.sort()].join("\n"),
    hasBreakpoint: isMarked(message) || blocks.some(isMarked),
  };
}

function hasMarkedPart(message: ChatMessage | undefined): boolean {
  const parts: Record<string, unknown>[] = Array.isArray(message?.content) ? message.content : [];
  return parts.some(isMarked);
}

function isMarked(value: unknown): boolean {
  return isRecord(value) && Boolean(value.cache_control ?? value.prompt_cache_breakpoint);
}

function unmarked(value: Record<string, unknown>): Record<string, unknown> {
  const { cache_control: _anthropic, prompt_cache_breakpoint: _openai, ...rest } = value;
  return rest;
}
