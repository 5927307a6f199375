// Some providers cache a prompt only up to the places that the request marks. Markers are put on
// when a request is sent and are never kept in a message, since they move with every call.
import type { Message } from "../agent/messages.ts";

export const CACHE_CONTROL = { type: "ephemeral" } as const;

/**
 * The positions in a prompt of the messages to mark, rising. With the one on the system prompt,
 * which every run of an agent shares, they make at most the four that providers allow.
 */
export function breakpointsIn(prompt: readonly Message[]): number[] {
  const latestReply = prompt.findLastIndex(({ role }) => role === "assistant");
  const positions = [
    // The task, which stays when a history is compacted.
    markableBefore(prompt, 1),
    // Where the call before ended, to read what it wrote. A provider looks back only 20 blocks from
    // a marker, and one step with many tool calls adds more than that.
    markableBefore(prompt, latestReply),
    // The end, to write for the next call.
    markableBefore(prompt, prompt.length),
  ];
  return [...new Set(positions)].filter((position) => position >= 0);
}

/** A text as message content that carries a marker. */
export function markedContent(
  text: string,
): [{ type: "text"; text: string; cache_control: typeof CACHE_CONTROL }] {
  return [{ type: "text", text, cache_control: CACHE_CONTROL }];
}

/** Providers refuse a marker on empty text, and a reply is never where a request ended. */
function markableBefore(prompt: readonly Message[], end: number): number {
  return prompt.findLastIndex(
    ({ role, text }, position) => position < end && role !== "assistant" && text.trim() !== "",
  );
}
