// Finds the recorded reply to a call, and counts its input from the request that came.
import { canonicalJson, isRecord } from "../../../shared/text/strings.ts";
import { sum } from "../../core/statistics.ts";
import {
  CLOSING_TEXT,
  canonicalArguments,
  keyOf,
  type Place,
  type RecordedCall,
  type RecordedMessage,
  type RecordedReply,
  type Setup,
} from "../../traffic/conversation.ts";
import { Finder } from "../../traffic/finder.ts";
import { type ListedMessage, readMessage, readTools } from "../../traffic/messages.ts";
import type { ConversationRecording } from "../../traffic/recording.ts";
import { withoutTags } from "../../traffic/tag.ts";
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
  readonly #finder: Finder;
  /** A message that comes again is the same object, so each is read once. */
  readonly #messages = new WeakMap<object, ListedMessage[]>();
  readonly #keys = new WeakMap<object, number>();
  readonly #tools = new WeakMap<Prefix, Setup["tools"]>();
  readonly #tokens = new WeakMap<object, number>();

  constructor({ conversations }: ConversationRecording) {
    this.#finder = new Finder(conversations);
  }

  /** Gives undefined for a call that has no place in the recording. */
  replyTo({
    prompt,
    request,
    tokenizer,
  }: Call): (RecordedReply & { endsTurn?: boolean }) | undefined {
    const prefixes = prefixesOf(prompt);
    const listed = prefixes.flatMap((prefix) => this.#messagesOf(prefix));
    const system = listed.flatMap(({ role, text }) => (role === "system" ? text : [])).join("\n\n");
    const messages = listed.filter(({ role }) => role !== "system") as RecordedMessage[];
    const hasTools = Boolean(request.tools?.length);
    const place = this.#finder.find({ system, hasTools, messages });
    if (!place?.call) return place && CLOSING;

    const { setup } = place.call;
    const reply = { ...place.call.reply, endsTurn: endsTurn(place) };
    if (reply.usage?.input == null) return reply;
    const tools = this.#tools.get(prefixes[0] as Prefix) ?? readTools(request.tools);
    this.#tools.set(prefixes[0] as Prefix, tools);
    const difference =
      this.#size({ system, tools }, messages, tokenizer) -
      this.#size(setup, sentFor(place, place.call), tokenizer);
    return {
      ...reply,
      usage: { ...reply.usage, input: Math.max(1, reply.usage.input + difference) },
    };
  }

  /** It stands for a reply in the account of a turn. */
  keyOf({ message }: RecordedReply): number {
    const key = this.#keys.get(message) ?? keyOf(message);
    this.#keys.set(message, key);
    return key;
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

  /** The tokens of a request, without its ids, its tags and the spacing of its JSON. */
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

/** A turn goes on where the next call follows the results of this one's tools. */
function endsTurn({ conversation: { messages, calls }, at }: Place): boolean {
  let next = at + 1;
  while (next < messages.length && !calls.has(next)) next++;
  return !calls.has(next) || messages[next - 1]?.role === "user";
}

function textsOf(message: RecordedMessage): string[] {
  if (message.role !== "assistant") return [withoutTags(message.text).text];
  const calls = message.toolCalls.flatMap((call) => [
    call.name,
    canonicalArguments(call.arguments),
  ]);
  return [message.text, ...calls];
}

/** The messages of the request that the provider counted. */
function sentFor(
  { conversation, at }: Place,
  { sent = [[0, at]] }: RecordedCall,
): RecordedMessage[] {
  return sent.flatMap((part) => ("role" in part ? part : conversation.messages.slice(...part)));
}
