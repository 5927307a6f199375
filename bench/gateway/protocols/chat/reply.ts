// A simulated reply in the chat completions protocol.

import type { ChatRequest } from "../../request.ts";
import type { Completion, Split } from "../protocol.ts";

export function writeReply(completion: Completion, request: ChatRequest): string {
  const calls = completion.calls.map(({ id, ...call }) => ({
    id,
    type: "function",
    function: call,
  }));
  const message = completion.native?.parts[0] ?? {
    role: "assistant",
    content: completion.text || null,
    reasoning_content: completion.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return JSON.stringify({
    ...envelope(completion, request, "chat.completion"),
    choices: [{ index: 0, message, finish_reason: completion.finishReason }],
    usage: usageOf(completion, request),
  });
}

/** Gives one write for each delta. The role comes with the first, and the ending with the last. */
export function writeStream(completion: Completion, request: ChatRequest, split: Split): string[] {
  const { reasoning = "", text, calls } = completion;
  const head = `data: ${JSON.stringify(envelope(completion, request, "chat.completion.chunk")).slice(0, -1)}`;
  const event = (delta: unknown, finishReason: string | null = null): string =>
    `${head},"choices":[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":${JSON.stringify(finishReason)}}]}\n\n`;

  const writes = split(reasoning).map((part) => event({ reasoning_content: part }));
  for (const content of split(text)) writes.push(event({ content }));
  calls.forEach(({ id, name, arguments: args }, index) => {
    writes.push(
      event({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
    );
    for (const part of split(args)) {
      writes.push(event({ tool_calls: [{ index, function: { arguments: part } }] }));
    }
  });

  const usage = request.stream_options?.include_usage
    ? `${head},"choices":[],"usage":${JSON.stringify(usageOf(completion, request))}}\n\n`
    : "";
  writes[0] = event({ role: "assistant", content: "" }) + (writes[0] ?? "");
  writes[writes.length - 1] += `${event({}, completion.finishReason)}${usage}data: [DONE]\n\n`;
  return writes;
}

function envelope(
  { id }: Completion,
  { model }: ChatRequest,
  object: string,
): Record<string, unknown> {
  return { id, object, created: Math.floor(Date.now() / 1000), model };
}

/** OpenAI and Bailian have different names for the tokens written. */
function usageOf(completion: Completion, { model }: ChatRequest): Record<string, unknown> {
  const { inputTokens, outputTokens, cachedTokens, writtenTokens, reasoningTokens } = completion;
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: {
      cached_tokens: cachedTokens,
      [/\bgpt-/.test(model) ? "cache_write_tokens" : "cache_creation_input_tokens"]: writtenTokens,
    },
    completion_tokens_details: reasoningTokens && { reasoning_tokens: reasoningTokens },
  };
}
