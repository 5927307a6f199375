// Looks for names by other means than the anonymiser does, so that it does not share its blind spots.
import { contentText } from "../../../shared/model/wire.ts";
import type { ChatRequest } from "../../gateway/request.ts";

/** The names that a request shows to the judge, except those that the motion is about. */
export function leakedNames(
  { messages }: Pick<ChatRequest, "messages">,
  names: readonly string[],
  motion: string,
): string[] {
  // An assistant message is the judge's own ballot, sent back for repair.
  const shown = messages.filter(({ role }) => role !== "assistant");
  const text = words(shown.map(({ content }) => contentText(content)).join(" "));
  const subject = words(motion);
  return names.filter((name) => {
    const wanted = words(name);
    return wanted.trim() && text.includes(wanted) && !subject.includes(wanted);
  });
}

function words(text: string): string {
  const plain = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}/gu, "");
  return ` ${plain.match(/\p{sc=Han}|\p{N}+|[\p{L}--\p{sc=Han}]+/gv)?.join(" ") ?? ""} `;
}
