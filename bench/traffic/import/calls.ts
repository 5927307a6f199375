// The model calls among all that was logged. Spans come in any order and in any of the files, so the
// calls and their turns are known only at the end.
import { hash } from "node:crypto";
import { keyOf, mix, type RecordedMessage, type Setup } from "../conversation.ts";
import { type Exchange, exchangeOf } from "../joiner.ts";
import { checkUsersWords, EMPTY_REPLY, readMessages, Unusable } from "../messages.ts";
import { FAILED_CALL, reported } from "../response.ts";
import type { Skipped } from "../skipped.ts";
import { lettersOf } from "../templates.ts";
import { chatOf, wordsIn } from "./dialects.ts";
import type { Content, Logged, LoggedCall } from "./logged.ts";

/** The calls under one root, in the order in which they ended. */
export interface LoggedTurn {
  readonly exchanges: readonly Exchange[];
  readonly session?: string;
  readonly words?: string;
}

interface Node {
  readonly parent: string | undefined;
  readonly words?: string;
}

interface Call extends Omit<LoggedCall, "content">, Pick<Logged, "trace" | "startMs" | "endMs"> {
  readonly key: string;
  readonly place: string;
  /** A text is the reason why its messages cannot be used. */
  readonly content: Exchange | string;
  /** What was left out of those messages, and what was guessed. */
  readonly leftOut: readonly string[];
  readonly guessed: readonly string[];
}

type ToolRun = NonNullable<Logged["tool"]> & Pick<Logged, "startMs" | "endMs">;

/** Ends the walk up a damaged trace whose spans are each other's parents. */
const MAX_NESTING = 100;
/** A report is compared with this many of the latest calls that look the same. */
const MAX_COMPARED = 8;
/** The clocks of two machines that report one response differ by no more. */
const CLOCK_SLACK_MS = 2_000;
/** A longer input is a state or a document, and no user's message. */
const MAX_WORDS_CHARS = 20_000;

export class Calls {
  readonly #nodes = new Map<string, Node>();
  readonly #calls = new Map<string, Call>();
  readonly #tools = new Map<string, ToolRun[]>();
  readonly #sessions = new Map<string, { name: string; isDoubtful?: boolean }>();
  /** Each request repeats the ones before it, so equal messages and setups share one object. */
  readonly #shared = new Map<string, RecordedMessage | Setup>();
  readonly #skipped: Skipped;
  readonly #doubts: Skipped;

  constructor(skipped: Skipped, doubts: Skipped) {
    this.#skipped = skipped;
    this.#doubts = doubts;
  }

  get spans(): number {
    return this.#nodes.size;
  }

  /** A span that was exported twice counts once. */
  add(logged: Logged, place: string): void {
    const {
      trace,
      id = `unnamed ${this.spans}`,
      parent,
      session,
      startMs,
      endMs,
      tool,
      call,
    } = logged;
    const key = logged.isTrace ? trace : `${trace} ${id}`;
    const words = wordsIn(logged.input)?.slice(0, MAX_WORDS_CHARS);
    this.#nodes.set(key, { parent: parent && `${trace} ${parent}`, ...(words && { words }) });
    if (session)
      this.#sessions.set(trace || key, { name: session, isDoubtful: logged.isSessionDoubtful });
    if (tool) {
      const runs = this.#tools.get(trace) ?? [];
      this.#tools.set(trace, runs);
      runs.push({ ...tool, startMs, endMs });
    }
    if (!call) return;
    const [leftOut, guessed]: [string[], string[]] = [[], []];
    const content =
      typeof call.content === "string"
        ? call.content
        : this.#exchange(call.content, leftOut, guessed);
    this.#calls.set(key, { ...call, key, place, trace, startMs, endMs, content, leftOut, guessed });
  }

