// Joins single model calls into conversations. A request continues the conversation whose latest
// reply it sends back.
import { LRUCache } from "lru-cache";
import {
  type Addition,
  keyOf,
  mix,
  type RecordedCall,
  type RecordedMessage,
  type RecordedReply,
  type Sent,
} from "./conversation.ts";
import { readMessages, readTools, type Skip, Unusable } from "./messages.ts";

/** An exchange is one request and its reply. */
export interface Exchange extends Omit<RecordedCall, "sent"> {
  readonly messages: readonly RecordedMessage[];
}

/** Without a number, it begins a new conversation. Gives the conversation's number. */
export type AddToConversation = (additions: readonly Addition[], number?: number) => number;

/** A conversation that waits for its next request. It holds no text. */
interface Waiting {
  readonly number: number;
  /** The key of each message. */
  readonly keys: readonly number[];
  /** The id of the last tool call in its latest reply. */
  readonly callId: string | undefined;
  /** It is listed under its latest request and reply together, and under that reply alone. */
  readonly listings: readonly [number, number];
}

/** Nothing marks the end of a conversation, so the ones that have waited longest are forgotten. */
const MAX_WAITING = 100_000;
/** Of the conversations under one listing, this many of the newest are compared with a request. */
const MAX_COMPARED = 200;
/** A shorter reply, such as "Done.", is too common to tell a conversation by. */
const TELLING_CHARS = 40;

/** Throws `Unusable` for a request that no loop could be made to send. */
export function exchangeOf(
  request: { messages: readonly unknown[]; tools?: unknown; model?: unknown },
  reply: RecordedReply,
  skip: Skip,
): Exchange {
  // What stands before the latest reply was counted with an earlier request.
  const isReply = (raw: unknown): boolean => (raw as RecordedMessage)?.role === "assistant";
  const firstNew = request.messages.findLastIndex(isReply) + 1;
  const { system, messages } = readMessages(request.messages, skip, firstNew);
  if ((messages.at(-1)?.role ?? "assistant") === "assistant") {
    throw new Unusable("a request that does not end with a user message or a tool result");
  }
  const model = (typeof request.model === "string" && request.model) || undefined;
  return { setup: { system, tools: readTools(request.tools, skip) }, messages, model, reply };
}

export class Joiner {
  readonly #add: AddToConversation;
  readonly #listed = new Map<number, Waiting[]>();
  readonly #waiting = new LRUCache<number, Waiting>({
    max: MAX_WAITING,
    dispose: (waiting) => this.#unlist(waiting),
  });

  constructor(add: AddToConversation) {
    this.#add = add;
  }

  /** Takes calls in the order in which they were answered. */
  join({ messages, ...call }: Exchange): void {
    const keys = messages.map(keyOf);
    const firstNew = messages.findLastIndex(({ role }) => role === "assistant") + 1;
    const earlier = this.#continued(keys.slice(0, firstNew), messages[firstNew - 1]);
    const history = earlier ? [...earlier.keys, ...keys.slice(firstNew)] : keys;
    const number = this.#add(
      [
        {
          messages: earlier ? messages.slice(firstNew) : messages,
          call: { ...call, sent: sentOf(messages, keys, history) },
        },
      ],
      earlier?.number,
    );
    const { message } = call.reply;
    const key = keyOf(message);
    const waiting: Waiting = {
      number,
      keys: [...history, key],
      callId: message.toolCalls.at(-1)?.id,
      listings: [[...keys, key].reduce(mix, 0), key],
    };
    this.#waiting.set(number, waiting);
    for (const listing of waiting.listings) {
      const list = this.#listed.get(listing) ?? [];
      list.push(waiting);
      this.#listed.set(listing, list);
    }
  }

  /** `keys` are those of the request's messages up to `reply`, the last one that it sends back. */
  #continued(keys: readonly number[], reply: RecordedMessage | undefined): Waiting | undefined {
    if (reply?.role !== "assistant") return undefined;
    const key = keys.at(-1) as number;
    const newest = (listing: number): Waiting[] =>
      (this.#listed.get(listing) ?? [])
        .slice(-MAX_COMPARED)
        .filter(({ listings }) => listings[1] === key)
        .reverse();
    const id = reply.toolCalls.at(-1)?.id;
    const equal = newest(keys.reduce(mix, 0));
    if (equal.length > 0) return equal.find(({ callId }) => callId === id) ?? equal[0];

    // The client has trimmed, summarised or reworded its history.
    const candidates = newest(key);
    const before = new Set(keys.slice(0, -1));
    const shared = candidates.map(
      (one) => one.keys.slice(0, -1).filter((other) => before.has(other)).length,
    );
    const most = Math.max(0, ...shared);
    if (most > 0) return candidates[shared.indexOf(most)];
    if (id !== undefined) return candidates.find(({ callId }) => callId === id);
    return candidates.length === 1 && reply.text.length >= TELLING_CHARS
      ? candidates[0]
      : undefined;
  }

  #unlist(waiting: Waiting): void {
    for (const listing of waiting.listings) {
      const list = this.#listed.get(listing) as Waiting[];
      list.splice(list.lastIndexOf(waiting), 1);
      if (list.length === 0) this.#listed.delete(listing);
    }
  }
}

/** Gives undefined where the request held the whole history, as most do. */
function sentOf(
  messages: readonly RecordedMessage[],
  keys: readonly number[],
  history: readonly number[],
): Sent[] | undefined {
  if (keys.length === history.length && keys.every((key, at) => key === history[at])) {
    return undefined;
  }
  const positions = new Map(history.map((key, at) => [key, at]));
  const sent: (RecordedMessage | [number, number])[] = [];
  for (const [index, key] of keys.entries()) {
    const last = sent.at(-1);
    const at = positions.get(key);
    if (Array.isArray(last) && history[last[1]] === key) last[1]++;
    else sent.push(at === undefined ? (messages[index] as RecordedMessage) : [at, at + 1]);
  }
  return sent;
}
