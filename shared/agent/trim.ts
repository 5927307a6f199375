// Ways to make a history shorter that leave it one that providers accept.
import { clip } from "../text/strings.ts";
import { type Message, userMessage } from "./messages.ts";

const TOKENS_PER_MESSAGE = 4;
/** A result keeps this much, however small the budget. */
const MIN_RESULT_CHARS = 200;
const SHORTENED = "\n[Shortened to fit the context.]";
const SUMMARY_HEADING = "[Summary of earlier messages, which were removed to save room]\n";

const estimates = new WeakMap<Message, number>();

/** A token for four ASCII characters or one Chinese one. A tokenizer would cost more than a loop. */
export function estimateTokens(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + tokensOf(message), 0);
}

export interface Trimmed {
  readonly kept: readonly Message[];
  /** All that was dropped stood before this position, which is never inside a round of tools. */
  readonly cut: number;
}

/**
 * Drops the oldest messages until the rest fit. A call and its results go together. The task (the
 * first and the latest user message), a summary and the latest round stay, even if they do not fit.
 */
export function dropOldest(history: readonly Message[], maxTokens: number): Trimmed {
  const pinned = [
    history.findIndex(isTask),
    history.findLastIndex(isTask),
    history.findLastIndex(isSummary),
  ];
  const latestRound = history.findLastIndex(({ role }) => role !== "tool");
  let tokens = estimateTokens(history);
  let cut = 0;
  for (const message of history) {
    if (cut >= latestRound || (tokens <= maxTokens && message.role !== "tool")) break;
    if (!pinned.includes(cut)) tokens -= tokensOf(message);
    cut++;
  }
  return { kept: history.filter((_, index) => index >= cut || pinned.includes(index)), cut };
}

/** The last resort, when too little could be dropped: the results share what room is left. */
export function shortenResults(history: readonly Message[], maxTokens: number): readonly Message[] {
  const excess = estimateTokens(history) - maxTokens;
  if (excess <= 0) return history;
  const results = history.filter(({ role }) => role === "tool");
  const share = (estimateTokens(results) - excess) / results.length;
  const room = share - TOKENS_PER_MESSAGE - textTokens(SHORTENED);
  return history.map((message) => {
    if (message.role !== "tool" || tokensOf(message) <= share) return message;
    const chars = Math.max(MIN_RESULT_CHARS, charsWithin(message.text, room));
    const text = clip(message.text, chars) + SHORTENED;
    return text.length < message.text.length ? { ...message, text } : message;
  });
}

/** Puts a summary after the first user message, in place of any earlier one. */
export function withSummary(
  history: readonly Message[],
  summary: string,
  maxTokens: number,
): readonly Message[] {
  const rest = history.filter((message) => !isSummary(message));
  const note = userMessage(SUMMARY_HEADING + clip(summary, charsWithin(summary, maxTokens)));
  return rest.toSpliced(rest.findIndex(isTask) + 1, 0, note);
}

function isSummary({ role, text }: Message): boolean {
  return role === "user" && text.startsWith(SUMMARY_HEADING);
}

function isTask(message: Message): boolean {
  return message.role === "user" && !isSummary(message);
}

function tokensOf(message: Message): number {
  let tokens = estimates.get(message);
  if (tokens === undefined) {
    tokens = TOKENS_PER_MESSAGE + textTokens(message.text);
    if (message.role === "assistant") {
      for (const call of message.toolCalls) tokens += textTokens(call.name + call.arguments);
      if (message.extra) tokens += textTokens(JSON.stringify(message.extra));
    }
    estimates.set(message, tokens);
  }
  return tokens;
}

function textTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length; // Two for a Chinese character.
  return Math.ceil(text.length / 4 + (extraBytes * 3) / 8);
}

/** How much of the start of a text fits, with a token left for the ellipsis. */
function charsWithin(text: string, maxTokens: number): number {
  let chars = Math.max(0, Math.floor(maxTokens - 1) * 4);
  while (chars > 0 && textTokens(text.slice(0, chars)) > maxTokens - 1) {
    chars = Math.floor(chars * 0.9);
  }
  return chars;
}
