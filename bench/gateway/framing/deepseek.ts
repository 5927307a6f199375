import { USUAL_MEDIA } from "../media.ts";
import { argumentsOf, callsOf, type Framing, type Piece, spacedJson } from "./framing.ts";

/** The template's instructions on how to call a tool. */
const TOOL_PROMPT_TOKENS = 222;
const CALL_TOKENS = 28;
const ARGUMENT_TOKENS = 14;
const RESULT_TOKENS = 8;

export const DEEPSEEK: Framing = {
  tools: (tools) => [
    {
      text: tools.map((tool) => spacedJson(tool.function ?? tool)).join("\n"),
      extraTokens: tools.length > 0 ? TOOL_PROMPT_TOKENS : 0,
    },
  ],
  head(message): Piece {
    const { role, reasoning_content: reasoning } = message;
    const calls = callsOf(message).map(({ name, input }) => [name, ...argumentsOf(input)]);
    // Only the reasoning that led to a tool call is read again.
    const texts = calls.length > 0 ? [reasoning ?? "", ...calls.flat()] : [];
    let extraTokens = role === "tool" ? RESULT_TOKENS : role === "assistant" ? 4 : 1;
    for (const call of calls) extraTokens += CALL_TOKENS + (call.length - 1) * ARGUMENT_TOKENS;
    return { text: texts.join(" "), extraTokens, identity: role };
  },
  steering: ({ format }) => ({ text: format ? spacedJson(format.schema) : "", extraTokens: 0 }),
  surplus: (_text, tokens) => Math.round(tokens * 0.06),
  keepsReasoning: true,
  partTokens: 0,
  closingTokens: () => 2,
  contextTokens: 1_048_576,
  media: USUAL_MEDIA,
};
