// The most that a request can use, known from its size alone.
import { isRecord } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import type { Call } from "../call.ts";
import { mediaTokens } from "../media.ts";
import type { Ceiling } from "./spending.ts";
import { reasoningBeyondLimit } from "./thinking.ts";

/** Room for what a chat template adds to a short request. */
const TEMPLATE_TOKENS = 500;

/** `added` is the output limit that the gateway has put in the request. */
export function ceilingOfCall(
  { readable, protocol }: Call,
  json: unknown,
  added?: object,
): Ceiling {
  const request = { ...Object(readable ?? json), ...added };
  if (limitOf(request) === undefined) {
    const remedy = "Set max_tokens, max_completion_tokens or max_output_tokens.";
    throw new Refusal(400, "no_output_limit", `A capped call needs an output limit. ${remedy}`);
  }
  const { input, output } = ceilingOf(request);
  const isChat = protocol.path === "/chat/completions" && isRecord(json);
  const reasoning = isChat ? reasoningBeyondLimit({ ...json, ...added }) * choicesOf(json) : 0;
  return {
    input,
    output: output + reasoning,
    // The provider may hold a history or a prompt that the gateway has not seen.
    isOpen: !readable || "prompt" in readable,
    ...(reasoning > 0 && {
      advice: `This model's output limit leaves out ${reasoning} tokens of reasoning, which a lower thinking_budget would bound.`,
    }),
  };
}

export function ceilingOf(request: unknown): Ceiling {
  let media = 0;
  const text = JSON.stringify(request ?? null, (_name, value: unknown) => {
    const tokens = isRecord(value) ? mediaTokens(value) : undefined;
    media += tokens ?? 0;
    return tokens === undefined ? value : null;
  });
  return {
    // No tokenizer makes more tokens of a text than it has bytes.
    input: Buffer.byteLength(text) + media + TEMPLATE_TOKENS,
    output: limitOf(request) ?? 0,
  };
}

export function limitOf(request: unknown): number | undefined {
  if (!isRecord(request)) return undefined;
  // Of two limits, a provider may know only the larger.
  const limits = [
    request.max_completion_tokens,
    request.max_output_tokens,
    request.max_tokens,
  ].filter((limit): limit is number => typeof limit === "number" && limit >= 0);
  return limits.length > 0 ? Math.max(...limits) * choicesOf(request) : undefined;
}

function choicesOf({ n }: Record<string, unknown>): number {
  return Math.max(1, Number(n) || 1);
}
