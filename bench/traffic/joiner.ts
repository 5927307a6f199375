// Joins single model calls into threads. A request continues the thread whose latest reply it sends
// back, if it comes from the same part of the agent.
import { LRUCache } from "lru-cache";
import { type Asker, areAlike, askerOf } from "./askers.ts";
import {
  keyOf,
  mix,
  type RecordedCall,
  type RecordedMessage,
  type RecordedReply,
  type Sent,
} from "./conversation.ts";
import {
  asQuestion,
  readFormat,
  readMessages,
  readTools,
  type Skip,
  Unusable,
} from "./messages.ts";
import { type TurnAddress, TurnGuesser } from "./turn-guesser.ts";
import type { RecordingWriter } from "./writer.ts";

/** An exchange is one request and its reply. */
export interface Exchange extends Omit<RecordedCall, "sent" | "turn"> {
  readonly messages: readonly RecordedMessage[];
}

export type Sink = Pick<RecordingWriter, "begin" | "add" | "move">;

/** A thread that waits for its next request. It holds no message. */
interface Waiting {
  readonly number: number;
  readonly asker: Asker;
  readonly turn: TurnAddress;
  /** The key of each message. */
  readonly keys: readonly number[];
  /** The id of the last tool call in its latest reply. */
  readonly callId: string | undefined;
  /** It is listed under its latest request and reply together, and under that reply alone. */
  readonly listings: readonly [number, number];
}

/** Nothing marks the end of a conversation, so the ones that have waited longest are forgotten. */
const MAX_WAITING = 100_000;
/** Of the threads under one listing, this many of the newest are compared with a request. */
const MAX_COMPARED = 200;
/** A shorter reply, such as "Done.", is too common to tell a thread by. */
const TELLING_CHARS = 40;

/** Throws `Unusable` for a request that no loop could be made to send. */
export function exchangeOf(
  request: {
    messages: readonly unknown[];
    tools?: unknown;
    model?: unknown;
    response_format?: unknown;
  },
  reply: RecordedReply,
  skip: Skip,
): Exchange {
  // What stands before the latest reply was counted with an earlier request.
  const isReply = (raw: unknown): boolean => (raw as RecordedMessage)?.role === "assistant";
  const firstNew = request.messages.findLastIndex(isReply) + 1;
  const read = readMessages(request.messages, skip, firstNew);
  const { system, messages } = asQuestion(read.system, read.messages);
  if ((messages.at(-1)?.role ?? "assistant") === "assistant") {
    throw new Unusable("a request that does not end with a user message or a tool result");
  }
  const model = (typeof request.model === "string" && request.model) || undefined;
  const format = readFormat(request.response_format);
  return {
    setup: { system, tools: readTools(request.tools, skip), format },
    messages,
    model,
    reply,
  };
}

export class Joiner {
  readonly #sink: Sink;
  readonly #guesser: TurnGuesser;
  readonly #listed = new Map<number, Waiting[]>();
  readonly #waiting = new LRUCache<number, Waiting>({
    max: MAX_WAITING,
    dispose: (waiting) => this.#unlist(waiting),
  });

  #threads = 0;

  constructor(sink: Sink) {
    this.#sink = sink;
    this.#guesser = new TurnGuesser(sink);
  }

  /** Takes the calls that are known to make one turn. Without a session, their history tells the conversation. */
  joinTurn(exchanges: readonly Exchange[], session: string | undefined): TurnAddress {
    const [first] = exchanges.toSorted((a, b) => Number(a.atMs) - Number(b.atMs) || 0) as [
      Exchange,
    ];
    const isAlone = exchanges.length === 1;
    if (isAlone && session === undefined) return this.join(first);
    const before = exchanges.flatMap(({ messages }) => {
      const firstNew = messages.findLastIndex(({ role }) => role === "assistant") + 1;
      return session === undefined
        ? this.#related(messages.slice(0, firstNew).map(keyOf), messages[firstNew - 1])
        : [];
    });
    const turn = this.#guesser.turnOfTree(first, { session, before: before[0]?.turn, isAlone });
    for (const exchange of exchanges) this.join(exchange, turn);
    return turn;
  }

  /** Takes calls in the order in which they were answered. Without `known`, their turn is guessed. */
  join(exchange: Exchange, known?: TurnAddress): TurnAddress {
    const { messages, ...call } = exchange;
    const asker = askerOf(call.setup);
    const keys = messages.map(keyOf);
    const firstNew = messages.findLastIndex(({ role }) => role === "assistant") + 1;
    const related = this.#related(keys.slice(0, firstNew), messages[firstNew - 1]).filter(
      ({ turn }) => !known || turn.conversation === known.conversation,
    );
    // Whoever gets the results of a reply's tools has taken over, as after a handoff.
    const hasResults = messages[firstNew]?.role === "tool";
    const earlier =
      related.find((one) => areAlike(one.asker, asker)) ?? (hasResults ? related[0] : undefined);
    const turn =
      known ?? this.#guesser.turnOf(exchange, (earlier ?? related[0])?.turn, Boolean(earlier));
    const history = earlier ? [...earlier.keys, ...keys.slice(firstNew)] : keys;
    const number = earlier?.number ?? this.#threads++;
    const addition = {
      messages: earlier ? messages.slice(firstNew) : messages,
      call: { ...call, turn: turn.number, sent: sentOf(messages, keys, history) },
    };
    this.#sink.add([addition], { conversation: turn.conversation, thread: number });
    const { message } = call.reply;
    const key = keyOf(message);
    const waiting: Waiting = {
      number,
      asker,
      turn,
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
    return turn;
  }

  /**
   * The threads that end with `reply`, the last one that a request sends back, with the likeliest
   * first. `keys` are those of the request's messages up to there.
   */
  #related(keys: readonly number[], reply: RecordedMessage | undefined): Waiting[] {
    if (reply?.role !== "assistant") return [];
    const key = keys.at(-1) as number;
    const newest = (listing: number): Waiting[] =>
      (this.#listed.get(listing) ?? [])
        .slice(-MAX_COMPARED)
        .filter(({ listings }) => listings[1] === key)
        .reverse();
    const id = reply.toolCalls.at(-1)?.id;
    const equal = newest(keys.reduce(mix, 0));
    if (equal.length > 0)
      return equal.sort((a, b) => Number(b.callId === id) - Number(a.callId === id));

    // The client has trimmed, summarised or reworded its history.
    const candidates = newest(key);
    const before = new Set(keys.slice(0, -1));
    const shared = candidates.map(
      (one) => one.keys.slice(0, -1).filter((other) => before.has(other)).length,
    );
    const most = Math.max(0, ...shared);
    if (most > 0) return candidates.filter((_, at) => shared[at] === most);
    if (id !== undefined) return candidates.filter(({ callId }) => callId === id);
    return candidates.length === 1 && reply.text.length >= TELLING_CHARS ? candidates : [];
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
