// A simulated reply, or an error, in Anthropic's Messages protocol.

import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import type { ChatRequest } from "../../request.ts";
import { between, event } from "../events.ts";
import type { Completion, Split } from "../protocol.ts";

const STOP_REASONS: Readonly<Record<string, string>> = {
  tool_calls: "tool_use",
  length: "max_tokens",
  content_filter: "refusal",
};

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
};

export function writeReply(completion: Completion, { model }: ChatRequest): string {
  const content = blocksOf(completion).map(({ empty, field, text, seal }) => {
    if (field !== "partial_json") return { ...empty, [field]: text, ...seal };
    const input = parseJson(text); // The protocol has no room for arguments that were cut off.
    return { ...empty, input: isRecord(input) ? input : {} };
  });
  return JSON.stringify({ ...envelope(completion, model), content, ...ending(completion) });
}

/** Gives one write for each delta, into which `split` cuts a text. */
export function writeStream(
  completion: Completion,
  { model }: ChatRequest,
  split: Split,
): string[] {
  const writes = blocksOf(completion).flatMap(({ empty, delta, field, text, seal }, index) =>
    between(
      event("content_block_start", { index, content_block: empty }),
      split(text).map((part) =>
        event("content_block_delta", { index, delta: { type: delta, [field]: part } }),
      ),
      (seal
        ? event("content_block_delta", { index, delta: { type: "signature_delta", ...seal } })
        : "") + event("content_block_stop", { index }),
    ),
  );
  const { usage, ...start } = envelope(completion, model);
  return between(
    event("message_start", {
      message: { ...start, usage: { ...usage, output_tokens: 0 } },
    }),
    writes,
    event("message_delta", { delta: ending(completion), usage }) + event("message_stop", {}),
  );
}

export function errorOf(status: number, code: string, text: string): object {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error");
  // Clients know an overflow by these words, since the protocol has no code for it.
  const message = code === "context_length_exceeded" ? `prompt is too long: ${text}` : text;
  // On this code, Anthropic's client sends the whole conversation again.
  const details = code === "thread_not_found" ? { error_code: code } : undefined;
  return { type: "error", error: { type, message, details } };
}

/** A block as it starts, and the text that deltas then put into one of its fields. */
interface Block {
  readonly empty: object;
  readonly delta: string;
  readonly field: string;
  readonly text: string;
  /** Clients drop thinking that has no signature. */
  readonly seal?: { readonly signature: string };
}

function blocksOf({ reasoning, text, calls, outputTokens, finishReason }: Completion): Block[] {
  if (outputTokens === 0 && finishReason === "length") return []; // It only warmed the cache.
  const thinking = { type: "thinking", thinking: "", signature: "" };
  return [
    ...(reasoning
      ? [
          {
            empty: thinking,
            delta: "thinking_delta",
            field: "thinking",
            text: reasoning,
            seal: { signature: "simulated" },
          },
        ]
      : []),
    ...(text
      ? [{ empty: { type: "text", text: "" }, delta: "text_delta", field: "text", text }]
      : []),
    ...calls.map(({ id, name, arguments: text }) => ({
      empty: { type: "tool_use", id, name, input: {} },
      delta: "input_json_delta",
      field: "partial_json",
      text,
    })),
  ];
}

function envelope(
  completion: Completion,
  model: string,
): Record<string, unknown> & { usage: object } {
  const {
    id,
    inputTokens,
    cachedTokens,
    writtenTokens = 0,
    longWrittenTokens = 0,
    outputTokens,
  } = completion;
  return {
    id,
    type: "message",
    role: "assistant",
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: {
      input_tokens: inputTokens - cachedTokens - writtenTokens,
      cache_creation_input_tokens: writtenTokens,
      cache_read_input_tokens: cachedTokens,
      cache_creation: {
        ephemeral_5m_input_tokens: writtenTokens - longWrittenTokens,
        ephemeral_1h_input_tokens: longWrittenTokens,
      },
      output_tokens: outputTokens,
    },
  };
}

function ending({ finishReason }: Completion): object {
  return { stop_reason: STOP_REASONS[finishReason] ?? "end_turn", stop_sequence: null };
}
