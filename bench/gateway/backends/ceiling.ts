// The most that a request can use, known from its size alone.
import { isRecord } from "../../../shared/text/strings.ts";
import { Refusal } from "../../core/http.ts";
import { mediaTokens } from "../media.ts";
import type { Ceiling } from "./spending.ts";

/** Room for what a chat template adds to a short request. */
const TEMPLATE_TOKENS = 500;

export function ceilingOf(request: unknown, needsOutputLimit: boolean): Ceiling {
  const { max_completion_tokens, max_output_tokens, max_tokens, n } = isRecord(request)
    ? request
    : ({} as Record<string, unknown>);
  const limit = max_completion_tokens ?? max_output_tokens ?? max_tokens;
  const isLimit = typeof limit === "number" && limit >= 0;
  if (needsOutputLimit && !isLimit) {
    const remedy = "Set max_tokens, max_completion_tokens or max_output_tokens.";
    throw new Refusal(400, "no_output_limit", `A capped call needs an output limit. ${remedy}`);
  }
  let media = 0;
  const text = JSON.stringify(request ?? null, (_name, value: unknown) => {
    const tokens = isRecord(value) ? mediaTokens(value) : undefined;
    media += tokens ?? 0;
    return tokens === undefined ? value : null;
  });
  return {
    // No tokenizer makes more tokens of a text than it has bytes.
    input: Buffer.byteLength(text) + media + TEMPLATE_TOKENS,
    output: isLimit ? limit * Math.max(1, Number(n) || 1) : 0,
  };
}
