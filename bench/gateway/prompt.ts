// A request as a model would read it: the tools, then each message's head and text, as tokens.
// Only what cannot change a token count is normalised: the order of keys, a text against a single
// text part, and null against empty content.
import { equalJson, isRecord } from "../../shared/text/strings.ts";
import { type ChatMessage, type ChatRequest, checkMessage } from "./request.ts";
import { Tokenizer } from "./tokenizer.ts";

/** OpenAI caches prefixes in steps of this many tokens. */
export const BLOCK_TOKENS = 128;

/** The tokens of the tools and the first few messages, counted and hashed. */
interface Prefix {
  readonly before?: Prefix;
  /** The last of those messages, or the tools. */
  readonly last: ChatMessage | ChatRequest["tools"];
  readonly tokenCount: number;
  /** A hash of all tokens up to the end of each full block. */
  readonly blockKeys: readonly number[];
  /** Two 32-bit running hashes of all tokens. */
  readonly low: number;
  readonly high: number;
  /** The continuation seen last, and where there are several, all of them by their text. */
  latest?: Prefix;
  branches?: Map<string, Prefix>;
}

export interface Prompt {
  /** The body's other fields, which steer the model but are no tokens. */
  readonly settings: string;
  readonly tokenCount: number;
  readonly blockKeys: readonly number[];
  /** A hash of every token. */
  readonly fingerprint: number;
  readonly content: Prefix;
}

/** Stands after each segment, as a chat template's markers do. It is no token of any text. */
const SEPARATOR = [200_002];
const MAX_REMEMBERED_TOKENS = 20_000_000;

/**
 * Each request repeats the history before it. Prefixes are kept as a tree, so that only a request's
 * new messages are validated, tokenised and hashed.
 */
export class PromptReader {
  readonly tokenizer = new Tokenizer();
  #root = emptyPrefix();
  #tokens = 0;

  read({ messages, tools, stream, ...settings }: ChatRequest): Prompt {
    if (this.#tokens > MAX_REMEMBERED_TOKENS) [this.#root, this.#tokens] = [emptyPrefix(), 0];
    let prefix = this.#continue(this.#root, tools ?? []);
    for (const message of messages) prefix = this.#continue(prefix, message);
    return {
      settings: canonical({ ...settings, stream: stream ?? false }),
      tokenCount: prefix.tokenCount,
      blockKeys: prefix.blockKeys,
      fingerprint: fold(prefix.high, prefix.low),
      content: prefix,
    };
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
    let { tokenCount, low, high } = before;
    const blockKeys = [...before.blockKeys];
    for (const text of textsOf(last)) {
      for (const run of [...this.tokenizer.tokenize(text), SEPARATOR]) {
        for (const token of run) {
          low = Math.imul(low ^ token, 0x9e3779b1);
          low ^= low >>> 15;
          high = Math.imul(high ^ token, 0x85ebca6b);
          high ^= high >>> 13;
          if (++tokenCount % BLOCK_TOKENS === 0) blockKeys.push(fold(high, low));
        }
      }
    }
    this.#tokens += tokenCount - before.tokenCount + blockKeys.length;
    return {
      before,
      last,
      tokenCount,
      blockKeys,
      low,
      high,
      latest: undefined,
      branches: undefined,
    };
  }
}

export function samePrompt(a: Prompt, b: Prompt): boolean {
  return a.fingerprint === b.fingerprint && a.settings === b.settings;
}

/** The texts that a prompt's tokens came from, named for a person. */
export function segmentsOf(prompt: Prompt): { name: string; text: string }[] {
  const parts: Prefix["last"][] = [];
  for (let prefix = prompt.content; prefix.before; prefix = prefix.before)
    parts.unshift(prefix.last);
  return parts.flatMap((part, number) =>
    textsOf(part).map((text, index) => ({
      name:
        number === 0
          ? "the tools"
          : `the ${index === 0 ? "role and fields" : "text"} of message ${number}`,
      text,
    })),
  );
}

function emptyPrefix(): Prefix {
  return { last: undefined, tokenCount: 0, blockKeys: [], low: 0x811c9dc5 | 0, high: 0x2545f491 };
}

function branchKey(part: Prefix["last"]): string {
  return isRecord(part) ? contentOf(part) : String(part?.map((tool) => tool.function.name));
}

function textsOf(part: Prefix["last"]): string[] {
  if (!isRecord(part)) return [part?.length ? canonical(part) : ""];
  const { role, content: _content, ...fields } = part;
  return [Object.keys(fields).length > 0 ? `${role} ${canonical(fields)}` : role, contentOf(part)];
}

function contentOf({ content }: ChatMessage): string {
  if (!Array.isArray(content)) return content ?? "";
  const [only] = content as Record<string, unknown>[];
  if (!only) return "";
  return content.length === 1 && typeof only.text === "string" ? only.text : canonical(content);
}

function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const fields = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${fields.join(",")}}`;
}

/** Into the 53 bits that a number holds. */
function fold(high: number, low: number): number {
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
