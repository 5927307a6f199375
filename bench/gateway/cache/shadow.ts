// Shows a live model's requests to a simulated cache too, so that the two counts can be compared.
import type { Heard } from "../backends/hearing.ts";
import type { Call } from "../call.ts";
import type { PromptCache } from "./cache.ts";
import { createCache } from "./index.ts";
import { CACHE_MODELS, type CacheName } from "./models.ts";

/** The tokens of the calls for which the provider reported its cache. */
export interface Shadowed {
  simulatorInputTokens: number;
  simulatorReadTokens: number;
}

/** It lasts as long as the provider's cache does, which no trial empties. */
export class ShadowCache {
  readonly #name: CacheName;
  readonly #cache: PromptCache;
  #totals: Shadowed = { simulatorInputTokens: 0, simulatorReadTokens: 0 };

  constructor(name: CacheName) {
    this.#name = name;
    this.#cache = createCache({ cache: name });
  }

  add(call: Call, { usage, reply }: Heard): void {
    if (usage.cacheRead === null || !call.readable) return;
    const model = CACHE_MODELS[this.#name];
    const prompt = call.promptAt(model);
    const lookup = this.#cache.lookUp(prompt, model, call.tokenizer);
    const isKept = typeof reply !== "string" && !reply.reasoning;
    lookup.store?.(isKept ? reply.message.text : undefined);
    this.#totals.simulatorInputTokens += prompt.tokenCount;
    this.#totals.simulatorReadTokens += lookup.readTokens;
  }

  /** Gives the totals since it was last asked. */
  take(): Shadowed {
    const totals = this.#totals;
    this.#totals = { simulatorInputTokens: 0, simulatorReadTokens: 0 };
    return totals;
  }
}
