// A request as a list of parts that can be compared with those of other requests.
import { hash } from "node:crypto";
import { isRecord } from "../../../shared/text/strings.ts";
import type { ChatMessage, ChatRequest } from "../request.ts";

/** A tool or a message, without its cache marker. */
export interface Part {
  readonly kind: "definition" | "system" | "user" | "assistant" | "tool";
  /** This is where the part stands in the request, such as "messages[3] (tool)". */
  readonly place: string;
  readonly text: string;
  readonly key: string;
  /** Stands for the model and all parts up to this one. */
  readonly prefixKey: string;
  /** Our tokenizer counts these. The provider's count of the whole prompt scales them. */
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

type Unkeyed = Pick<Part, "kind" | "place" | "text" | "hasBreakpoint">;

/** A role, and the markers of a chat template. */
const TOKENS_AROUND_PART = 3;
const KINDS: Readonly<Record<string, Part["kind"]>> = {
  system: "system",
  developer: "system",
  user: "user",
  assistant: "assistant",
};

/** With `onlyPartMarkers`, as on the simulator, a marker counts only as a content part's `cache_control`. */
export function outlineOf(
  request: ChatRequest,
  countTokens: (text: string) => number,
  onlyPartMarkers = false,
): Outline {
  const { model, tools = [], messages } = request;
  const unkeyed = [...tools.map(toolPart), ...messages.map(messagePart)];
  let prefixKey = keyOf(model);
  const parts = unkeyed.map(({ kind, place, text, hasBreakpoint }, index): Part => {
    const key = keyOf(kind, text);
    prefixKey = keyOf(prefixKey, key);
    const tokens = countTokens(text) + TOKENS_AROUND_PART;
    // A marker on the request itself follows the last block.
    hasBreakpoint ||= index === unkeyed.length - 1 && isMarked(request);
    if (onlyPartMarkers) hasBreakpoint = hasMarkedPart(messages[index - tools.length]);
    return { kind, place, text, key, prefixKey, tokens, hasBreakpoint };
  });
  const start = parts.findIndex(({ kind }) => kind !== "definition" && kind !== "system");
  return { model, parts, historyStart: start < 0 ? parts.length : start };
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
function toolPart(tool: NonNullable<ChatRequest["tools"]>[number], index: number): Unkeyed {
  return {
    kind: "definition",
    place: `tools[${index}] (${tool.function?.name})`,
    text: JSON.stringify(unmarked(tool.function ?? tool)),
    hasBreakpoint: isMarked(tool),
  };
}

function messagePart(message: ChatMessage, index: number): Unkeyed {
  const { role, content, ...others } = message;
  const blocks: Record<string, unknown>[] = Array.isArray(content) ? content : [];
  const texts = blocks.map((block) =>
    typeof block.text === "string" ? block.text : JSON.stringify(unmarked(block)),
  );
  const fields = Object.entries(unmarked(others))
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return {
    kind: KINDS[role] ?? "tool",
    place: `messages[${index}] (${role})`,
    text: [typeof content === "string" ? content : texts.join("\n"), ...fields.sort()].join("\n"),
    hasBreakpoint: isMarked(message) || blocks.some(isMarked),
  };
}

function hasMarkedPart(message: ChatMessage | undefined): boolean {
  const parts: Record<string, unknown>[] = Array.isArray(message?.content) ? message.content : [];
  return parts.some((part) => part.cache_control);
}

function isMarked(value: unknown): boolean {
  return isRecord(value) && Boolean(value.cache_control ?? value.prompt_cache_breakpoint);
}

function unmarked(value: Record<string, unknown>): Record<string, unknown> {
  const { cache_control: _anthropic, prompt_cache_breakpoint: _openai, ...rest } = value;
  return rest;
}
