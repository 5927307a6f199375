// Requests that are all different, so that nothing that the gateway remembers can spare it work.
import { pick, seededRandom } from "../../../shared/random.ts";

export const SHAPES = ["long message", "many messages", "many tools"] as const;
export type Shape = (typeof SHAPES)[number];

export const CALLS_PER_CONVERSATION = 4;

const WORDS = "the a ship cargo tide left came port after before and with north slow full".split(
  " ",
);
/** Long enough to be cached, so that every call stores something in the simulator. */
const RULES = prose(seededRandom("rules"), 5_200);

/**
 * A conversation with a system prompt and a model name of its own. One in three is clean, one has
 * a timestamp, and one a sliding window.
 */
export function conversation(number: number): string[] {
  const random = seededRandom(`conversation ${number}`);
  const habit = number % 3;
  const history: object[] = [];
  return Array.from({ length: CALLS_PER_CONVERSATION }, (_, call) => {
    if (call > 0) history.push({ role: "assistant", content: prose(random, 40) });
    history.push({ role: "user", content: `${number} ${call} ${prose(random, 700)}` });
    const stamp = habit === 1 ? ` It is 12:00:0${call}.` : "";
    const system = { role: "system", content: `Agent ${number}.${stamp}\n${RULES}` };
    const messages = [system, ...(habit === 2 ? history.slice(-3) : history)];
    return JSON.stringify({ model: `model-${number}`, messages });
  });
}

/** Two requests of about this size. The second has another timestamp, so it must be diagnosed. */
export function pairOfSize(shape: Shape, bytes: number, number: number): string[] {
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
  return [0, 1].map((second) => {
    const system = { role: "system", content: `It is 12:00:0${second}.` };
    const messages = [system, { role: "user", content }, ...turns];
    return JSON.stringify({ model: "model", tools, messages });
  });
}

function prose(random: () => number, chars: number): string {
  let text = "";
  for (let word = 1; text.length < chars; word++) {
    text += pick(WORDS, random) + (word % 16 === 0 ? ".\n" : " ");
  }
  return text;
}
