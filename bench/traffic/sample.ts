// Chooses some conversations that are like all of them.
import { pick, seededRandom } from "../../shared/random.ts";
import { mean } from "../core/statistics.ts";
import { type Conversation, type Thread, toolUsesOf } from "./conversation.ts";

type Traits = [number, number, number];

/** Of this many samples, the one whose means are nearest to those of the whole is taken. */
const DRAWS = 200;

/**
 * The positions of `size` conversations, in a seeded random order. They are sorted by the text
 * that their requests carry and cut into `size` equal groups, and each group gives one.
 */
export function sampleOf(
  conversations: readonly Conversation[],
  size: number,
  seed: number,
): number[] {
  const random = seededRandom(`sample ${seed}`);
  const all = conversations
    .map((conversation, position) => ({ position, traits: traitsOf(conversation) }))
    .sort((a, b) => a.traits[0] - b.traits[0]);
  const edge = (group: number): number => Math.floor((group * all.length) / size);
  const groups = Array.from({ length: size }, (_, at) => all.slice(edge(at), edge(at + 1)));
  const meansOf = (some: typeof all): number[] =>
    [0, 1, 2].map((trait) => mean(some.map(({ traits }) => traits[trait] as number)));
  const whole = meansOf(all);
  const draws = Array.from({ length: size < all.length ? DRAWS : 1 }, () => {
    const drawn = groups.map((group) => pick(group, random));
    const errors = meansOf(drawn).map((value, at) => Math.abs(value / (whole[at] as number) - 1));
    return { drawn, error: Math.max(...errors.map((error) => error || 0)) };
  });
  return draws
    .reduce((best, draw) => (draw.error < best.error ? draw : best))
    .drawn.map(({ position }) => ({ position, order: random() }))
    .sort((a, b) => a.order - b.order)
    .map(({ position }) => position);
}

/** Stand-ins for its input tokens, its calls and its tool calls. */
function traitsOf({ threads }: Conversation): Traits {
  return threads
    .map(traitsOfThread)
    .reduce<Traits>((a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]], [0, 0, 0]);
}

function traitsOfThread({ messages, calls }: Thread): Traits {
  let historyChars = 0;
  let sentChars = 0;
  for (const [at, { text }] of messages.entries()) {
    const call = calls.get(at);
    const reported = call?.reply.usage?.input;
    if (call) sentChars += reported ? 4 * reported : call.setup.system.length + historyChars;
    historyChars += text.length;
  }
  return [sentChars || historyChars, calls.size, toolUsesOf(messages).length];
}
