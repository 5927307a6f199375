// Turns whatever a search server returns into the passages of the debate's search tool.
import { clip, isRecord, parseJson } from "../../text/strings.ts";
import { NOTHING_FOUND } from "../search.ts";
import { shortHash } from "./catalogue.ts";
import { isRemark } from "./result.ts";

interface Hit {
  readonly title: string;
  readonly url: string;
  readonly text: string;
}

/** Well below the size at which a tool result is clipped, which would cut a passage in two. */
const MAX_RESULT_CHARS = 6_000;
const MAX_TITLE_CHARS = 200;
/** Up to 1,000 characters: all that is left, else whole sentences, else whole words, else any. */
const PASSAGE = /.{1,1000}$|.{1,999}(?:[.!?] |[。！？])|.{1,999} |.{1,1000}/gu;
/** `pages` is Bailian's. */
const LIST_FIELDS = ["pages", "results", "result", "items"];
const TEXT_FIELDS = ["snippet", "content", "text", "description"];

export function formatPassages(result: string): string {
  const passages = new Map<string, string>();
  let chars = 0;
  for (const [id, passage] of passagesOf(readHits(result))) {
    if (passages.has(id)) continue;
    chars += passage.length;
    if (chars > MAX_RESULT_CHARS) break;
    passages.set(id, passage);
  }
  if (passages.size === 0) return NOTHING_FOUND;
  return [...passages.values()].join("\n\n");
}

/**
 * An id depends on the words as well as the page. A page's snippet differs from query to query,
 * and the referee remembers one text for each id.
 */
function* passagesOf(hits: readonly Hit[]): Iterable<[id: string, passage: string]> {
  for (const hit of hits) {
    const host = URL.parse(hit.url)?.hostname.replace(/[^\w.-]/g, "") || "mcp";
    const title = clip(oneLine(hit.title), MAX_TITLE_CHARS) || "Search result";
    for (const [part] of oneLine(hit.text).matchAll(PASSAGE)) {
      const text = part.trim();
      const id = `${host}#${shortHash(`${hit.url}\n${text}`)}`;
      if (/[\p{L}\p{N}]/u.test(text)) yield [id, `[${id}] ${title}\n${text}`];
    }
  }
}

/** The result may be one JSON value, or several blocks of which any is JSON. */
function readHits(result: string): Hit[] {
  return (
    hitsInJson(parseJson(result)) ??
    result
      .split(/\n\s*\n/)
      .filter((paragraph) => !isRemark(paragraph))
      .flatMap((text) => hitsInJson(parseJson(text)) ?? [{ title: "", url: "", text }])
  );
}

/** Undefined for JSON of a shape that we do not know, which is then taken as plain text. */
function hitsInJson(json: unknown): Hit[] | undefined {
  const lists = isRecord(json) ? LIST_FIELDS.map((field) => json[field]) : [json];
  const items: unknown[] = lists.find(Array.isArray) ?? (isRecord(json) ? [json] : [undefined]);
  const hits = items.flatMap((item) => {
    const page = isRecord(item) ? item : { text: item };
    const [title, url] = [firstText(page, ["title"]), firstText(page, ["url", "link"])];
    const text = firstText(page, TEXT_FIELDS) || title;
    return text ? [{ title, url, text }] : [];
  });
  return hits.length > 0 || items.length === 0 ? hits : undefined;
}

function firstText(page: Readonly<Record<string, unknown>>, fields: readonly string[]): string {
  const values = fields.map((field) => page[field]);
  return values.find((value): value is string => typeof value === "string" && value !== "") ?? "";
}

/** A line break would let a page forge a passage, and highlighting would spoil a quotation. */
function oneLine(text: string): string {
  return text
    .replace(/<\/?(?:em|b|strong|mark)>/g, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}
