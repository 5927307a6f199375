// The chat completions format, with the liberties that compatible servers take.
import type { AssistantMessage } from "../agent/messages.ts";
import type { Tool } from "../agent/tools.ts";
import type { Usage } from "../agent/usage.ts";
import { isRecord } from "../text/strings.ts";

/** A whole reply, or one chunk of a streamed one. */
export interface WireCompletion {
  choices?: WireChoice[] | null;
  usage?: unknown;
  error?: unknown;
}

export interface WireChoice {
  index?: number;
  message?: WireMessage | null;
  delta?: WireMessage | null;
  finish_reason?: string | null;
  usage?: unknown;
}

export interface WireMessage {
  role?: string;
  content?: unknown;
  tool_calls?: WireToolCall[] | null;
  [field: string]: unknown;
}

export interface WireToolCall {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  [field: string]: unknown;
}

export function toolDefinition({ name, description, parameters }: Tool): Record<string, unknown> {
  return { type: "function", function: { name, description, parameters } };
}

/** The fields of a past reply, beside its text, that go back to the provider as they came. */
export function replayedFields({ toolCalls, extra }: AssistantMessage): WireMessage {
  if (toolCalls.length === 0) return { ...extra };
  const calls = toolCalls.map((call) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: call.arguments },
    ...call.extra,
  }));
  return { tool_calls: calls, ...extra };
}

/** Some servers ignore `stream`, or answer a streamed request with an error in plain JSON. */
export function isEventStream(contentType: string, asked: boolean): boolean {
  return asked ? !contentType.includes("json") : contentType.includes("text/event-stream");
}

/** Content is a string, null, or a list of parts. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return "";
  return content.map((part) => (typeof part?.text === "string" ? part.text : "")).join("");
}

/** Arguments are JSON text, but some servers send the object itself. */
export function argumentsText(call: WireToolCall): string {
  const args = call.function?.arguments ?? "";
  return typeof args === "string" ? args : JSON.stringify(args);
}

export function reasoningText(delta: Readonly<Record<string, unknown>>): string {
  return contentText(delta.reasoning_content ?? delta.reasoning);
}

/** Reads any provider's usage object. A count that stands under two names is taken once. */
export function readUsage(raw: unknown): Usage {
  const usage = isRecord(raw) ? raw : {};
  const details = isRecord(usage.prompt_tokens_details) ? usage.prompt_tokens_details : {};
  return {
    input: count(usage.prompt_tokens),
    output: count(usage.completion_tokens),
    cacheRead: count(details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens),
    cacheWrite: count(
      details.cache_write_tokens ??
        details.cache_creation_input_tokens ??
        details.created_cache_tokens,
    ),
  };
}

function count(value: unknown): number | null {
  return typeof value === "number" && value >= 0 ? value : null;
}
