// The start of a prompt as tokens, counted and hashed: the tools, then each message in pieces.
import { hashText } from "../../shared/random.ts";
import { canonicalJson, isRecord } from "../../shared/text/strings.ts";
import { Refusal } from "../core/http.ts";
import { pieceOfBlock } from "./framing/blocks.ts";
import type { Framing, Piece, Steering } from "./framing/framing.ts";
import type { ChatMessage, ChatRequest } from "./request.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** What one step adds to a prefix. */
export interface Step {
  /** A message without its cache markers, or the tools. */
  readonly last: ChatMessage | ChatRequest["tools"];
  /** The settings that the provider writes just before that message. */
  readonly steering?: Steering;
}

/** The tokens of the tools and the first few messages, counted and hashed. */
export interface Prefix extends Step {
  readonly before?: Prefix;
  readonly framing: Framing;
  readonly tokenCount: number;
  /** Each block of tokens that fills up within `last` has a key, which is a hash of all tokens up to there. */
  readonly newBlockKeys: readonly number[];
  /** The content blocks so far: each part of a message's content is one, and so is each tool call. */
  readonly contentBlocks: number;
  /** The same, where a run of tool calls is one block and a run of their results another. */
  readonly mergedBlocks: number;
  /** These are the ends of the parts of `last`, if it has several. */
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
  /** The block's number, from 1. The last tool is 0, and those before it are negative. */
  readonly block: number;
  readonly mergedBlock: number;
  readonly tokenCount: number;
  /** A hash of those tokens. */
  readonly key: number;
}

/** Stands for each token that a provider adds. It is no token of any text. */
const FILLER = 200_002;
const FILLERS: readonly (readonly number[])[] = [[], [FILLER]];

/** No model takes as many. A few bytes of media can stand for more than could be hashed. */
const MAX_TOKENS = 8_000_000;

export function emptyPrefix(framing: Framing): Prefix {
  return {
    last: undefined,
    framing,
    tokenCount: 0,
    newBlockKeys: [],
    contentBlocks: 0,
    mergedBlocks: 0,
    low: 0x811c9dc5 | 0,
    high: 0x2545f491,
  };
}

/** The pieces of the tools, or a message's head and then each part of its content. */
export function piecesOf(before: Prefix, { last, steering }: Step): Piece[] {
  const { framing } = before;
  if (!isRecord(last)) return framing.tools(last ?? []);
  let head = framing.head(last, isRecord(before.last) ? before.last : undefined);
  if (steering) {
    const { text, extraTokens } = framing.steering(steering);
    head = {
      text: text + head.text,
      extraTokens: extraTokens + head.extraTokens,
      identity: identityOf(steering) + (head.identity ?? ""),
    };
  }
  const { content } = last;
  const { partTokens } = framing;
  if (!Array.isArray(content) || content.length === 0) {
    return [head, { text: typeof content === "string" ? content : "", extraTokens: partTokens }];
  }
  const parts = content.map((block) => pieceOfBlock(block, framing.media));
  return [head, ...parts.map((part) => ({ ...part, extraTokens: part.extraTokens + partTokens }))];
}

/** It is empty for the settings that hold by default. */
function identityOf({ format, mode }: Steering): string {
  const isUsual = !mode || (mode.toolChoice === "auto" && !mode.thinking);
  return (format ? JSON.stringify(format) : "") + (isUsual ? "" : canonicalJson(mode));
}

/** The tokens of a piece, in runs. */
export function tokensOf(
  { text, extraTokens }: Piece,
  { surplus }: Framing,
  tokenizer: Tokenizer,
): (readonly number[])[] {
  const runs = tokenizer.tokenize(text);
  const inText = surplus ? runs.reduce((total, run) => total + run.length, 0) : 0;
  const fillers = extraTokens + (surplus?.(text, inText) ?? 0);
  runs.push(FILLERS[fillers] ?? new Array<number>(fillers).fill(FILLER));
  return runs;
}

/** A prefix with one more step, and a key for each `blockTokens` that fill up in it. */
export function hashOn(
  before: Prefix,
  step: Step,
  { tokenizer, blockTokens }: { tokenizer: Tokenizer; blockTokens: number },
): Prefix {
  const { last, steering } = step;
  const message = isRecord(last) ? last : undefined;
  const pieces = piecesOf(before, step);
  let { tokenCount, low, high, contentBlocks, mergedBlocks } = before;
  const newBlockKeys: number[] = [];
  const partEnds: Boundary[] | undefined = pieces.length > (message ? 2 : 1) ? [] : undefined;
  let toFill = blockTokens - (tokenCount % blockTokens);
  const calls = message?.tool_calls?.length ?? 0;
  const isResult = message?.role === "tool";
  const opensRun = isResult ? (before.last as ChatMessage).role !== "tool" : calls > 0;
  contentBlocks += calls;
  if (opensRun) mergedBlocks++;
  for (let index = 0; index < pieces.length; index++) {
    const piece = pieces[index] as Piece;
    if (tokenCount + piece.extraTokens > MAX_TOKENS) {
      const text = `The maximum context length is far below this prompt's ${tokenCount + piece.extraTokens} tokens.`;
      throw new Refusal(400, "context_length_exceeded", text);
    }
    if (piece.identity) low = Math.imul(low, 0x01000193) ^ hashText(piece.identity);
    for (const run of tokensOf(piece, before.framing, tokenizer)) {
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
    if (!message) {
      const block = index + 1 - pieces.length;
      partEnds?.push({ block, mergedBlock: block, tokenCount, key: fold(high, low) });
      continue;
    }
    // A reply that only calls tools has no text block.
    if (index === 0 || (!piece.text && !partEnds && calls > 0)) continue;
    contentBlocks++;
    if (!isResult) mergedBlocks++;
    const key = fold(high, low);
    partEnds?.push({ block: contentBlocks, mergedBlock: mergedBlocks, tokenCount, key });
  }
  return {
    before,
    last,
    steering,
    framing: before.framing,
    tokenCount,
    newBlockKeys,
    contentBlocks,
    mergedBlocks,
    partEnds,
    low,
    high,
    latest: undefined,
    branches: undefined,
  };
}

/** Into the 53 bits that a number holds. */
export function fold(high: number, low: number): number {
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
