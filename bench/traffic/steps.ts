// A history as the steps by which two histories are compared: its user messages and its replies.
import { hashText } from "../../shared/random.ts";
import { CLOSING_TEXT, keyOf, mix, type RecordedMessage } from "./conversation.ts";

/** What is hashed of one message. */
export interface Hashed {
  readonly message: RecordedMessage;
  readonly key: number;
  /** For a reply with tool calls, this is a hash of the name and the id of the last one. */
  readonly idKey?: number;
  /** A user message has this many words. */
  readonly words?: number;
  /** For a user message that the recording lacks, these are the recorded ones inside it, with their lengths. */
  readonly inside?: ReadonlyMap<number, number>;
  /** A hash of a user message with its stamps, which `key` leaves out. */
  readonly exactKey?: number;
}

export interface Step {
  readonly hashed: Hashed;
  /** The position after it and its tool results, where the next reply would stand. */
  next: number;
  /** A hash of its tool results. */
  results: number;
  /** A hash of all steps up to this one, and the same with their tool results. */
  readonly chain: number;
  fullChain: number;
}

/** Hashes a reply or a tool's result. User messages are hashed by their words. */
export function hashedOf(message: RecordedMessage): Hashed {
  if (message.role !== "assistant") return { message, key: hashText(message.text) };
  const call = message.toolCalls.at(-1);
  return { message, key: keyOf(message), idKey: call && hashText(`${call.name} ${call.id}`) };
}

export function stepsOf(messages: readonly Hashed[]): Step[] {
  const steps: Step[] = [];
  for (const [at, hashed] of messages.entries()) {
    const { message, key } = hashed;
    const last = steps.at(-1);
    if (message.role === "tool") {
      if (!last) continue;
      last.next = at + 1;
      last.results = mix(last.results, key);
      last.fullChain = mix(last.fullChain, key);
    } else if (message.role === "user" || message.text !== CLOSING_TEXT) {
      const [chain, fullChain] = [mix(last?.chain ?? 2, key), mix(last?.fullChain ?? 3, key)];
      steps.push({ hashed, next: at + 1, results: 0, chain, fullChain });
    }
  }
  return steps;
}

/** Zero for steps that differ, 1 for equal ones, and more where their ids and results agree too. */
export function likeness(sent: Step, recorded: Step | undefined): number {
  if (recorded?.hashed.message.role !== sent.hashed.message.role) return 0;
  const { key, idKey, exactKey, inside, words = 1 } = sent.hashed;
  if (inside) {
    const length = inside.get(recorded.hashed.key);
    return length ? 0.5 + (0.5 * length) / words : 0;
  }
  // A client may send back other arguments, such as those that its schema filled in.
  const sameId = idKey !== undefined && idKey === recorded.hashed.idKey;
  const same = Number(key === recorded.hashed.key) + (sameId ? 0.5 : 0);
  const isExact = exactKey
    ? exactKey === recorded.hashed.exactKey
    : sent.results !== 0 && sent.results === recorded.results;
  return same && same + (isExact ? 0.25 : 0);
}

/** How well a request fits a conversation, if its last step is the one at `end`. */
export function agreement(sent: readonly Step[], recorded: readonly Step[], end: number): number {
  const shift = end - (sent.length - 1);
  let total = 0;
  for (const [at, step] of sent.entries()) {
    // A trimmed history ends as the recorded one does, and may have kept its beginning too.
    total +=
      likeness(step, recorded[at + shift]) || (at < end ? likeness(step, recorded[at]) / 2 : 0);
  }
  return total;
}
