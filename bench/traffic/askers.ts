// Tells the parts of an agent apart by what they send beside the messages: the system prompt, the
// tools and the schema of the reply.
import { LRUCache } from "lru-cache";
import { hashText } from "../../shared/random.ts";
import { mix, type Setup } from "./conversation.ts";
import { wordsOf } from "./phrases.ts";

/** It is small enough to be kept for each conversation that is under way. */
export interface Asker {
  readonly systemKey: number;
  /** The two ends of the system prompt. What was retrieved or remembered mostly lies between. */
  readonly ends: string;
  readonly tools: readonly string[];
  readonly format: string | undefined;
}

const END_CHARS = 500;
/** Two prompts that open with this many equal words count as half alike. */
const OPENING_WORDS = 8;
/** How alike two prompts of one part are at least, and where only one comes with tools or a schema. */
const LEAST_LIKENESS = { usual: 0.5, otherwiseUnlike: 0.8 };

const askers = new WeakMap<Setup, Asker>();
const pairs = new LRUCache<string, { all: Set<number>; opening: number }>({
  max: 1_000,
  maxSize: 2 ** 22,
  sizeCalculation: (_pairs, text) => text.length + 1,
  memoMethod(text) {
    const words = wordsOf(text);
    const all = new Set(words.map((word, at) => mix(words[at - 1] ?? 0, word)));
    return { all, opening: words.slice(0, OPENING_WORDS).reduce(mix, 0) };
  },
});

export function askerOf(setup: Setup): Asker {
  const known = askers.get(setup);
  if (known) return known;
  const { system, tools, format } = setup;
  const ends = [system.slice(0, END_CHARS), system.slice(END_CHARS).slice(-END_CHARS)]
    .join(" ")
    .trim();
  const asker = { systemKey: hashText(system), ends, tools: tools.map(({ name }) => name), format };
  askers.set(setup, asker);
  return asker;
}

/** Whether both are the same part of an agent, perhaps after an edit. */
export function areAlike(a: Asker, b: Asker): boolean {
  if (a.format && b.format && a.format !== b.format)
    return a.systemKey === b.systemKey && a.ends !== "";
  if (a.tools.some((name) => b.tools.includes(name))) return true;
  const isSameKind = a.tools.length > 0 === b.tools.length > 0 && a.format === b.format;
  if (!a.ends && !b.ends) return isSameKind;
  return textLikeness(a.ends, b.ends) >= LEAST_LIKENESS[isSameKind ? "usual" : "otherwiseUnlike"];
}

/** From 0 to 1, to choose among parts that were all asked the same. */
export function resemblance(a: Asker, b: Asker): number {
  const system = a.systemKey === b.systemKey ? 2 : textLikeness(a.ends, b.ends);
  const shared = a.tools.filter((name) => b.tools.includes(name)).length;
  const tools = (shared + 1) / (Math.max(a.tools.length, b.tools.length) + 1);
  return (system + tools + Number(a.format === b.format)) / 4;
}

/** The share of the shorter text's pairs of words that the longer has too. */
export function textLikeness(a: string, b: string): number {
  if (a === b) return 1;
  if (!a || !b) return 0;
  const [left, right] = [pairs.memo(a), pairs.memo(b)];
  const shared = [...left.all].filter((pair) => right.all.has(pair)).length;
  const share = shared / Math.max(1, Math.min(left.all.size, right.all.size));
  return Math.max(share, left.opening === right.opening ? LEAST_LIKENESS.usual : 0);
}
