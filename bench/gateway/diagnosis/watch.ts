// Looks at each call for an avoidable cache miss, and enters what it finds in an account.

import { setImmediate } from "node:timers/promises";
import type { Account } from "../account.ts";
import { type CacheModel, type CacheName, cacheModelFor } from "../cache/models.ts";
import { type Call, CLIENT_LEFT, type Served } from "../call.ts";
import type { PriceList } from "../prices.ts";
import { diagnose, dropsHistory } from "./miss.ts";
import { outlineOf, tokensOf } from "./outline.ts";
import { type Match, RecentRequests, type Seen, sharingText } from "./recent.ts";

export interface WatchSettings {
  /** Whose rules say what could have been cached. By default, they follow each request. */
  readonly cache?: CacheName;
  readonly prices: PriceList;
  /** Recorded counts are those of another request, which the recording does not hold. */
  readonly counts: "simulated" | "provider" | "recorded";
}

interface Examination {
  readonly request: Seen;
  readonly match?: Match;
}

/** Our sizes are estimates, so a recorded hit stands unless it is this much above what is possible. */
const ESTIMATE_MARGIN = 1.5;

export class MissWatch {
  readonly #account: Account;
  readonly #settings: WatchSettings;
  readonly #recent = new RecentRequests();

  constructor(account: Account, settings: WatchSettings) {
    this.#account = account;
    this.#settings = settings;
  }

  /** `number` counts all calls in the order of their arrival. */
  async watch(call: Call, answering: Promise<Served>, number: number): Promise<Served> {
    const { cache, prices, counts } = this.#settings;
    const simulated = counts === "simulated";
    const [given, seen] = await Promise.all([answering, this.#lookUp(call, number)]);
    const rules = seen && cacheModelFor(call.request, call.protocol.vendor, cache);
    // A conversation's first call may have met a cache that earlier traffic had warmed.
    const isDoubted = counts === "recorded" && call.number > 1 && seen && rules;
    const served = isDoubted ? withPossibleHit(given, seen, rules) : given;
    const { input, cacheRead } = served.usage;
    const own = prices(call.readable?.model ?? "", input);
    this.#account.spent(served, own);
    // A client may hang up at a stream's last event. If the counts came, the call was answered.
    const failure = served.failure ?? (simulated && input === null ? CLIENT_LEFT : undefined);
    if (failure) return { ...served, failure };

    this.#account.examined(seen && rules && { model: seen.request.model, cache: rules.name });
    if (seen) this.#recent.add(seen.request);
    if (seen?.match && rules && input !== null && cacheRead !== null) {
      const misses = diagnose(seen.request, seen.match, { input, cacheRead }, rules);
      for (const miss of misses) this.#account.missed(miss, served.usage, own);
    }
    return served;
  }

  /** Looks among the requests that are answered by now: a cache cannot serve what is on its way. */
  async #lookUp(call: Call, number: number): Promise<Examination | undefined> {
    await setImmediate(); // The call goes first.
    try {
      const { vendor } = call.protocol;
      const outline = outlineOf(
        call.read,
        {
          marksEnd: cacheModelFor(call.request, vendor, this.#settings.cache).markers?.marksEnd,
          onlyPartMarkers: this.#settings.counts === "simulated" && vendor === "openai",
        },
        call.play,
      );
      const request = { ...outline, number };
      const match = this.#recent.closestTo(request);
      if (!match) return { request };
      const parts = sharingText(request.parts, match);
      return { request: { ...request, parts, dropped: dropsHistory(request, match) }, match };
    } catch {
      return undefined; // A provider may accept what we cannot read. The account counts such calls.
    }
  }
}

/** No cache serves what follows a change of the prompt, whatever it served when the reply was recorded. */
function withPossibleHit(
  served: Served,
  { request, match }: Examination,
  rules: CacheModel,
): Served {
  const { input, cacheRead } = served.usage;
  if (!match?.changed || !input || !cacheRead) return served;
  const unchanged = Math.floor((input * match.tokensBefore) / tokensOf(request.parts));
  if (cacheRead <= unchanged * ESTIMATE_MARGIN) return served;
  const possible = unchanged < rules.minTokens ? 0 : unchanged;
  return { ...served, usage: { ...served.usage, cacheRead: possible } };
}
