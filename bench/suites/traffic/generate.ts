// Seeded support conversations, in any number, and files of them in each form that `import` reads.
import { appendFileSync, writeFileSync } from "node:fs";
import { pick, seededRandom } from "../../../shared/random.ts";

export interface ChatMessage {
  readonly role: string;
  readonly content: string;
  readonly tool_calls?: readonly object[];
  readonly tool_call_id?: string;
}

export const FORMS = ["transcripts", "pairs", "traces"] as const;

export type Form = (typeof FORMS)[number];

const WORDS =
  "order refund parcel address card seat flight change cancel booking late today friday price fee bag name account gift café ✈".split(
    " ",
  );
/** Real conversations share such messages, which makes a place harder to find. */
const COMMON = ["Yes, please.", "No, thank you.", "Go ahead."];
const TURNS = 5;

export function conversation(number: number): ChatMessage[] {
  const random = seededRandom(`conversation ${number}`);
  const text = (words: number): string =>
    Array.from({ length: words }, () => pick(WORDS, random)).join(" ");
  const turns = Array.from({ length: TURNS }, (_, turn): ChatMessage[] => {
    const args = JSON.stringify({ id: Math.floor(random() * 100) });
    const call = { id: "call_0", type: "function", function: { name: "find", arguments: args } };
    return [
      { role: "user", content: turn % 2 === 1 ? pick(COMMON, random) : text(25) },
      { role: "assistant", content: "", tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: text(200) },
      { role: "assistant", content: text(60) },
    ];
  });
  return [{ role: "system", content: "You answer a shop's customers." }, ...turns.flat()];
}

/** The messages of each request of a conversation, with the reply. */
export function callsOf(messages: readonly ChatMessage[]): [ChatMessage[], ChatMessage][] {
  return messages.flatMap((reply, at) =>
    reply.role === "assistant" ? [[messages.slice(0, at), reply]] : [],
  );
}

/** Writes conversations until `isEnough`, and gives their number. */
export function writeConversations(
  path: string,
  form: Form,
  isEnough: (conversations: number, bytes: number) => boolean,
): number {
  const { start, between, end, records } = LAYOUTS[form];
  let [count, bytes] = [0, 0];
  writeFileSync(path, start);
  for (; !isEnough(count, bytes); count++) {
    const texts = records(conversation(count), count).map((record) => JSON.stringify(record));
    const text = (count > 0 ? between : "") + texts.join(between);
    appendFileSync(path, text);
    bytes += Buffer.byteLength(text);
  }
  appendFileSync(path, end);
  return count;
}

interface Layout {
  readonly start: string;
  readonly between: string;
  readonly end: string;
  records(messages: readonly ChatMessage[], number: number): object[];
}

/** Two of the three are one JSON document on one line, which is the hardest kind to stream. */
const LAYOUTS: Record<Form, Layout> = {
  transcripts: { start: "[", between: ",", end: "]", records: (messages) => [{ messages }] },
  pairs: {
    start: "",
    between: "\n",
    end: "\n",
    records: (all) =>
      callsOf(all).map(([messages, message]) => ({
        request: { messages },
        response: { choices: [{ message }] },
      })),
  },
  traces: {
    start: '{"resourceSpans":[{"scopeSpans":[{"spans":[',
    between: ",",
    end: "]}]}]}",
    records: (all, number) =>
      callsOf(all).map(([messages, reply], call) => ({
        traceId: String(number),
        spanId: String(call),
        startTimeUnixNano: String(call * 1e9),
        endTimeUnixNano: String((call + 1) * 1e9),
        attributes: Object.entries({ input: messages, output: [reply] }).map(([side, list]) => ({
          key: `gen_ai.${side}.messages`,
          value: { stringValue: JSON.stringify(list) },
        })),
      })),
  },
};
