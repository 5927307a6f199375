// A request as a model would read it, in the framing of the model's family. A text is the same as
// a single text part, and null as empty content. Cache markers are no tokens, and are noted apart.
import { hashText } from "../../shared/random.ts";
import { canonicalJson, equalJson, isRecord } from "../../shared/text/strings.ts";
import { CACHE_MODELS } from "./cache/models.ts";
import { isSystem, type Steering } from "./framing/framing.ts";
import { framingOf } from "./framing/index.ts";
import { readModelName } from "./framing/model-name.ts";
import type { Boundary, Prefix, Step } from "./prefix.ts";
import { emptyPrefix, fold, hashOn, piecesOf } from "./prefix.ts";
import type { ChatMessage, ChatRequest, ChatTool } from "./request.ts";
import { checkMessage, nameOf } from "./request.ts";
import { Tokenizer } from "./tokenizer.ts";
import type { Vendor } from "./vendors.ts";

/** OpenAI caches prefixes in steps of this many tokens. */
export const BLOCK_TOKENS: number = CACHE_MODELS.openai.granularityTokens;

export interface Prompt {
  /** The body's other fields. */
  readonly settings: string;
  /** All that a provider would count as input. */
  readonly tokenCount: number;
  /** The numbers of the content blocks that carry a cache marker, rising. The last tool is 0. */
  readonly breakpoints: readonly number[];
  /** The last of those whose marker asks for an hour. */
  readonly longBreakpoint?: number;
  /** A hash of every token. */
  readonly fingerprint: number;
  /** Prompts share a cache only if they have the same scope, which is a hash of the model and more. */
  readonly scope: number;
  readonly content: Prefix;
  /** It is set where all after the first tokens belongs to one play, which no other may read. */
  readonly own?: { readonly sharedTokens: number; readonly play: number };
}

/** The key under which a cache holds the prompt's prefix of so many tokens. */
export function cacheKey({ scope, own }: Prompt, key: number, tokenCount: number): number {
  return key - scope - (own && tokenCount > own.sharedTokens ? own.play * 2 ** 32 : 0);
}

/** What tells one prompt from another. */
export type Signature = Omit<Prompt, "content">;

type Fields = Record<string, unknown>;

/** The prompts that went to one model on one protocol. */
interface Tree {
  readonly root: Prefix;
  readonly maker: string;
  readonly scope: number;
}

const MAX_REMEMBERED_TOKENS = 20_000_000;
/** What a remembered message costs beside its text, so that many tiny ones are bounded too. */
const TOKENS_PER_PREFIX = 100;
const CHARS_PER_TOKEN = 4;

/**
 * Each request repeats the history before it. Prefixes are kept as a tree, so that only a request's
 * new messages are validated, tokenised and hashed.
 */
export class PromptReader {
  readonly tokenizer = new Tokenizer();
  readonly #trees = new Map<string, Tree>();
  /** For each list of tools, a hash of the reordered keys that its tokens do not show. */
  readonly #keyOrders = new WeakMap<Prefix, number>();
  readonly #firstSchemas = new Map<string, string>();
  readonly #maxTokens: number;
  #tokens = 0;
  #latestSettings = { fields: {}, text: "{}" };

  constructor(maxTokens = MAX_REMEMBERED_TOKENS) {
    this.#maxTokens = maxTokens;
  }

