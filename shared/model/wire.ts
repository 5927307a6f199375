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
  /** OpenRouter gives the reason of the provider behind it here. */
  native_finish_reason?: string | null;
  usage?: unknown;
  error?: unknown;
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

/** What each finish reason means. Compatible servers often pass on the words of their own APIs. */
const FINISH_REASONS = {
  whole: [
    "stop",
    "end",
    "end_turn",
    "eos",
    "eos_token",
    "stop_sequence",
    "complete",
    "completed",
    "normal",
  ],
  calls: ["tool_calls", "tool_call", "tool_use", "function_call"],
  cut_off: [
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
  ],
  filtered: [
    "content_filter",
    "content_filtered",
    "refusal",
    "sensitive",
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
    "guardrail_intervened",
    "error_toxic",
  ],
  failed: [
    "error",
    "abort",
    "aborted",
    "network_error",
    "insufficient_system_resource",
    "malformed_function_call",
  ],
};

export type Finish = keyof typeof FINISH_REASONS;

const FINISHES = new Map(
  Object.entries(FINISH_REASONS).flatMap(([finish, reasons]) =>
    reasons.map((reason) => [reason, finish as Finish]),
  ),
);

/** Gives undefined for a reason that is not known, which must not pass for a success. */
export function finishOf(reason: string): Finish | undefined {
  // Gemini writes a detail after a colon.
  return FINISHES.get(reason) ?? FINISHES.get(String(reason).toLowerCase().replace(/:.*/s, ""));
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

/**
 * Tells a stream by the first character of a body that is not blank, since content types are often
 * wrong. A stream opens with a comment, or with one of the fields data, event, id and retry.
 */
export function opensEventStream(opening: string): boolean {
  return /^[:deir]/.test(opening);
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

/** The reasoning in a chunk of a LangChain message. From the Responses API, it comes as content. */
export function reasoningInChunk(chunk: {
  readonly content: unknown;
  readonly additional_kwargs: Record<string, unknown>;
}): string {
  if (!Array.isArray(chunk.content)) return reasoningText(chunk.additional_kwargs);
  const parts = chunk.content.map((part) => contentText(part?.reasoning)).join("");
  return parts || reasoningText(chunk.additional_kwargs);
}

/** What a provider says of a call's tokens. Each list has one count under all of its names. */
export interface UsageClaims extends Partial<Record<keyof Usage | "total", readonly unknown[]>> {
  readonly reasoning?: unknown;
}

export interface Reconciled {
  readonly usage: Usage;
  /** How the provider's own figures contradict each other, if that leaves a doubt. */
  readonly mismatch?: string;
}

/** Reads a usage object of chat completions or Responses. */
export function readUsage(raw: unknown): Reconciled {
  const fields = fieldsOf(raw);
  const details = fieldsOf(fields.prompt_tokens_details ?? fields.input_tokens_details);
  return reconcileUsage({
    input: [fields.prompt_tokens, fields.input_tokens],
    output: [fields.completion_tokens, fields.output_tokens],
    cacheRead: [
      details.cached_tokens,
      fields.prompt_cache_hit_tokens,
      fields.cached_tokens,
      fields.cache_read_input_tokens,
    ],
    cacheWrite: [
      details.cache_write_tokens,
      details.cache_creation_input_tokens,
      details.created_cache_tokens,
      fields.cache_creation_input_tokens,
    ],
    total: [fields.total_tokens],
    reasoning: fieldsOf(fields.completion_tokens_details ?? fields.output_tokens_details)
      .reasoning_tokens,
  });
}

/**
 * Under several names the largest count stands, since proxies write zero for what they do not know.
 * Cached tokens are added to an input that cannot hold them, or that the total shows to lack them.
 * Other tokens that only the total includes are output, since providers leave reasoning out of it.
 */
export function reconcileUsage(claims: UsageClaims): Reconciled {
  let mismatch: string | undefined;
  const largest = (values: readonly unknown[] = []): number | null => {
    let most: number | null = null;
    for (const value of values) {
      const count = tokenCount(value);
      if (count && most && count !== most)
        mismatch = `It gives one count as both ${most} and ${count}. The larger is counted.`;
      if (count !== null) most = Math.max(most ?? 0, count);
    }
    return most;
  };
  const [input, output, total] = [
    largest(claims.input),
    largest(claims.output),
    largest(claims.total),
  ];
  const [cacheRead, cacheWrite] = [largest(claims.cacheRead), largest(claims.cacheWrite)];
  if (input === null) return { usage: { input, output, cacheRead, cacheWrite }, mismatch };

  const missing = total && output !== null ? total - input - output : 0;
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  // Some proxies count the tokens that were read as input, but not those that were written.
  let outside = cached > input ? (cacheWrite ?? 0) : 0;
  if (missing === cached || (cacheRead ?? 0) > input) outside = cached;
  const more = Math.max(0, missing - outside);
  if (outside > Math.max(0, missing))
    mismatch = `Its ${cached} cached tokens are more than its ${input} input tokens, to which ${outside} are added.`;
  else if (missing < 0)
    mismatch = `Its total is ${-missing} less than its ${input} input and ${output} output tokens. The parts are counted.`;
  else if (more > 0 && more !== claims.reasoning)
    mismatch = `Its total is ${more} more than its ${input + outside} input and ${output} output tokens. Those are counted as output.`;
  const usage = {
    input: input + outside,
    output: output === null ? null : output + more,
    cacheRead,
    cacheWrite,
  };
  return { usage, mismatch };
}

export function tokenCount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 ? value : null;
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}
