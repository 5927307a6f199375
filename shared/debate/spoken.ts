// A weak model mixes its thinking and its tool calls into the text of a reply. Neither is speech.
import { SEARCH_TOOL } from "../tools/search.ts";

const THINKING = /<think(?:ing)?>.*?(?:<\/think(?:ing)?>|$)/gis;
/** Some chat templates open the block in the prompt, so that the reply holds only its end. */
const OPENED_EARLIER = /^.*<\/think(?:ing)?>/is;

/** Nearly every speech has none of these, and is spared the patterns. */
const SIGNS_OF_A_CALL = ["{", "tool_call", "<function", SEARCH_TOOL];
const TAGGED_CALL = /<(tool_call|function_call|function)\b.*?(?:<\/\1>|$)|<\/tool_call>/gs;
/** Where a call begins: a JSON object with a call's first key, or the tool's name before a bracket. */
const CALL_START = new RegExp(
  `\\{\\s*["'](?:name|arguments|function|tool|tool_calls|query)["']\\s*:|\\{\\s*"type"\\s*:\\s*"function"|\\b${SEARCH_TOOL}:?\\s*[({]`,
);
const CALL_LINE = new RegExp(`^[ \\t]*${SEARCH_TOOL}(?::.*| +["'].*| +\\w+=.*|[ \\t]*)$`, "gm");
const EMPTY_WRAPPING = /```\w*[\s,[\]]*(?:```|$)|\[[\s,]*(?:\]|$)/g;

/** A block that is never closed runs to the end of the reply. */
export function withoutThinking(text: string): string {
  return /<\/?think/i.test(text) ? text.replace(THINKING, " ").replace(OPENED_EARLIER, "") : text;
}

/** A model that was told not to think may still write an empty block, which is no lapse. */
export function hasThinking(text: string): boolean {
  if (withoutThinking(text) === text) return false;
  const filled = text.replace(/<think>\s*<\/think>/g, "");
  return withoutThinking(filled) !== filled;
}

/** A call that is never closed runs to the end of the reply. */
export function withoutCalls(text: string): string {
  if (!SIGNS_OF_A_CALL.some((sign) => text.includes(sign))) return text;
  let rest = text.replace(TAGGED_CALL, " ");
  let kept = "";
  for (let start = rest.search(CALL_START); start >= 0; start = rest.search(CALL_START)) {
    kept += `${rest.slice(0, start)} `;
    rest = rest.slice(endOfBrackets(rest, start));
  }
  kept = (kept + rest).replace(CALL_LINE, "");
  return kept === text ? text : kept.replace(EMPTY_WRAPPING, "");
}

export function hasWords(text: string): boolean {
  return /[\p{L}\p{N}]/u.test(text);
}

function endOfBrackets(text: string, start: number): number {
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(/"(?:\\.|[^"\\\n])*"|[(){}]/g)) {
    if (token === "(" || token === "{") depth++;
    else if (token.length === 1 && --depth === 0) return start + index + 1;
  }
  return text.length;
}
