import { costOf, type Prices } from "../../../shared/agent/prices.ts";
import type { Usage } from "../../../shared/agent/usage.ts";
import { Refusal } from "../../core/http.ts";

export interface Cap {
  /** Input and output together. */
  readonly maxTokens?: number;
  /** Needs `prices`. */
  readonly maxCost?: number;
  readonly prices?: Prices;
}

export interface Spent {
  readonly tokens: number;
  /** It is null without prices. */
  readonly cost: number | null;
  /** Why calls are refused, once they are. */
  readonly stopped?: string;
}

/** The most that a call can use. */
export interface Ceiling {
  readonly input: number;
  readonly output: number;
}

/**
 * Keeps a whole run under its cap. A call is charged its ceiling before it leaves, and gets the
 * difference back when the provider has said what it used. Calls in flight thus cannot overshoot.
 */
export class Spending {
  readonly #cap: Cap;
  #tokens = 0;
  #cost = 0;
  #stopped: string | undefined;

  constructor(cap: Cap) {
    this.#cap = cap;
  }

  get spent(): Spent {
    const cost = this.#cap.prices ? this.#cost : null;
    return { tokens: this.#tokens, cost, stopped: this.#stopped };
  }

  /** Gives the function that settles the call. What the provider does not report stays charged. */
  reserve(ceiling: Ceiling): (usage: Usage) => void {
    const { maxTokens = Infinity, maxCost = Infinity, prices } = this.#cap;
    // Writing to a cache can cost more than plain input.
    const dearest = prices?.cacheWrite && prices.cacheWrite > prices.input ? ceiling.input : 0;
    const held = this.#charge({ ...ceiling, cacheRead: 0, cacheWrite: dearest });
    if (this.#tokens + held.tokens > maxTokens) this.#stopped ??= `--max-tokens ${maxTokens}`;
    if (this.#cost + held.cost > maxCost) this.#stopped ??= `--max-cost ${maxCost}`;
    if (this.#stopped) {
      throw new Refusal(403, "spending_cap", `The gateway stopped the run at ${this.#stopped}.`);
    }
    this.#tokens += held.tokens;
    this.#cost += held.cost;
    return (usage) => {
      const input = usage.input ?? ceiling.input;
      const used = this.#charge({ ...usage, input, output: usage.output ?? ceiling.output });
      this.#tokens += used.tokens - held.tokens;
      this.#cost += used.cost - held.cost;
    };
  }

  #charge(usage: Usage & Ceiling): { tokens: number; cost: number } {
    const { prices } = this.#cap;
    return { tokens: usage.input + usage.output, cost: (prices && costOf(usage, prices)) ?? 0 };
  }
}
