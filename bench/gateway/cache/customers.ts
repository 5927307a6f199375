// A recording is played many times over, and every play sends the same prompts. Two plays of one
// conversation must still share no more of a cache than two customers would.
import { LRUCache } from "lru-cache";
import { isRecord } from "../../../shared/text/strings.ts";
import type { Place } from "../../traffic/turns.ts";
import type { Call } from "../call.ts";
import { isSystem } from "../framing/framing.ts";
import { fold, type Prefix } from "../prefix.ts";
import { BLOCK_TOKENS, type Prompt, prefixesOf } from "../prompt.ts";

/** A request is known by its place, or else by its prompt's fingerprint. */
type Request = Place | number;

const MAX_REMEMBERED = 200_000;
const SEVERAL = "several";

export class Customers {
  /** How often each request has begun a thread, and the plays that have had its reply and not gone on yet. */
  readonly #requests = new LRUCache<Request, { begun: number; answered: number[] }>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
    memoMethod: () => ({ begun: 0, answered: [] }),
  });
  /** Whose prompts have begun with each prefix. */
  readonly #owners = new LRUCache<number, number | typeof SEVERAL>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
  });
  #firstOwner: number | typeof SEVERAL | undefined;

  /**
   * Gives the number of the play that a call belongs to, among those of its conversation. The n-th
   * arrival of a first request is the n-th play, and a later request goes on with one that is waiting.
   */
  playOf(call: Call): number {
    const before = call.place ? call.place.before : fingerprintBefore(call.prompt);
    const waiting = before === undefined ? undefined : this.#requests.get(before)?.answered.pop();
    return waiting ?? this.#requests.memo(call.place ?? call.prompt.fingerprint).begun++;
  }

  answered(call: Call): void {
    const { answered } = this.#requests.memo(call.place ?? call.prompt.fingerprint);
    if (answered.push(call.play) > MAX_REMEMBERED / 10) answered.shift();
  }

  /** The call's prompt, of which a cache shares only what another conversation has sent too. */
  promptOf(prompt: Prompt, { place, play }: Call): Prompt {
    const prefixes = prefixesOf(prompt);
    const start = prefixes.findIndex(({ last }) => isRecord(last) && !isSystem(last));
    const first = prefixes[start] ?? prompt.content;
    const owner = place?.turn.conversation ?? fold(first.high, first.low);
    this.#firstOwner = (this.#firstOwner ?? owner) === owner ? owner : SEVERAL;
    // With only one conversation so far, its tools and its system prompt are taken to be everyone's.
    let sharedTokens = this.#firstOwner === SEVERAL ? 0 : (first.before?.tokenCount ?? 0);
    for (const prefix of prefixes) {
      if (isRecord(prefix.last) && prefix.last.role === "assistant") break;
      for (const { key, tokenCount } of marksIn(prefix)) {
        const known = this.#owners.get(key);
        if (known !== SEVERAL) this.#owners.set(key, (known ?? owner) === owner ? owner : SEVERAL);
        if ((known ?? owner) !== owner) sharedTokens = Math.max(sharedTokens, tokenCount);
      }
    }
    return play === 0 ? prompt : { ...prompt, own: { sharedTokens, play } };
  }
}

/** The points within one step of a prompt at which a cache can end. */
function marksIn(prefix: Prefix): { key: number; tokenCount: number }[] {
  const { before, newBlockKeys, partEnds = [], tokenCount, high, low } = prefix;
  const blocks = Math.floor((before?.tokenCount ?? 0) / BLOCK_TOKENS);
  return [
    ...newBlockKeys.map((key, at) => ({ key, tokenCount: (blocks + at + 1) * BLOCK_TOKENS })),
    ...partEnds,
    { key: fold(high, low), tokenCount },
  ];
}

/** That of the request whose reply this one sends back. */
function fingerprintBefore(prompt: Prompt): number | undefined {
  const { before } =
    prefixesOf(prompt).findLast(({ last }) => isRecord(last) && last.role === "assistant") ?? {};
  return before && fold(before.high, before.low);
}
