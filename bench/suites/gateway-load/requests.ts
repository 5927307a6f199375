// Requests that are all different, so that nothing that the gateway remembers can spare it work.

import { cycle, pick, seededRandom } from "../../../shared/random.ts";
import type { Entry, ProtocolName, Series } from "./wire.ts";
import { responseIdIn, writeRequest } from "./wire.ts";

export const SHAPES = ["long message", "many messages", "many tools"] as const;
type Shape = (typeof SHAPES)[number];

export const CALLS_PER_CONVERSATION = 4;

/**
 * With this share of Responses and this much new text a call, the gateway's store of responses is
 * full within 50,000 calls. A heap that grows after that is leaking, and not still filling.
 */
const MIX = ["chat", "responses", "messages", "responses"] as const;
const QUESTION_CHARS = 1_400;

const WORDS = "the a ship cargo tide left came port after before and with north slow full".split(
  " ",
);
/** Long enough to be cached, so that every call stores something in the simulator. */
const RULES = prose(seededRandom("rules"), 5_200);

const TOOLS = Array.from({ length: 6 }, (_, index) => ({
  name: `look_up_${index}`,
  description: prose(seededRandom(`tool ${index}`), 150),
  parameters: {
    type: "object",
    properties: { query: { type: "string" }, limit: { type: "integer" } },
    required: ["query"],
  },
}));

/**
 * A conversation with a system prompt and a model name of its own. One in three is clean, one has
 * a timestamp, and one a sliding window. Each habit meets each protocol, plain and streamed. Over
 * Responses, a conversation with no window is a chain of `previous_response_id`.
 */
export function* conversation(number: number): Series {
  const random = seededRandom(`conversation ${number}`);
  const habit = cycle(["clean", "timestamp", "window"], number);
  const protocol = cycle(MIX, Math.floor(number / 3));
  const history: Entry[] = [];
  let follows: string | undefined;
  for (let call = 0; call < CALLS_PER_CONVERSATION; call++) {
    if (call > 0) history.push({ role: "assistant", content: prose(random, 40) });
    history.push({ role: "user", content: `${number} ${call} ${prose(random, QUESTION_CHARS)}` });
    const stamp = habit === "timestamp" ? ` It is 12:00:0${call}.` : "";
    const reply = yield writeRequest(protocol, {
      model: `model-${number}`,
      system: `Agent ${number}.${stamp}\n${RULES}`,
      history: history.slice(follows ? -1 : habit === "window" ? -3 : 0),
      stream: Math.floor(number / 3 / MIX.length) % 2 === 1,
      follows,
    });
    if (protocol === "responses" && habit !== "window") follows = responseIdIn(reply);
  }
}

/** An agent's task of 4 to 12 calls. Each sends the whole history, which grows from 8 to 40 kB. */
export function* task(protocol: ProtocolName, stream: boolean, name: string): Series {
  const random = seededRandom(`task ${name}`);
  const model = protocol === "messages" ? "claude-sonnet-4-6" : "gpt-5";
  const history: Entry[] = [{ role: "user", content: `Task ${name}. ${prose(random, 300)}` }];
  const calls = 4 + Math.floor(random() * 9);
  for (let call = 0; call < calls; call++) {
    yield writeRequest(protocol, { model, system: RULES, tools: TOOLS, history, stream });
    const records = Array.from({ length: 20 }, () => ({
      id: random().toString(36).slice(2),
      tons: Math.floor(random() * 1e5),
      note: prose(random, 90),
    }));
    const { name } = cycle(TOOLS, call);
    history.push({ role: "lookup", id: `call_${call}`, name, result: JSON.stringify(records) });
  }
}

/** Two requests of about this size. The second has another timestamp, so it must be diagnosed. */
export function* pairOfSize(shape: Shape, bytes: number, number: number): Series {
  const random = seededRandom(`${shape} ${bytes} ${number}`);
  const many = <T>(bytesEach: number, make: (index: number) => T): T[] =>
    Array.from({ length: Math.ceil(bytes / bytesEach) }, (_, index) => make(index));
  const content = prose(random, shape === "long message" ? bytes : 40);
  const turns =
    shape === "many messages"
      ? many(80, (index) => ({
          role: index % 2 ? "user" : "assistant",
          content: prose(random, 45),
        }))
      : [];
  const tools =
    shape === "many tools"
      ? many(160, (index) => ({
          type: "function",
          function: { name: `tool_${index}`, description: prose(random, 85) },
        }))
      : undefined;
  for (const second of [0, 1]) {
    const system = { role: "system", content: `It is 12:00:0${second}.` };
    const messages = [system, { role: "user", content }, ...turns];
    yield {
      path: "/v1/chat/completions",
      body: JSON.stringify({ model: "model", tools, messages }),
    };
  }
}

export function prose(random: () => number, chars: number): string {
  let text = "";
  for (let word = 1; text.length < chars; word++) {
    text += pick(WORDS, random) + (word % 16 === 0 ? ".\n" : " ");
  }
  return text;
}
