// Finds a request's place in a recording from the request alone. docs/recordings.md has the rules.

import { hashText } from "../../shared/random.ts";
import type { FinderRequest, Place } from "./conversation.ts";
import { type Conversation, mix, type RecordedMessage } from "./conversation.ts";
import { Phrases, phraseKey, wordsOf } from "./phrases.ts";
import { agreement, type Hashed, hashedOf, likeness, type Step, stepsOf } from "./steps.ts";
import { withoutTags } from "./tag.ts";
import { asksForSomethingElse, standsApart } from "./templates.ts";

/** These bound the work for a request, however large the recording is. */
const MAX_LISTED = 8;
const MAX_CANDIDATES = 8;
const VOTING_STEPS = 16;
/** A user message of fewer words, such as "Yes, please.", could belong to any conversation. */
const TELLING_WORDS = 5;

export class Finder {
  readonly #conversations: readonly Conversation[];
  /** Most of a large recording is not in use, so steps are kept only once a request needs them. */
  readonly #steps = new Map<Conversation, readonly Step[]>();
  readonly #phrases = new Phrases();
  /** Maps each key to the numbers of the first few conversations that have it. */
  readonly #listed = new Map<number, number | number[]>();
  readonly #hashed = new WeakMap<RecordedMessage, Hashed>();

