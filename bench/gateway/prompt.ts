// A request as a model would read it: the tools, then each message's head and text, as tokens.
// Only what cannot change a token count is normalised: the order of keys, a text against a single
// text part, and null against empty content. Cache markers are no tokens, and are noted apart.
import { hashText } from "../../shared/random.ts";
import { canonicalJson, equalJson, isRecord } from "../../shared/text/strings.ts";
import { withoutTags } from "../traffic/tag.ts";
import { CACHE_MODELS } from "./cache/models.ts";
import type { ChatMessage, ChatRequest } from "./request.ts";
import { checkMessage, nameOf } from "./request.ts";
import { Tokenizer } from "./tokenizer.ts";
import type { Vendor } from "./vendors.ts";

/** OpenAI caches prefixes in steps of this many tokens. */
export const BLOCK_TOKENS: number = CACHE_MODELS.openai.granularityTokens;

/** The tokens of the tools and the first few messages, counted and hashed. */
export interface Prefix {
  readonly before?: Prefix;
  /** The last of those messages, without its cache markers, or the tools. */
  readonly last: ChatMessage | ChatRequest["tools"];
  readonly tokenCount: number;
  /** Each `BLOCK_TOKENS` that fill up within `last` have a key, which is a hash of all tokens up to there. */
  readonly newBlockKeys: readonly number[];
  /** The content blocks so far: each part of a message's content is one, and so is each tool call. */
  readonly contentBlocks: number;
  /** These are the ends of the parts of `last`, if its content has several. */
  readonly partEnds?: readonly Boundary[];
  /** Two 32-bit running hashes of all tokens. */
  readonly low: number;
  readonly high: number;
  /** The continuation seen last, and where there are several, all of them by their text. */
  latest?: Prefix;
  branches?: Map<string, Prefix>;
}

/** The end of a content block, where a cache marker can stand. */
export interface Boundary {
  /** The block's number, from 1. */
  readonly block: number;
  readonly tokenCount: number;
  /** A hash of those tokens. */
  readonly key: number;
}

export interface Prompt {
  /** The body's other fields, which steer the model but are no tokens. */
  readonly settings: string;
  readonly tokenCount: number;
  /** The numbers of the content blocks that carry a cache marker, rising. The tools are 0. */
  readonly breakpoints: readonly number[];
  /** A hash of every token. */
  readonly fingerprint: number;
  readonly content: Prefix;
}

/** Stands after each segment, as a chat template's markers do. It is no token of any text. */
export const SEPARATOR = [200_002];
const MAX_REMEMBERED_TOKENS = 20_000_000;
/** What a remembered message costs beside its text, so that many tiny ones are bounded too. */
const TOKENS_PER_PREFIX = 100;

/**
 * Each request repeats the history before it. Prefixes are kept as a tree, so that only a request's
 * new messages are validated, tokenised and hashed.
 */
export class PromptReader {
  readonly tokenizer = new Tokenizer();
  #root = emptyPrefix();
  #tokens = 0;
  #latestSettings = { fields: {}, text: "{}" };

  read({ messages, tools, stream, ...settings }: ChatRequest, vendor: Vendor = "openai"): Prompt {
    if (this.#tokens > MAX_REMEMBERED_TOKENS) [this.#root, this.#tokens] = [emptyPrefix(), 0];
    let prefix = this.#continue(this.#root, tools ?? []);
    const breakpoints: number[] = vendor === "anthropic" && tools?.at(-1)?.cache_control ? [0] : [];
    for (const message of messages) {
      if (!Array.isArray(message.content)) {
        prefix = this.#continue(prefix, message);
        continue;
      }
      const parts: Record<string, unknown>[] = message.content;
      prefix = this.#continue(prefix, unmarked(message, parts));
      for (const [index, part] of parts.entries()) {
        if (part.cache_control) breakpoints.push(prefix.contentBlocks - parts.length + index + 1);
      }
    }
    return {
      settings: this.#settingsText({ ...settings, stream: stream ?? false }),
      tokenCount: prefix.tokenCount,
      breakpoints,
      fingerprint: fold(prefix.high, prefix.low),
      content: prefix,
    };
  }

  /** They seldom change from one request to the next, and the ledger can then share one string. */
  #settingsText(fields: object): string {
    if (!equalJson(fields, this.#latestSettings.fields)) {
      this.#latestSettings = { fields, text: canonicalJson(fields) };
    }
    return this.#latestSettings.text;
  }

  #continue(prefix: Prefix, part: Prefix["last"]): Prefix {
    const { latest } = prefix;
    if (latest && equalJson(latest.last, part)) return latest;
    let next = prefix.branches?.get(branchKey(part));
    if (!next || !equalJson(next.last, part)) {
      next = this.#extend(prefix, part);
      if (latest) {
        prefix.branches ??= new Map([[branchKey(latest.last), latest]]);
        prefix.branches.set(branchKey(part), next);
      }
    }
    prefix.latest = next;
    return next;
  }

  #extend(before: Prefix, last: Prefix["last"]): Prefix {
    if (isRecord(last)) checkMessage(last);
    const next = hashOn(before, last, { tokenizer: this.tokenizer, blockTokens: BLOCK_TOKENS });
    this.#tokens += next.tokenCount - before.tokenCount + TOKENS_PER_PREFIX;
    return next;
  }
}