  read(request: ChatRequest, vendor: Vendor = "openai", path = "/chat/completions"): Prompt {
    const { messages: sent, tools: offered, stream, ...rest } = request;
    const tools = offered ?? [];
    const settings: Fields = { ...rest, stream: stream ?? false };
    const { root, maker, scope } = this.#treeOf(request.model, path);
    const isAnthropic = vendor === "anthropic" || maker === "anthropic";
    const messages = maker === "anthropic" ? sinceCompaction(sent) : sent;
    const markers = new Markers();

    const isMarked = tools.some((tool) => "cache_control" in tool);
    const listed = this.#continue(root, { last: isMarked ? tools.map(withoutMarker) : tools });
    if (isMarked && isAnthropic) {
      for (const [at, tool] of tools.entries())
        markers.note(tool, listed.partEnds?.[at]?.block ?? 0);
    }

    const steerings = steeringsOf(settings, messages, { isAnthropic, hasTools: tools.length > 0 });
    const turnStart = root.framing.keepsReasoning ? 0 : startOfTurn(messages);
    let prefix = listed;
    for (let at = 0; at < messages.length; at++) {
      const given = messages[at] as ChatMessage;
      const message = at < turnStart ? withoutReasoning(given) : given;
      const parts = Array.isArray(message.content) ? (message.content as Fields[]) : undefined;
      const last = parts ? unmarked(message, parts) : message;
      prefix = this.#continue(prefix, { last, steering: steerings[at] });
      if (!parts) continue;
      const first = prefix.contentBlocks - parts.length + 1;
      for (const [index, part] of parts.entries()) markers.note(part, first + index);
    }
    if (isAnthropic) markers.note(settings, prefix.contentBlocks);

    // OpenAI sends each key to a machine of its own, and vLLM keeps each salt apart.
    const salt = maker === "openai" ? settings.prompt_cache_key : settings.cache_salt;
    const salted = typeof salt === "string" ? hashText(`salt ${salt}`) : 0;
    return {
      settings: this.#settingsText(settings),
      tokenCount: prefix.tokenCount + root.framing.closingTokens(settings.tool_choice),
      breakpoints: markers.blocks,
      longBreakpoint: markers.lastLong,
      fingerprint: fold(prefix.high, prefix.low),
      scope: (scope ^ (this.#keyOrders.get(listed) ?? 0) ^ salted) >>> 0,
      content: prefix,
    };
  }

  #treeOf(model: string, path: string): Tree {
    if (this.#tokens > this.#maxTokens) {
      this.tokenizer.forget();
      this.#trees.clear();
      this.#firstSchemas.clear();
      this.#tokens = 0;
    }
    const key = path + model;
    let tree = this.#trees.get(key);
    if (!tree) {
      const root = emptyPrefix(framingOf(model, path));
      tree = { root, maker: readModelName(model).maker, scope: hashText(model) };
      this.#trees.set(key, tree);
      this.#tokens += TOKENS_PER_PREFIX + key.length;
    }
    return tree;
  }

  /** They seldom change from one request to the next, and the ledger can then share one string. */
  #settingsText(fields: object): string {
    if (!equalJson(fields, this.#latestSettings.fields)) {
      this.#latestSettings = { fields, text: canonicalJson(fields) };
    }
    return this.#latestSettings.text;
  }

  #continue(prefix: Prefix, step: Step): Prefix {
    const { latest } = prefix;
    if (latest && sameStep(latest, step)) return latest;
    let next = prefix.branches?.get(branchKey(step));
    if (!next || !sameStep(next, step)) {
      next = this.#extend(prefix, step);
      if (latest) {
        prefix.branches ??= new Map([[branchKey(latest), latest]]);
        prefix.branches.set(branchKey(step), next);
      }
    }
    prefix.latest = next;
    return next;
  }

  #extend(before: Prefix, step: Step): Prefix {
    const { last } = step;
    if (isRecord(last)) checkMessage(last);
    const next = hashOn(before, step, { tokenizer: this.tokenizer, blockTokens: BLOCK_TOKENS });
    if (Array.isArray(last) && before.framing.sortsKeys) {
      this.#keyOrders.set(next, hashText(last.map((tool) => this.#reordered(tool)).join("")));
    }
    // Media has few tokens for the memory that it holds.
    const held = Math.max(next.tokenCount - before.tokenCount, charsIn(step) / CHARS_PER_TOKEN);
    this.#tokens += held + TOKENS_PER_PREFIX;
    return next;
  }

  /** A tool's schema as it came, if its keys first came in another order, and else nothing. */
  #reordered(tool: ChatTool): string {
    const schema = tool.function?.parameters ?? {};
    const [sorted, given] = [nameOf(tool) + canonicalJson(schema), JSON.stringify(schema)];
    if (!this.#firstSchemas.has(sorted)) this.#firstSchemas.set(sorted, given);
    return this.#firstSchemas.get(sorted) === given ? "" : given;
  }
}

class Markers {
  readonly blocks: number[] = [];
  lastLong: number | undefined;

  note(
    { cache_control: control, prompt_cache_breakpoint: breakpoint }: Fields,
    block: number,
  ): void {
    if (!control && !breakpoint) return;
    if (this.blocks.at(-1) !== block) this.blocks.push(block);
    if (isRecord(control) && control.ttl === "1h") this.lastLong = block;
  }
}

export function samePrompt(a: Signature, b: Signature): boolean {
  return (
    a.fingerprint === b.fingerprint &&
    a.settings === b.settings &&
    a.longBreakpoint === b.longBreakpoint &&
    equalJson(a.breakpoints, b.breakpoints)
  );
}