  constructor(conversations: readonly Conversation[]) {
    const systemKeys = new Map<object, number>();
    this.#conversations = conversations;
    for (const [number, conversation] of conversations.entries()) {
      const steps = stepsOf(conversation.messages.map((message) => this.#index(message)));
      for (const [at, step] of steps.entries()) {
        for (const key of votingKeys(step, steps[at - 1])) this.#list(key, number);
        const { setup } = conversation.calls.get(step.next) ?? {};
        if (!setup) continue;
        const systemKey = systemKeys.get(setup) ?? hashText(setup.system);
        systemKeys.set(setup, systemKey);
        // A key that says more is needed only where another conversation has the one before it.
        for (const key of historyKeys(step, systemKey)) {
          this.#list(key, number);
          if (this.#listedUnder(key)[0] === number) break;
        }
      }
    }
  }

  find(request: FinderRequest): Place | undefined {
    if (request.messages.at(-1)?.role === "assistant") return undefined;
    const hashed = request.messages.map((message) => this.#hash(message));
    const sent = stepsOf(hashed);
    const last = sent.at(-1);
    if (!last) return undefined;
    const named = hashed.findLast(({ conversation }) => conversation !== undefined)?.conversation;
    if (named !== undefined && named < this.#conversations.length) {
      return this.#best(request, sent, [named], true);
    }
    const keys = historyKeys(last, hashText(request.system));
    const equal = new Set(keys.flatMap((key) => this.#listedUnder(key)));
    return this.#best(request, sent, [...equal]) ?? this.#best(request, sent, this.#vote(sent));
  }

  /** A key counts for more the fewer conversations have it. */
  #vote(sent: readonly Step[]): number[] {
    const votes = new Map<number, number>();
    for (const [at, step] of sent.entries()) {
      if (at > 0 && at < sent.length - VOTING_STEPS) continue;
      for (const key of [
        ...votingKeys(step, sent[at - 1]),
        ...(step.hashed.inside?.keys() ?? []),
      ]) {
        const numbers = this.#listedUnder(key);
        const weight = (at === sent.length - 1 ? 2 : 1) / numbers.length ** 2;
        for (const number of numbers) votes.set(number, (votes.get(number) ?? 0) + weight);
      }
    }
    const ranked = [...votes].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
    return ranked.slice(0, MAX_CANDIDATES).map(([number]) => number);
  }

  /** Of places that fit equally well, the first in the recording wins, so that two gateways agree. */
  #best(
    request: FinderRequest,
    sent: readonly Step[],
    numbers: readonly number[],
    named = false,
  ): Place | undefined {
    const last = sent.at(-1) as Step;
    let best: { score: number; place?: Place } = { score: 0 };
    for (const number of numbers.toSorted((a, b) => a - b)) {
      const conversation = this.#conversations[number] as Conversation;
      const steps = this.#stepsOf(conversation);
      const whole = steps[sent.length - 1]?.chain === last.chain;
      for (const end of whole ? [sent.length - 1] : steps.keys()) {
        const step = steps[end] as Step;
        if (!likeness(last, step)) continue;
        const call = conversation.calls.get(step.next);
        const answered = call !== undefined || step.hashed.idKey !== undefined;
        const sameSystem = call?.setup.system === request.system;
        const score = agreement(sent, steps, end) + (answered ? 0.02 : 0) + (sameSystem ? 0.01 : 0);
        if (score <= best.score) continue;
        const place = { conversation, at: step.next, call };
        if (last.hashed.inside && asksForSomethingElse(request, place)) continue;
        if (!named && !this.#isTelling(sent, steps, end)) continue;
        best = { score, place: answered ? place : undefined };
      }
    }
    return best.place;
  }

  /** Whether the match of the last step is more than chance. */
  #isTelling(sent: readonly Step[], steps: readonly Step[], end: number): boolean {
    const { hashed } = sent.at(-1) as Step;
    const { words = TELLING_WORDS, key, message } = (steps[end] as Step).hashed;
    const before = sent.at(-2);
    if (words >= TELLING_WORDS || (before && likeness(before, steps[end - 1]))) return true;
    if (hashed.inside && !standsApart(message.text, hashed.message.text)) return false;
    // The longest recorded message in the text says which conversation is being quoted.
    if (!steps.some((step) => step.hashed.key === hashed.key)) return false;
    return before?.hashed.message.role !== "assistant" || this.#listedUnder(key).length === 1;
  }

  #stepsOf(conversation: Conversation): readonly Step[] {
    const steps =
      this.#steps.get(conversation) ??
      stepsOf(conversation.messages.map((one) => this.#index(one)));
    this.#steps.set(conversation, steps);
    return steps;
  }

  #index(message: RecordedMessage): Hashed {
    if (message.role !== "user") return hashedOf(message);
    const words = wordsOf(withoutTags(message.text).text);
    this.#phrases.add(words);
    return { message, key: phraseKey(words), words: words.length };
  }

  #hash(message: RecordedMessage): Hashed {
    const hashed =
      this.#hashed.get(message) ??
      (message.role === "user" ? this.#hashUser(message) : hashedOf(message));
    this.#hashed.set(message, hashed);
    return hashed;
  }

  /** A message in a template has the key of the longest recorded one inside it. */
  #hashUser(message: RecordedMessage): Hashed {
    const { text, conversation } = withoutTags(message.text);
    const words = wordsOf(text);
    const plain = { message, key: phraseKey(words), words: words.length, conversation };
    if (this.#phrases.has(plain.key)) return plain;
    const inside = this.#phrases.within(words);
    const [longest] = [...inside].sort((a, b) => b[1] - a[1]);
    return { ...plain, key: longest?.[0] ?? plain.key, inside };
  }

  #list(key: number, number: number): void {
    const numbers = this.#listedUnder(key);
    if (numbers.length === MAX_LISTED || numbers.at(-1) === number) return;
    // Most keys belong to one conversation, and a list for each would double the memory.
    this.#listed.set(key | 0, numbers.length === 0 ? number : [...numbers, number]);
  }

  #listedUnder(key: number): readonly number[] {
    const numbers = this.#listed.get(key | 0) ?? [];
    return typeof numbers === "number" ? [numbers] : numbers;
  }
}

/** The keys of an unchanged history, from the one that says least to the one that says most. */
function historyKeys({ chain, fullChain }: Step, systemKey: number): number[] {
  return [chain, fullChain, mix(fullChain, systemKey)];
}

function votingKeys({ hashed: { key, idKey }, results }: Step, before?: Step): number[] {
  return [key, idKey, results, before && mix(before.hashed.key, key)].filter((one): one is number =>
    Boolean(one),
  );
}