/** A prefix with one more message, and a key for each `blockTokens` that fill up in it. */
export function hashOn(
  before: Prefix,
  last: Prefix["last"],
  { tokenizer, blockTokens }: { tokenizer: Tokenizer; blockTokens: number },
): Prefix {
  let { tokenCount, low, high, contentBlocks } = before;
  const texts = textsOf(last);
  const newBlockKeys: number[] = [];
  const partEnds: Boundary[] | undefined = texts.length > 2 ? [] : undefined;
  let toFill = blockTokens - (tokenCount % blockTokens);
  if (isRecord(last)) contentBlocks += (last as ChatMessage).tool_calls?.length ?? 0;
  for (let index = 0; index < texts.length; index++) {
    let text = texts[index] as string;
    if (isRecord(last) && last.role === "user") {
      // The bench's own tags make two prompts differ, but are not counted as the user's tokens.
      const { tags, text: untagged } = withoutTags(text);
      if (tags) [text, low] = [untagged, low ^ hashText(tags)];
    }
    for (const run of [...tokenizer.tokenize(text), SEPARATOR]) {
      tokenCount += run.length;
      for (let at = 0; at < run.length; at++) {
        const token = run[at] as number;
        low = Math.imul(low ^ token, 0x9e3779b1);
        low ^= low >>> 15;
        high = Math.imul(high ^ token, 0x85ebca6b);
        high ^= high >>> 13;
        if (--toFill > 0) continue;
        newBlockKeys.push(fold(high, low));
        toFill = blockTokens;
      }
    }
    // A reply that only calls tools has no text block.
    if (index === 0 || (!text && !partEnds && contentBlocks > before.contentBlocks)) continue;
    contentBlocks++;
    partEnds?.push({ block: contentBlocks, tokenCount, key: fold(high, low) });
  }
  return {
    before,
    last,
    tokenCount,
    newBlockKeys,
    contentBlocks,
    partEnds,
    low,
    high,
    latest: undefined,
    branches: undefined,
  };
}

export function samePrompt(a: Prompt, b: Prompt): boolean {
  return (
    a.fingerprint === b.fingerprint &&
    a.settings === b.settings &&
    equalJson(a.breakpoints, b.breakpoints)
  );
}

/** The prefix that ends with the tools, and then the one that ends with each message. */
export function prefixesOf({ content }: Prompt): Prefix[] {
  const prefixes: Prefix[] = [];
  for (let prefix = content; prefix.before; prefix = prefix.before) prefixes.push(prefix);
  return prefixes.reverse();
}

/** Gives the boundaries in order. The tools have one only if the protocol lets them be marked. */
export function boundariesOf(prompt: Prompt): Boundary[] {
  return prefixesOf(prompt)
    .slice(prompt.breakpoints[0] === 0 ? 0 : 1)
    .flatMap(
      ({ partEnds, contentBlocks: block, tokenCount, high, low }) =>
        partEnds ?? { block, tokenCount, key: fold(high, low) },
    );
}

/** The texts that a prompt's tokens came from, named for a person. */
export function segmentsOf(prompt: Prompt): { name: string; text: string }[] {
  return prefixesOf(prompt).flatMap(({ last }, number) =>
    textsOf(last).map((text, index) => ({
      name:
        number === 0
          ? "the tools"
          : `the ${index === 0 ? "role and fields" : "text"} of message ${number}`,
      text,
    })),
  );
}

function emptyPrefix(): Prefix {
  return {
    last: undefined,
    tokenCount: 0,
    newBlockKeys: [],
    contentBlocks: 0,
    low: 0x811c9dc5 | 0,
    high: 0x2545f491,
  };
}

/** A marker moves on with each call, and the message that it leaves is still the same. */
function unmarked(message: ChatMessage, parts: readonly Record<string, unknown>[]): ChatMessage {
  if (!parts.every(isRecord)) checkMessage(message);
  const bare = parts.map(withoutMarker);
  const [only] = bare;
  const isText = bare.length === 1 && only?.type === "text" && typeof only.text === "string";
  return { ...message, content: (isText ? only.text : bare) as ChatMessage["content"] };
}

function withoutMarker({
  cache_control: _marker,
  ...rest
}: Record<string, unknown>): Record<string, unknown> {
  return rest;
}

function branchKey(part: Prefix["last"]): string {
  if (!isRecord(part)) return String(part?.map((tool) => nameOf(tool)));
  return typeof part.content === "string" ? part.content : canonicalJson(part.content ?? "");
}

/** The tools as one text, or a message's head and then each part of its content. */
export function textsOf(part: Prefix["last"]): string[] {
  if (!isRecord(part)) return [part?.length ? canonicalJson(part.map(withoutMarker)) : ""];
  const { role, content, ...fields } = part;
  const head = Object.keys(fields).length > 0 ? `${role} ${canonicalJson(fields)}` : role;
  if (!Array.isArray(content)) return [head, content ?? ""];
  const texts = (content as Record<string, unknown>[]).map((block) =>
    typeof block.text === "string" ? block.text : canonicalJson(block),
  );
  return texts.length > 0 ? [head, ...texts] : [head, ""];
}

/** Into the 53 bits that a number holds. */
function fold(high: number, low: number): number {
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
