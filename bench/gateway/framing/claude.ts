import { isRecord } from "../../../shared/text/strings.ts";
import { byArea, USUAL_MEDIA } from "../media.ts";
import type { ChatMessage, ChatTool } from "../request.ts";
import { digest, encryptedTokens } from "./blocks.ts";
import {
  argumentsOf,
  byType,
  callsOf,
  type Framing,
  isDeferred,
  isSystem,
  type Piece,
  spacedJson,
} from "./framing.ts";
import type { ModelName } from "./model-name.ts";

/**
 * The tool-use system prompt by the first version that has it: its tokens where the model may
 * choose, and where it must call a tool. The figures are those of Anthropic's page on tool use.
 */
const TOOL_PROMPTS: readonly (readonly [
  line: string,
  from: number,
  free: number,
  forced: number,
])[] = [
  ["opus", 4.8, 290, 410],
  ["", 5, 354, 474],
  ["", 4.7, 675, 804],
  ["", 4.6, 497, 589],
  ["", 4.5, 496, 588],
  ["", 3.7, 313, 315],
  ["haiku", 0, 264, 340],
  ["", 3.5, 294, 261],
  ["opus", 0, 530, 281],
  ["", 0, 159, 235],
];

/** What the definition of each of Anthropic's own tools adds, by the start of its type. */
const HOSTED_TOKENS = {
  bash: 245,
  text_editor: 700,
  computer: 1_200,
  web_search: 1_700,
  web_fetch: 520,
  code_execution: 1_750,
  mcp_toolset: 400,
  tool_search: 200,
};
const USUAL_HOSTED_TOKENS = 1_000;

const MESSAGE_TOKENS = 3;
const TOOL_TOKENS = 6;
const CALL_TOKENS = 39;
const ARGUMENT_TOKENS = 12;
const RESULT_TOKENS = 10;
const THINKING_TOKENS = 29;
const FORMAT_TOKENS = 135;

/** Claude's tokenizer is not published. It has this many more tokens than o200k for each match. */
const SPLITS: readonly (readonly [RegExp, number])[] = [
  // o200k joins a sign to the word or the line break after it, as in snake_case and a full stop.
  [/(?<=\w)[!-/:-@[-`{-~](?=[a-z])|[!-/:-@[-`{-~]\n/gi, 0.9],
  [/[a-z]{9,}/gi, 0.3],
  [/\P{ASCII}/gu, 0.4],
];
const USUAL_GROWTH = 1.04;
/** From Opus 4.7 on. Anthropic gives a range of up to 1.35 for it. */
const NEW_TOKENIZER_GROWTH = 1.33;

export function claudeFraming({ line, version }: ModelName): Framing {
  const [, , free = 0, forced = 0] =
    TOOL_PROMPTS.find(([only, from]) => (!only || only === line) && version >= from) ?? [];
  const sharedTokens = Math.min(free, forced);
  const hasNewTokenizer = version >= 4.7;
  const growth = hasNewTokenizer ? NEW_TOKENIZER_GROWTH : 1;
  return {
    tools: (tools) => tools.map((tool, index) => toolPiece(tool, index === 0 ? sharedTokens : 0)),
    head,
    steering({ format, mode }): Piece {
      const { toolChoice, thinking } = mode ?? {};
      const isFree = toolChoice === "auto" || toolChoice === "none";
      const thinks = isRecord(thinking) && thinking.type === "enabled";
      return {
        text: format ? spacedJson(format.schema) : "",
        extraTokens:
          (format ? FORMAT_TOKENS : 0) +
          (toolChoice ? (isFree ? free : forced) - sharedTokens : 0) +
          (thinks ? THINKING_TOKENS : 0),
      };
    },
    surplus: (text, tokens) => Math.round(olderTokens(text, tokens) * growth) - tokens,
    keepsReasoning: version >= (line === "opus" ? 4.5 : 4.6),
    partTokens: 0,
    closingTokens: () => 4,
    contextTokens: version >= (line === "sonnet" ? 4 : 4.6) ? 1_000_000 : 200_000,
    media: hasNewTokenizer ? { ...USUAL_MEDIA, image: byArea(2576, 4784) } : USUAL_MEDIA,
  };
}

function olderTokens(text: string, o200kTokens: number): number {
  let tokens = o200kTokens * USUAL_GROWTH;
  for (const [pattern, more] of SPLITS) tokens += more * (text.match(pattern)?.length ?? 0);
  return tokens;
}

function toolPiece(tool: ChatTool, promptTokens: number): Piece {
  if (isDeferred(tool)) return { text: "", extraTokens: promptTokens };
  if (tool.function) {
    const { name, description, parameters } = tool.function;
    const text = spacedJson({ description, name, parameters });
    return { text, extraTokens: promptTokens + TOOL_TOKENS };
  }
  const extraTokens = promptTokens + (byType(HOSTED_TOKENS, tool) ?? USUAL_HOSTED_TOKENS);
  return { text: "", extraTokens, identity: JSON.stringify(tool) };
}

function head(message: ChatMessage, previous: ChatMessage | undefined): Piece {
  const { role, reasoning_content: thinking, encrypted_reasoning: encrypted } = message;
  const calls = callsOf(message).map(({ name, input }) => ({ name, values: argumentsOf(input) }));
  const hiddenTokens = encryptedTokens(encrypted);
  const texts = calls.flatMap(({ name, values }) => [name, ...values]);
  if (typeof thinking === "string" && hiddenTokens === 0) texts.unshift(thinking);
  let extraTokens =
    hiddenTokens + (isSystem(message) || role === previous?.role ? 0 : MESSAGE_TOKENS);
  for (const { values } of calls) extraTokens += CALL_TOKENS + values.length * ARGUMENT_TOKENS;
  if (role === "tool") extraTokens += RESULT_TOKENS;
  const ids = message.tool_calls?.map(({ id }) => id) ?? message.tool_call_id ?? "";
  return {
    text: texts.join(" "),
    extraTokens,
    identity: `${isSystem(message) ? "system" : role} ${ids} ${digest(encrypted)}`,
  };
}