  /** In the order in which they began. */
  *turns(): Generator<LoggedTurn> {
    const calls = this.#withoutDoubles(this.#innermost());
    const firstMs = calls.find(({ startMs }) => startMs >= 0)?.startMs ?? 0;
    const trees = [...Map.groupBy(calls, ({ key }) => this.#above(key).at(-1) ?? key).values()];
    const sessionOf = ([first]: Call[]): { name?: string; isDoubtful?: boolean } =>
      this.#sessions.get(
        first?.trace ||
          String(
            this.#above(String(first?.key)).findLast((one) => this.#sessions.has(one)) ??
              first?.key,
          ),
      ) ?? {};
    const sizes = Map.groupBy(trees, (tree) => sessionOf(tree).name);
    for (const tree of trees) {
      const { name, isDoubtful } = sessionOf(tree);
      const exchanges = tree
        .sort((a, b) => a.endMs - b.endMs || 0)
        .flatMap((call) => this.#timed(call, firstMs));
      const session = isDoubtful && sizes.get(name)?.length === 1 ? undefined : name;
      if (exchanges.length > 0)
        yield { exchanges, session, words: this.#wordsOf(tree[0] as Call, exchanges) };
    }
  }

  /** A framework, its client and the SDK may each report one call in nested spans. Those around it fill in what it lacks. */
  #innermost(): Call[] {
    const outer = new Map(
      [...this.#calls.values()].map((call) => [
        call,
        this.#above(call.key).flatMap((key) => this.#calls.get(key) ?? []),
      ]),
    );
    const wrappers = new Set([...outer.values()].flat());
    const calls = [...outer.keys()].filter((call) => !wrappers.has(call));
    for (const { failed, place } of calls) if (failed) this.#skipped.add(FAILED_CALL, place);
    const answered = calls.filter(({ failed }) => !failed);
    const inside = Map.groupBy(
      answered.flatMap((call) => outer.get(call) ?? []),
      (wrapper) => wrapper,
    );
    return answered
      .map((call) =>
        (outer.get(call) ?? [])
          .filter((one) => inside.get(one)?.length === 1)
          .reduce(filledIn, call),
      )
      .sort((a, b) => a.startMs - b.startMs || 0);
  }

  /** Two instrumentations may also report a call side by side, or in different files. */
  #withoutDoubles(calls: readonly Call[]): Call[] {
    const kept: Call[] = [];
    const alike = new Map<number, number[]>();
    for (const call of calls) {
      const { content } = call;
      const key =
        typeof content === "string"
          ? 0
          : mix(keyOf(content.messages.at(-1) as RecordedMessage), keyOf(content.reply.message));
      const earlier = alike.get(key) ?? [];
      const at = key ? earlier.findLast((one) => isSame(kept[one] as Call, call)) : undefined;
      if (at !== undefined) kept[at] = filledIn(kept[at] as Call, call);
      else alike.set(key, [...earlier.slice(1 - MAX_COMPARED), kept.push(call) - 1]);
    }
    return kept;
  }

  #timed(call: Call, firstMs: number): Exchange[] {
    const { content, place, startMs, endMs, firstChunkMs, usage, mismatch } = call;
    for (const reason of typeof content === "string" ? [content] : call.leftOut)
      this.#skipped.add(reason, place);
    if (typeof content === "string") return [];
    for (const reason of call.guessed) this.#doubts.add(reason, place);
    if (mismatch) this.#doubts.add(UNRECONCILED, place);
    const totalMs = Math.round(endMs - startMs);
    const streams = Number(firstChunkMs) >= 0 && Number(firstChunkMs) <= totalMs;
    const pace =
      totalMs >= 0
        ? { totalMs, ...(streams && { firstMs: Math.round(Number(firstChunkMs)) }) }
        : undefined;
    const toolMs = content.reply.message.toolCalls.map((use) => this.#toolMs(call, use));
    return [
      {
        ...content,
        reply: {
          ...content.reply,
          ...(streams && { stream: true }),
          usage: usage && reported(usage),
          pace,
        },
        ...(pace && { atMs: Math.round(startMs - firstMs) }),
        ...(toolMs.some(Boolean) && { toolMs }),
      },
    ];
  }

