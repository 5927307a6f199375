// A simulated reply, or an error, in Anthropic's Messages protocol.

import { isRecord, parseJson } from "../../../../shared/text/strings.ts";
import { type Fields, recordsOf, stringOf } from "../../../traffic/response.ts";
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
  const content = blocksOf(completion);
  return JSON.stringify({ ...envelope(completion, model), content, ...ending(completion) });
}

/** Gives one write for each delta, into which `split` cuts a text. */
export function writeStream(
  completion: Completion,
  { model }: ChatRequest,
  split: Split,
): string[] {
  const writes = blocksOf(completion).flatMap((block, index) => {
    const delta = (fields: object): string =>
      event("content_block_delta", { index, delta: fields });
    const { empty, pieces = [], last = [] } = streamed(block, completion, split);
    return between(
      event("content_block_start", { index, content_block: empty }),
      pieces.map(delta),
      last.map(delta).join("") + event("content_block_stop", { index }),
    );
  });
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

export function blocksOf(
  completion: Pick<Completion, "reasoning" | "text" | "calls"> & Partial<Completion>,
): readonly Fields[] {
  const { native, reasoning, text, calls, outputTokens, finishReason } = completion;
  if (outputTokens === 0 && finishReason === "length") return []; // It only warmed the cache.
  return (
    native?.parts ?? [
      // Clients drop thinking that has no signature.
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: "simulated" }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map(({ id, name, arguments: json }) => {
        const input = parseJson(json); // A block has no room for arguments that were cut off.
        return { type: "tool_use", id, name, input: isRecord(input) ? input : {} };
      }),
    ]
  );
}

/** A block as it starts, and the deltas that fill it. One of another type comes whole. */
function streamed(
  block: Fields,
  { calls }: Completion,
  split: Split,
): { empty: Fields; pieces?: object[]; last?: object[] } {
  const { type, text, thinking, signature, input, citations } = block;
  if (type === "text") {
    return {
      empty: { type, text: "" },
      pieces: split(stringOf(text)).map((text) => ({ type: "text_delta", text })),
      last: recordsOf(citations).map((citation) => ({ type: "citations_delta", citation })),
    };
  }
  if (type === "thinking") {
    return {
      empty: { type, thinking: "", signature: "" },
      pieces: split(stringOf(thinking)).map((thinking) => ({ type: "thinking_delta", thinking })),
      last: [{ type: "signature_delta", signature }],
    };
  }
  if (!isRecord(input)) return { empty: block };
  const json = calls.find(({ id }) => id === block.id)?.arguments ?? JSON.stringify(input);
  const pieces = split(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
  return { empty: { ...block, input: {} }, pieces };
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

function ending({ finishReason, native }: Completion): object {
  return {
    stop_reason: native?.stopReason ?? STOP_REASONS[finishReason] ?? "end_turn",
    stop_sequence: null,
  };
}
