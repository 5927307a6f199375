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
  /** For a refusal: why the ceiling is higher than the request suggests. */
  readonly advice?: string;
}

/** Providers keep an output limit only to within a few tokens. */
const LIMIT_SLACK = 16;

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
  /** The most by which a reply has passed its output limit, as it can where that leaves out reasoning. */
  #excess = 0;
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
    const held = await this.#admit(ceiling, signal);
    return (usage) => {
      const input = usage.input ?? ceiling.input;
      const output = usage.output ?? ceiling.output + this.#excess;
      if (ceiling.output > 0 && output > ceiling.output + LIMIT_SLACK) {
        this.#excess = Math.max(this.#excess, output - ceiling.output);
      }
      const used = this.#charge({ ...usage, input, output });
      this.#used.tokens += used.tokens;
      this.#used.cost += used.cost;
      this.#held.delete(held);
      this.#stopped ??= this.#exceededBy([]);
      this.#wake();
    };
  }

  #admit(ceiling: Ceiling, signal: AbortSignal): Promise<Charge> {
    const { promise, resolve, reject } = Promise.withResolvers<Charge>();
    const attempt = (): boolean => {
      const charge = this.#holdFor(ceiling);
      const cap = this.#exceededBy([charge]);
      if (cap) {
        this.#stopped ??= cap;
        const why = `${this.#used.tokens} tokens are spent, and by its size this call could use ${charge.tokens} more`;
        reject(
          new Refusal(
            403,
            "spending_cap",
            `The call does not fit under ${cap}: ${why}. Raise the cap.${ceiling.advice ? ` ${ceiling.advice}` : ""}`,
          ),
        );
        return true;
      }
      const together = [charge, ...this.#held];
      if (together.length > 1 && together.some(({ isOpen }) => isOpen)) return false;
      if (this.#exceededBy(together)) return false;
      this.#held.add(charge);
      resolve(charge);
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

  #holdFor({ input, output, isOpen }: Ceiling): Charge {
    const { prices } = this.#cap;
    const excess = output > 0 ? this.#excess : 0;
    // Writing to a cache can cost more than plain input.
    const cacheWrite = prices?.cacheWrite && prices.cacheWrite > prices.input ? input : 0;
    const most = { input, output: output + excess, cacheRead: 0, cacheWrite };
    return { ...this.#charge(most), isOpen: isOpen || excess > 0 };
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
