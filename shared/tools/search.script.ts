// How scripted models search, and read what they find.
import type { ScriptedReply, ScriptRequest } from "../agent/script.ts";
import { searchTerms } from "../text/terms.ts";
import type { Passage } from "./corpus.ts";
import { readPassages, SEARCH_TOOL } from "./search.ts";

/** Undefined when the request offers no search tool. */
export function searchFor(
  { tools }: ScriptRequest,
  queries: readonly string[],
): ScriptedReply | undefined {
  const name = tools.find((tool) => tool.name === SEARCH_TOOL)?.name;
  return name ? { calls: queries.map((query) => ({ name, args: { query } })) } : undefined;
}

/** The distinct passages in search results that share enough words with the subject. */
export function relevantPassages(results: readonly string[], subject: string): Passage[] {
  const terms = searchTerms(subject);
  const passages = new Map(results.flatMap(readPassages).map((passage) => [passage.id, passage]));
  return [...passages.values()].filter(({ title, text }) => {
    const words = `${title} ${text}`.toLowerCase();
    return terms.filter((term) => words.includes(term)).length >= Math.min(2, terms.length / 2);
  });
}

export function sentencesOf({ text }: Passage): string[] {
  return text.split(/(?<=[.!?]) |(?<=[。！？])/).filter(Boolean);
}
