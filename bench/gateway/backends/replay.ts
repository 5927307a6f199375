// Finds the recorded reply to a call, and counts its input from the request that came.
import { canonicalJson, isRecord } from "../../../shared/text/strings.ts";
import { sum } from "../../core/statistics.ts";
import {
  CLOSING_TEXT,
  type Conversation,
  canonicalArguments,
  type RecordedCall,
  type RecordedMessage,
  type RecordedReply,
  type Setup,
  type Thread,
} from "../../traffic/conversation.ts";
import { Finder } from "../../traffic/finder.ts";
import type { FinderRequest, OtherPrompts } from "../../traffic/fit.ts";
import {
  asQuestion,
  type ListedMessage,
  readFormat,
  readMessage,
  readTools,
} from "../../traffic/messages.ts";
import { OutsideFinder } from "../../traffic/outside/finder.ts";
import type { ConversationRecording } from "../../traffic/recording.ts";
import { setupOf } from "../../traffic/script.ts";
import { type Place, type Turn, turnsOf } from "../../traffic/turns.ts";
import type { Call } from "../call.ts";
import type { Prefix } from "../prefix.ts";
import { prefixesOf } from "../prompt.ts";
import type { Tokenizer } from "../tokenizer.ts";

/** What chat templates put around each message, roughly. */
const FRAME_TOKENS = 4;
const CLOSING: RecordedReply = {
  message: { role: "assistant", text: CLOSING_TEXT, toolCalls: [] },
};

export class Replay {
  readonly outside: OutsideFinder;
  readonly variables: readonly string[];
  readonly #conversations: readonly Conversation[];
  readonly #finder: Finder;
  /** A message that comes again is the same object, so each is read once. */
  readonly #messages = new WeakMap<object, ListedMessage[]>();
  readonly #tools = new WeakMap<Prefix, Setup["tools"]>();
  readonly #setups = new WeakMap<Thread, Setup>();
  readonly #tokens = new WeakMap<object, number>();
  #latest: { call: Call; asked: FinderRequest } | undefined;

  constructor({ conversations, outside, variables }: ConversationRecording) {
    this.outside = new OutsideFinder(outside);
    this.variables = variables;
    this.#conversations = conversations;
    this.#finder = new Finder(conversations);
  }

  turnsOf(number: number): readonly Turn[] {
    const conversation = this.#conversations[number];
    return conversation ? turnsOf(conversation) : [];
  }

  /** Each of these gives undefined for a call that has no place. */
  find(call: Call): Place | undefined {
    return this.#finder.find(this.askedIn(call));
  }

  findOwn(call: Call, places: readonly Place[]): Place | undefined {
    return this.#finder.findOwn({ ...this.askedIn(call), otherPrompts: "all" }, places);
  }

  /** A call that none of the expected places fits may be a late one of an earlier turn. */
  findExpected(
    call: Call,
    places: readonly Place[],
    otherPrompts: OtherPrompts,
  ): Place | undefined {
    const [finder, request] = [this.#finder, { ...this.askedIn(call), otherPrompts }];
    return (
      finder.findExpected(request, places) ??
      finder.findReworded(request, places) ??
      finder.find(request)
    );
  }

  replyAt(place: Place, call: Call): RecordedReply {
    if (!place.call) return CLOSING;
    const { setup, reply } = place.call;
    if (reply.usage?.input == null) return reply;
    const asked = this.askedIn(call);
    // A loop is handed one setup and the whole history, so only what it adds to those is its own.
    const usual = call.isLoops
      ? this.#size(
          this.#setupOf(place.thread),
          place.thread.messages.slice(0, place.at),
          call.tokenizer,
        )
      : this.#size(setup, sentFor(place, place.call), call.tokenizer);
    const difference = this.#size(asked.setup, asked.messages, call.tokenizer) - usual;
    return {
      ...reply,
      usage: { ...reply.usage, input: Math.max(1, reply.usage.input + difference) },
    };
  }

  askedIn(call: Call): FinderRequest {
    if (this.#latest?.call === call) return this.#latest.asked;
    const { prompt, request } = call;
    const prefixes = prefixesOf(prompt);
    const listed = prefixes.flatMap((prefix) => this.#messagesOf(prefix));
    const { system, messages } = asQuestion(
      listed.flatMap(({ role, text }) => (role === "system" ? text : [])).join("\n\n"),
      listed.filter(({ role }) => role !== "system") as RecordedMessage[],
    );
    const tools = this.#tools.get(prefixes[0] as Prefix) ?? readTools(request.tools);
    this.#tools.set(prefixes[0] as Prefix, tools);
    const setup = { system, tools, format: readFormat(request.response_format) };
    const forcedTool = Object(request.tool_choice).function?.name;
    this.#latest = { call, asked: { setup, messages, forcedTool } };
    return this.#latest.asked;
  }

  #setupOf(thread: Thread): Setup {
    const setup = this.#setups.get(thread) ?? setupOf(thread);
    this.#setups.set(thread, setup);
    return setup;
  }

  #messagesOf({ last }: Prefix): ListedMessage[] {
    if (!isRecord(last)) return [];
    let messages = this.#messages.get(last);
    if (!messages) {
      messages = readMessage(last);
      this.#messages.set(last, messages);
    }
    return messages;
  }

  /** The tokens of a request, without its ids and the spacing of its JSON. */
  #size(setup: Setup, messages: readonly RecordedMessage[], tokenizer: Tokenizer): number {
    const once = (part: object, texts: () => string[]): number => {
      const tokens = this.#tokens.get(part) ?? sum(texts().map((text) => tokenizer.count(text)));
      this.#tokens.set(part, tokens);
      return tokens;
    };
    return (
      tokenizer.count(setup.system) +
      once(setup.tools, () => setup.tools.map(canonicalJson)) +
      sum(messages.map((message) => FRAME_TOKENS + once(message, () => textsOf(message))))
    );
  }
}

function textsOf(message: RecordedMessage): string[] {
  if (message.role !== "assistant") return [message.text];
  const calls = message.toolCalls.flatMap((call) => [
    call.name,
    canonicalArguments(call.arguments),
  ]);
  return [message.text, ...calls];
}

/** The messages of the request that the provider counted. */
function sentFor({ thread, at }: Place, { sent = [[0, at]] }: RecordedCall): RecordedMessage[] {
  return sent.flatMap((part) => ("role" in part ? part : thread.messages.slice(...part)));
}
