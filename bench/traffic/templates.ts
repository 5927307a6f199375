// A request can hold a recorded user message inside other text for two reasons. An agent has put
// it in a template, or something such as a summariser quotes it. These rules tell the two apart.
import type { RecordedMessage } from "./conversation.ts";
import type { Place } from "./turns.ts";

/** A quotation is known by this much of its beginning, and a shorter text could be there by chance. */
const QUOTED_CHARS = { least: 12, most: 80 };
const NEARBY_MESSAGES = 4;

/** `sent` is a request's last message, which holds the user message before this place. */
export function asksForSomethingElse(sent: string, { thread: { messages }, at }: Place): boolean {
  const own = lettersOf(messages[at - 1]?.text);
  const around = lettersOf(sent).replaceAll(own, "");
  const isQuoted = (message: RecordedMessage): boolean => {
    const start = lettersOf(message.text.slice(0, 4 * QUOTED_CHARS.most));
    return start.length >= QUOTED_CHARS.least && around.includes(start.slice(0, QUOTED_CHARS.most));
  };
  const earlier = messages.slice(0, at - 1);
  const said = new Set(earlier.map(({ text }) => text));
  const later = messages.slice(at, at + NEARBY_MESSAGES).filter(({ text }) => !said.has(text));
  return later.some(isQuoted);
}

/** Whether `part` stands in `whole` on its own, and not as some words of a sentence. */
export function standsApart(part: string, whole: string): boolean {
  const pieces = whole.split(part.trim());
  return pieces.some(
    (after, at) =>
      at > 0 &&
      !/[\p{L}\p{N},] *$/u.test((pieces[at - 1] as string).slice(-8)) &&
      !/^ *[\p{L}\p{N},]/u.test(after),
  );
}

export function lettersOf(text = ""): string {
  return text.replace(/\\[nrt]|[^\p{L}\p{N}]+?/gu, "");
}

export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value ? Object.values(value).flatMap(stringsIn) : [];
}
