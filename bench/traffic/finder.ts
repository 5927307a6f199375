// Finds a request's place in a recording from the request alone. docs/recordings.md has the rules.

import { hashText } from "../../shared/random.ts";
import { askerOf, textLikeness } from "./askers.ts";
import { type Conversation, mix, type RecordedMessage, type Thread } from "./conversation.ts";
import { type FinderRequest, fitOf } from "./fit.ts";
import { Phrases, phraseKey, wordsOf } from "./phrases.ts";
import { agreement, type Hashed, hashedOf, likeness, type Step, stepsOf } from "./steps.ts";
import { asksForSomethingElse, lettersOf, standsApart } from "./templates.ts";
import { type Place, turnsOf, usersWords } from "./turns.ts";

/** These bound the work for a request, however large the recording is. */
const MAX_LISTED = 8;
const MAX_CANDIDATES = 8;
const VOTING_STEPS = 16;
/** A user message of fewer words, such as "Yes, please.", could belong to any conversation. */
const TELLING_WORDS = 5;

/** A question is a recorded one in other words if they have this much in common. */
const REWORDED = 0.5;

/** What is known beforehand of the places that a request is compared with. */
type Scope = "own" | "expected" | "any";

export class Finder {
  readonly #conversations: readonly Conversation[];
  /** Most of a large recording is not in use, so steps are kept only once a request needs them. */
  readonly #steps = new Map<Thread, readonly Step[]>();
  readonly #phrases = new Phrases();
  /** Maps each key to the numbers of the first few conversations that have it. */
  readonly #listed = new Map<number, number | number[]>();
  readonly #hashed = new WeakMap<RecordedMessage, Hashed>();

  constructor(conversations: readonly Conversation[]) {
    const systemKeys = new Map<object, number>();
    this.#conversations = conversations;
    for (const { number, threads } of conversations) {
      for (const { messages, calls } of threads) {
        const steps = stepsOf(messages.map((message) => this.#index(message)));
        for (const [at, step] of steps.entries()) {
          for (const key of votingKeys(step, steps[at - 1])) this.#list(key, number);
          const { setup } = calls.get(step.next) ?? {};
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
  }

  /** Looks in the whole recording. */
  find(request: FinderRequest): Place | undefined {
    const sent = this.#sent(request);
    const last = sent.at(-1);
    if (!last) return undefined;
    const among = (numbers: Iterable<number>): Place | undefined => {
      const conversations = [...numbers]
        .sort((a, b) => a - b)
        .flatMap((number) => this.#conversations[number] ?? []);
      const places = conversations.flatMap(turnsOf).flatMap(({ places }) => places);
      return this.#best(request, sent, places, "any");
    };
    const keys = historyKeys(last, askerOf(request.setup).systemKey);
    return among(new Set(keys.flatMap((key) => this.#listedUnder(key)))) ?? among(this.#vote(sent));
  }

  /** Looks among the places of the turns that are under way. Of equally good ones, the first wins. */
  findExpected(request: FinderRequest, places: readonly Place[]): Place | undefined {
    return this.#best(request, this.#sent(request), places, "expected");
  }

  /** Looks among the places of the one thread that a loop says it is playing. */
  findOwn(request: FinderRequest, places: readonly Place[]): Place | undefined {
    return this.#best(request, this.#sent(request), places, "own");
  }

  /** Finds a question whose template has changed since it was recorded. */
  findReworded(request: FinderRequest, places: readonly Place[]): Place | undefined {
    const { setup, messages } = request;
    const last = messages.at(-1);
    if (last?.role !== "user") return undefined;
    const letters = lettersOf(last.text);
    const follows = messages.some(({ role }) => role === "assistant");
    let best: { score: number; place?: Place } = { score: 0 };
    for (const place of places) {
      const asked = place.thread.messages[place.at - 1];
      const fit =
        asked?.role === "user" && fitOf({ ...request, otherPrompts: "none" }, place, false);
      if (!fit || (place.before?.turn === place.turn && !follows)) continue;
      const words = lettersOf(usersWords(place.turn));
      const quotes = lettersOf(asked.text).includes(words);
      if (quotes && !letters.includes(words)) continue;
      // Without a system prompt or tools, the wording is all that tells two parts apart.
      const isKnown = quotes && (setup.system !== "" || setup.tools.length > 0);
      const alike = textLikeness(last.text, asked.text);
      if ((!isKnown && alike < REWORDED) || asksForSomethingElse(last.text, place)) continue;
      const score = fit + alike + (quotes ? words.length / letters.length : 0);
      if (score > best.score) best = { score, place };
    }
    return best.place;
  }

  #sent({ messages }: FinderRequest): Step[] {
    return messages.at(-1)?.role === "assistant"
      ? []
      : stepsOf(messages.map((one) => this.#hash(one)));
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

  /** Of places that fit equally well, the first wins, so that two gateways agree. */
  #best(
    request: FinderRequest,
    sent: readonly Step[],
    places: readonly Place[],
    scope: Scope,
  ): Place | undefined {
    const last = sent.at(-1);
    if (!last) return undefined;
    const { inside, message } = last.hashed;
    let best: { score: number; place?: Place } = { score: 0 };
    for (const place of places) {
      const steps = this.#stepsOf(place.thread);
      const isWhole = steps[sent.length - 1]?.chain === last.chain;
      const end = isWhole ? sent.length - 1 : steps.findIndex(({ next }) => next === place.at);
      if (steps[end]?.next !== place.at || !likeness(last, steps[end])) continue;
      const fit = scope === "own" && !inside ? 0 : fitOf(request, place, Boolean(inside));
      if (fit === undefined) continue;
      const score = agreement(sent, steps, end) + 2 * fit;
      if (score <= best.score || (inside && asksForSomethingElse(message.text, place))) continue;
      if ((isWhole && !inside) || this.#isTelling(sent, steps.slice(0, end + 1), scope))
        best = { score, place };
    }
    return best.place;
  }

  /** Whether the match of the last steps is more than chance. */
  #isTelling(sent: readonly Step[], steps: readonly Step[], scope: Scope): boolean {
    const { hashed } = sent.at(-1) as Step;
    const { words = TELLING_WORDS, key, message } = (steps.at(-1) as Step).hashed;
    const before = sent.at(-2);
    if (words >= TELLING_WORDS || (before && likeness(before, steps.at(-2)))) return true;
    if (hashed.inside && !standsApart(message.text, hashed.message.text)) return false;
    // The longest recorded message in the text says which conversation is being quoted.
    if (!steps.some((step) => step.hashed.key === hashed.key)) return false;
    return scope !== "any" || this.#listedUnder(key).length === 1;
  }

  #stepsOf(thread: Thread): readonly Step[] {
    const steps =
      this.#steps.get(thread) ?? stepsOf(thread.messages.map((one) => this.#index(one)));
    this.#steps.set(thread, steps);
    return steps;
  }

  #index(message: RecordedMessage): Hashed {
    if (message.role !== "user") return hashedOf(message);
    const { text } = message;
    const words = wordsOf(text);
    this.#phrases.add(words);
    return { message, key: phraseKey(words), exactKey: hashText(text), words: words.length };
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
    const { text } = message;
    const words = wordsOf(text);
    const plain = { message, key: phraseKey(words), exactKey: hashText(text), words: words.length };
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
