// Whether the user saw a model's answer, which an agent may have formatted, unpacked or cut.
import { parseJson } from "../../shared/text/strings.ts";
import { lettersOf, stringsIn } from "./templates.ts";

/** So many passages of the answer are looked for, and half of them must be there. */
const PASSAGES = { count: 8, letters: 16 };

/** `texts` are all that the agent sent in the turn. Of an answer in JSON, the longest text counts. */
export function isShown(answer: string, texts: readonly string[]): boolean {
  const [longest = answer] = stringsIn(parseJson(answer)).sort((a, b) => b.length - a.length);
  const letters = lettersOf(longest);
  if (!letters) return false;
  const seen = lettersOf(texts.join(" "));
  const step = Math.max(0, letters.length - PASSAGES.letters) / (PASSAGES.count - 1);
  const starts = Array.from({ length: PASSAGES.count }, (_, at) => Math.round(at * step));
  return (
    2 * starts.filter((at) => seen.includes(letters.slice(at, at + PASSAGES.letters))).length >=
    PASSAGES.count
  );
}
