import { costOf, type Prices } from "../../../shared/agent/prices.ts";
import type { Usage } from "../../../shared/agent/usage.ts";
import { Refusal } from "../../core/http.ts";
import { sum } from "../../core/statistics.ts";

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
  /** The cap that has refused a call or been overspent, if one has. */
  readonly stopped?: string;
}

/** The most that a call can use. */
export interface Ceiling {
  readonly input: number;
  readonly output: number;
  /** The call can use more than that, so no other goes beside it. */
  readonly isOpen?: boolean;
}

interface Charge {
  tokens: number;
  cost: number;
  readonly isOpen?: boolean;
}

/**
 * Keeps a whole run under its cap. A call holds its ceiling until the provider has said what it used,
 * so calls in flight cannot overshoot. A call that does not fit beside them waits for them.
 */
export class Spending {
  readonly #cap: Cap;
  readonly #used: Charge = { tokens: 0, cost: 0 };
  readonly #held = new Set<Charge>();
  /** Each tries to admit its call, and tells whether that call is done waiting. The oldest is first. */
  readonly #waiting = new Set<() => boolean>();
  #stopped: string | undefined;

  constructor(cap: Cap) {
    this.#cap = cap;
  }

  get capped(): boolean {
    return (this.#cap.maxTokens ?? this.#cap.maxCost) !== undefined;
  }

  get spent(): Spent {
    const { tokens, cost } = this.#used;
    return { tokens, cost: this.#cap.prices ? cost : null, stopped: this.#stopped };
  }

  /**
   * Gives the function that settles the call. What the provider does not report is charged in full.
   * Rejects if the call could not fit even alone, or if its client leaves while it waits.
   */
  async reserve(ceiling: Ceiling, signal: AbortSignal): Promise<(usage: Usage) => void> {
    const { prices } = this.#cap;
    // Writing to a cache can cost more than plain input.
    const dearest = prices?.cacheWrite && prices.cacheWrite > prices.input ? ceiling.input : 0;
    const held = {
      ...this.#charge({ ...ceiling, cacheRead: 0, cacheWrite: dearest }),
      isOpen: ceiling.isOpen,
    };
    await this.#admit(held, signal);
    return (usage) => {
      const input = usage.input ?? ceiling.input;
      const used = this.#charge({ ...usage, input, output: usage.output ?? ceiling.output });
      this.#used.tokens += used.tokens;
      this.#used.cost += used.cost;
      this.#held.delete(held);
      this.#stopped ??= this.#exceededBy([]);
      this.#wake();
    };
  }

  #admit(charge: Charge, signal: AbortSignal): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const attempt = (): boolean => {
      const cap = this.#exceededBy([charge]);
      if (cap) {
        this.#stopped ??= cap;
        const why = `${this.#used.tokens} tokens are spent, and by its size this call could use ${charge.tokens} more`;
        reject(
          new Refusal(
            403,
            "spending_cap",
            `The call does not fit under ${cap}: ${why}. Raise the cap.`,
          ),
        );
        return true;
      }
      const together = [charge, ...this.#held];
      if (together.length > 1 && together.some(({ isOpen }) => isOpen)) return false;
      if (this.#exceededBy(together)) return false;
      this.#held.add(charge);
      resolve();
      return true;
    };
    signal.addEventListener("abort", () => {
      this.#waiting.delete(attempt);
      reject(new Refusal(499, "client_left", "The client hung up while it waited under the cap."));
      this.#wake();
    });
    this.#waiting.add(attempt);
    this.#wake();
    return promise;
  }

  #wake(): void {
    for (const attempt of this.#waiting) {
      if (!attempt()) return;
      this.#waiting.delete(attempt);
    }
  }

  /** Gives the flag of the cap that these charges would break, on top of what is spent. */
  #exceededBy(charges: readonly Charge[]): string | undefined {
    const { maxTokens = Infinity, maxCost = Infinity } = this.#cap;
    const all = [this.#used, ...charges];
    if (sum(all.map(({ tokens }) => tokens)) > maxTokens) return `--max-tokens ${maxTokens}`;
    return sum(all.map(({ cost }) => cost)) > maxCost ? `--max-cost ${maxCost}` : undefined;
  }

  #charge(usage: Usage & Ceiling): Charge {
    const { prices } = this.#cap;
    return { tokens: usage.input + usage.output, cost: (prices && costOf(usage, prices)) ?? 0 };
  }
}