/** The prefix that ends with the tools, and then the one that ends with each message. */
export function prefixesOf({ content }: Prompt): Prefix[] {
  const prefixes: Prefix[] = [];
  for (let prefix = content; prefix.before; prefix = prefix.before) prefixes.push(prefix);
  return prefixes.reverse();
}

/** Gives the boundaries in order, from those of the tools on. */
export function boundariesOf(prompt: Prompt): Boundary[] {
  return prefixesOf(prompt).flatMap(
    ({ partEnds, contentBlocks: block, mergedBlocks: mergedBlock, tokenCount, high, low }) =>
      partEnds ?? { block, mergedBlock, tokenCount, key: fold(high, low) },
  );
}

/** The texts that a prompt's tokens came from, named for a person. */
export function segmentsOf(prompt: Prompt): { name: string; text: string }[] {
  return prefixesOf(prompt).flatMap((prefix, number) =>
    piecesOf(prefix.before as Prefix, prefix).map(({ text, identity = "" }, index) => ({
      name:
        number === 0
          ? "the tools"
          : `the ${index === 0 ? "role and fields" : "text"} of message ${number}`,
      text: text + identity,
    })),
  );
}

/** The settings that stand before each message, at its index. Most requests have none. */
function steeringsOf(
  { response_format: responseFormat, tool_choice: choice, thinking }: Fields,
  messages: readonly ChatMessage[],
  { isAnthropic, hasTools }: { isAnthropic: boolean; hasTools: boolean },
): (Steering | undefined)[] {
  const format = isRecord(responseFormat) ? responseFormat.json_schema : undefined;
  const steerings: Steering[] = isRecord(format) ? [{ format }] : [];
  const thinks = isRecord(thinking) && thinking.type !== "disabled";
  if (isAnthropic && (hasTools || thinks)) {
    const at = messages.findIndex((message) => !isSystem(message));
    const mode = { toolChoice: hasTools && (choice ?? "auto"), thinking: thinks && thinking };
    if (at >= 0) steerings[at] = { ...steerings[at], mode };
  }
  return steerings;
}

/** Once Anthropic has compacted a history, it reads none of it from before its summary. */
function sinceCompaction(messages: readonly ChatMessage[]): readonly ChatMessage[] {
  const start = messages.findLastIndex(
    ({ content }) => Array.isArray(content) && content.some((part) => part?.type === "compaction"),
  );
  return start < 0 ? messages : messages.filter((message, at) => at >= start || isSystem(message));
}

function startOfTurn(messages: readonly ChatMessage[]): number {
  return messages.findLastIndex(({ role }) => role === "user");
}

function withoutReasoning(message: ChatMessage): ChatMessage {
  if (!message.reasoning_content && !message.encrypted_reasoning) return message;
  const { reasoning_content: _text, encrypted_reasoning: _encrypted, ...rest } = message;
  return rest;
}

/** A marker moves on with each call, and the message that it leaves is still the same. */
function unmarked(message: ChatMessage, parts: readonly Fields[]): ChatMessage {
  if (!parts.every(isRecord)) checkMessage(message);
  const bare = parts.map(withoutMarker);
  const [only] = bare;
  const isText = bare.length === 1 && only?.type === "text" && typeof only.text === "string";
  return { ...message, content: (isText ? only.text : bare) as ChatMessage["content"] };
}

function withoutMarker({
  cache_control: _control,
  prompt_cache_breakpoint: _breakpoint,
  ...rest
}: Fields | ChatTool): Fields {
  return rest;
}

/** A template writes a schema's keys in the order that they came, and a message's fields in its own. */
function sameStep(a: Step, b: Step): boolean {
  if (a.steering !== b.steering && !equalInOrder(a.steering, b.steering)) return false;
  return Array.isArray(a.last) ? equalInOrder(a.last, b.last) : equalJson(a.last, b.last);
}

function equalInOrder(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    const areLists = Array.isArray(a) && Array.isArray(b) && a.length === b.length;
    return areLists && a.every((item, at) => equalInOrder(item, b[at]));
  }
  const keys = Object.keys(b);
  let at = 0;
  for (const key in a) {
    if (key !== keys[at++] || !equalInOrder((a as Fields)[key], (b as Fields)[key])) return false;
  }
  return at === keys.length;
}

function branchKey({ last }: Step): string {
  if (!isRecord(last)) return String(last?.map((tool) => nameOf(tool)));
  return typeof last.content === "string" ? last.content : canonicalJson(last.content ?? "");
}

function charsIn(value: unknown): number {
  if (typeof value === "string") return value.length;
  let chars = 0;
  if (typeof value === "object") for (const key in value) chars += charsIn((value as Fields)[key]);
  return chars;
}
