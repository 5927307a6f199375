// The rules that code enforces, because a prompt can only ask: length, quotations, concessions
// and anonymity. Opponent and judge see a speech only as the referee gives it out.
import { clip } from "../text/strings.ts";
import { MAX_SPEECH_WORDS } from "./prompts.ts";

export interface Evidence {
  /** The text of each passage that this debater has retrieved, by id. */
  readonly retrieved: ReadonlyMap<string, string>;
  /** The ids that the debater met for the first time in this turn. */
  readonly fresh: ReadonlySet<string>;
}

export interface Speech {
  /** One line, with the referee's marks in square brackets. */
  readonly text: string;
  /** `source` is null where no retrieved passage holds the words. */
  readonly quotes: readonly { text: string; source: string | null }[];
  readonly concessions: readonly { text: string; source: string; accepted: boolean }[];
  readonly clipped: boolean;
  /** The turn ended without a speech, and `text` is the referee's mark that says so. */
  readonly forfeited?: true;
}

export const FORFEIT_MARK = "[no speech: the turn was forfeited]";

/** Bounds a speech that has no spaces to count words by. */
const MAX_SPEECH_CHARS = MAX_SPEECH_WORDS * 16;
/** Fewer words than this stand in almost any passage, and prove nothing. */
const MIN_QUOTE_WORDS = 3;

const CJK = "\\p{Script=Han}\\p{Script=Hiragana}\\p{Script=Katakana}";
const TAG = "</?(?:quote|concede)\\b[^<>]*>";
const WORD = new RegExp(`[${CJK}]{1,2}|[\\p{L}\\p{N}](?<![${CJK}])[^\\s${CJK}<]*|${TAG}`, "giu");
/** A number with its separators, a Chinese character, or a run of other letters. */
const TOKEN = new RegExp(`\\p{N}+(?:[.,]\\p{N}+)*|[${CJK}]|[[\\p{L}\\p{M}]--[${CJK}]]+`, "gv");
const QUOTE = /<quote\b[^<>]*>(.*?)(?:<\/quote>|$)/gi;
const CONCESSION = /<concede\b([^<>]*)>(.*?)(?:<\/concede>|$)/gi;
const STRAY_TAG = /<(?:\s*\/\s*)?(?:quote|concede|speech|case)\b[^<>]*>?/gi;
const NAME_JOINT = /(?<=\w)[-_ ./:](?=\w)|(?<=[a-z])(?=\d)/i;
/** Full-width letters, and characters that do not show. */
const DISGUISE = /[Ａ-Ｚａ-ｚ\u00AD\u200B\u2060]/g;

export function refereeSpeech(
  raw: string,
  evidence: Evidence,
  anonymise: (text: string) => string,
): Speech {
  const quotes: Speech["quotes"][number][] = [];
  const concessions: Speech["concessions"][number][] = [];
  // Square brackets are the referee's alone, so that a debater cannot forge a mark.
  const line = clip(raw, 4 * MAX_SPEECH_CHARS)
    .replace(/[[［【]\s*(?:(?:un)?verified|conce)[^\]］】]*[\]］】]/gi, "")
    .replace(/[[［【]/g, "(")
    .replace(/[\]］】]/g, ")")
    .replace(/\s+/g, " ")
    .trim();
  const capped = clip(firstWords(line, MAX_SPEECH_WORDS), MAX_SPEECH_CHARS);

  const marked = capped
    .replace(CONCESSION, (_match, attributes: string, text: string) => {
      const source = /source\s*=\s*["'“(]*([^\s"'”]*[^\s"'”)])/i.exec(attributes)?.[1] ?? "";
      const accepted = evidence.fresh.has(source);
      concessions.push({ text, source, accepted });
      return accepted ? `${text} [concession, on ${source}]` : "";
    })
    .replace(QUOTE, (_match, text: string) => {
      const source = findSource(text, evidence.retrieved);
      quotes.push({ text, source });
      return `"${text}" [${source ? `verified: ${source}` : "unverified"}]`;
    });
  const text = anonymise(withoutTags(marked)).replace(/ {2,}/g, " ").trim();
  return { text, quotes, concessions, clipped: capped !== line };
}

/** Replaces each name, except one that the motion itself is about. */
export function anonymiser(names: readonly string[], motion: string): (text: string) => string {
  const patterns = names
    .filter((name) => name.trim())
    .sort((a, b) => b.length - a.length)
    // A model that the API knows as "acme3:large" calls itself "Acme 3 Large".
    .map((name) =>
      name.split(NAME_JOINT).map((part) => part.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")),
    )
    .map((parts) => `(?<![a-z0-9])${parts.join("[-_ ./:\u2010-\u2015]?")}s?(?![a-z])`)
    .filter((pattern) => !new RegExp(pattern, "i").test(motion));
  if (patterns.length === 0) return (text) => text;
  const anyName = new RegExp(patterns.join("|"), "gi");
  return (text) => text.replace(DISGUISE, undisguised).replace(anyName, "[name removed]");
}

function undisguised(character: string): string {
  return character.normalize("NFKC").replace(/[^a-z]/i, "");
}

function withoutTags(text: string): string {
  const stripped = text.replace(STRAY_TAG, "");
  return stripped === text ? text : withoutTags(stripped); // Taking one out can close up another.
}

/** Tags are not words. */
function firstWords(text: string, max: number): string {
  let count = 0;
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (!word.startsWith("<") && ++count > max) return `${text.slice(0, index).trimEnd()}…`;
  }
  return text;
}

function findSource(quote: string, retrieved: ReadonlyMap<string, string>): string | null {
  if ((quote.match(WORD) ?? []).length < MIN_QUOTE_WORDS) return null;
  // Nearly every quotation is exact, so the slower comparison comes second.
  for (const [id, text] of retrieved) if (standsApartIn(text, quote)) return id;
  const wanted = plainWords(quote);
  for (const [id, text] of retrieved) if (plainWords(text).includes(wanted)) return id;
  return null;
}

/** "9 percent" stands in "19 percent" too, so an exact match counts only between clear breaks. */
function standsApartIn(text: string, quote: string): boolean {
  const start = text.indexOf(quote);
  if (start < 0) return false;
  const end = start + quote.length;
  const isBreak = (at: number): boolean => " 。！？".includes(text[at] ?? " ");
  return isBreak(start - 1) && (isBreak(end) || isBreak(end - 1));
}

/** Case, spacing and punctuation do not make a quotation false. A part of a word or number does. */
function plainWords(text: string): string {
  return ` ${text.normalize("NFKC").toLowerCase().match(TOKEN)?.join(" ") ?? ""} `;
}
