// Seeded support conversations, in any number.
import { pick, seededRandom } from "../../shared/random.ts";

export interface ChatMessage {
  readonly role: string;
  readonly content: string;
  readonly tool_calls?: readonly object[];
  readonly tool_call_id?: string;
}

const WORDS = "order refund parcel address card seat flight change cancel late fee café ✈";
/** Real conversations share such messages, which makes a request's place harder to find. */
const COMMON = ["Yes, please.", "No, thank you.", "Go ahead."];

export function prose(random: () => number, length: number): string {
  const words = WORDS.split(" ");
  return Array.from({ length }, () => pick(words, random)).join(" ");
}

/** A conversation has five turns of two calls each, and about 9 kB. */
export function conversation(number: number): ChatMessage[] {
  const random = seededRandom(`conversation ${number}`);
  const turns = Array.from({ length: 5 }, (_, turn): ChatMessage[] => {
    const args = JSON.stringify({ id: Math.floor(random() * 100) });
    const call = { id: "call_0", type: "function", function: { name: "find", arguments: args } };
    return [
      { role: "user", content: turn % 2 === 1 ? pick(COMMON, random) : prose(random, 25) },
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: prose(random, 200) },
      { role: "assistant", content: prose(random, 60) },
    ];
  });
  return [{ role: "system", content: "You answer a shop's customers." }, ...turns.flat()];
}

/** Gives the messages of each request of a conversation, with the reply. */
export function callsOf(messages: readonly ChatMessage[]): [ChatMessage[], ChatMessage][] {
  return messages.flatMap((reply, at) =>
    reply.role === "assistant" ? [[messages.slice(0, at), reply]] : [],
  );
}