  /** A run with no id of its call is the first of that name to follow the call. */
  #toolMs({ trace, startMs }: Call, { id, name }: { id: string; name: string }): number {
    const runs = (this.#tools.get(trace) ?? [])
      .filter((one) => one.startMs >= startMs)
      .sort((a, b) => a.startMs - b.startMs);
    const run = runs.find(({ callId }) => callId === id) ?? runs.find((one) => one.name === name);
    return run && run.endMs > run.startMs ? Math.round(run.endMs - run.startMs) : 0;
  }

  /** Those of the highest span that has any, if a model was indeed given them. */
  #wordsOf({ key, trace }: Call, exchanges: readonly Exchange[]): string | undefined {
    const words = [...this.#above(key), trace]
      .map((one) => this.#nodes.get(one)?.words)
      .findLast(Boolean);
    const letters = lettersOf(words);
    const isAsked = ({ setup, messages }: Exchange): boolean =>
      [messages.findLast(({ role }) => role === "user")?.text, setup.system].some(
        (text) => text === words || lettersOf(text).includes(letters),
      );
    return letters && exchanges.some(isAsked) ? words : undefined;
  }

  /** From the parent to the root, which may itself be missing from the export. */
  #above(key: string): string[] {
    const found: string[] = [];
    for (
      let at = this.#nodes.get(key)?.parent;
      at && at !== key && found.length < MAX_NESTING;
      at = this.#nodes.get(at)?.parent
    )
      found.push(at);
    return found;
  }

  #exchange(content: Content, leftOut: string[], guessed: string[]): Exchange | string {
    const skip = (reason: string): void => void leftOut.push(reason);
    try {
      const { request, output } = chatOf(content, (reason) => guessed.push(reason));
      const [message] = readMessages(output).messages;
      if (message?.role !== "assistant") return EMPTY_REPLY;
      const exchange = exchangeOf(
        request,
        { message, ...(content.stream && { stream: true }) },
        skip,
      );
      checkUsersWords(exchange.messages);
      const messages = exchange.messages.map((one) => this.#share(one));
      return { ...exchange, messages, setup: this.#share(exchange.setup) };
    } catch (error) {
      if (error instanceof Unusable) return error.message;
      throw error;
    }
  }

  #share<T extends RecordedMessage | Setup>(value: T): T {
    const digest = hash("sha1", JSON.stringify(value), "base64");
    if (!this.#shared.has(digest)) this.#shared.set(digest, value);
    return this.#shared.get(digest) as T;
  }
}

export const UNRECONCILED =
  "a call whose token counts contradict each other, of which the larger were taken";

function filledIn(call: Call, other: Call): Call {
  // One of them may have the messages only as one text, or lack the reply's tool calls.
  const detailOf = ({ content }: Call): number =>
    typeof content === "string"
      ? 0
      : content.messages.length + content.reply.message.toolCalls.length;
  const { content, leftOut, guessed } = detailOf(other) > detailOf(call) ? other : call;
  const { usage, mismatch } = call.usage?.input == null ? other : call;
  const firstChunkMs = Number(call.firstChunkMs) >= 0 ? call.firstChunkMs : other.firstChunkMs;
  return {
    ...call,
    content,
    leftOut,
    guessed,
    usage,
    mismatch,
    firstChunkMs,
    responseId: call.responseId ?? other.responseId,
  };
}

/** Both have the same question and reply, and `later` began no earlier. */
function isSame(call: Call, later: Call): boolean {
  if (call.responseId && later.responseId)
    return call.responseId === later.responseId && later.startMs <= call.endMs + CLOCK_SLACK_MS;
  return call.trace === later.trace && call.source !== later.source && later.startMs < call.endMs;
}
