import { LRUCache } from "lru-cache";
import MiniSearch from "minisearch";
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tools.ts";
import { hasChinese } from "../text/strings.ts";
import { searchTerms } from "../text/terms.ts";
import type { Passage } from "./corpus.ts";

export const SEARCH_TOOL = "search_evidence";
export const NOTHING_FOUND = "No passage matches. Try other keywords, or go on without.";
const RESULTS = 3;

/** Ranked search (BM25) over passages. The same query always gives the same text. */
export function evidenceSearch(passages: readonly Passage[]): Tool {
  const index = new MiniSearch<{ id: number; words: string }>({
    fields: ["words"],
    tokenize: searchTerms,
    processTerm: (term) => term,
    // Chinese is indexed in pairs, so a word of one character is sought at the start of a pair.
    searchOptions: { prefix: (term) => term.length === 1 && hasChinese(term) },
  });
  index.addAll(passages.map(({ title, text }, id) => ({ id, words: `${title} ${text}` })));

  // Ranking costs more CPU than a whole step of a lean loop, and would blur what a loop costs.
  const results = new LRUCache<string, string>({
    max: 1_000,
    memoMethod(query) {
      const hits = index.search(query).slice(0, RESULTS);
      const found = hits.map((hit) => passages[hit.id] as Passage);
      if (found.length === 0) return NOTHING_FOUND;
      return found.map(({ id, title, text }) => `[${id}] ${title}\n${text}`).join("\n\n");
    },
  });

  return defineTool({
    name: SEARCH_TOOL,
    description:
      `Searches the evidence library by keywords, and returns the ${RESULTS} best passages. ` +
      "Each starts with its id in square brackets. Write the query in the language of the subject.",
    schema: z.object({
      query: z.string().trim().min(1).max(1_000).describe("A few keywords on the subject"),
    }),
    run: ({ query }) => results.memo(query),
  });
}

/** Reads the passages back from the text of a search result. */
export function readPassages(result: string): Passage[] {
  return [...result.matchAll(/^\[(\S+)\] (.*)\n(.+)$/gm)].map(
    ([, id = "", title = "", text = ""]) => ({
      id,
      title,
      text,
    }),
  );
}
