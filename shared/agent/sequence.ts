import type { ReplyRules } from "../model/rules.ts";
import type { Stop } from "./events.ts";
import type { Agent, RunOptions, RunResult } from "./loop.ts";
import type { Message } from "./messages.ts";
import { addCost, costOf, costStop } from "./prices.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

const COUNTS = ["modelCalls", "toolCalls", "retries", "modelMs", "waitMs"] as const;

/** How several runs went, taken together. */
export type Totals = Pick<
  RunResult,
  "stop" | "error" | "pending" | "usage" | "cost" | (typeof COUNTS)[number]
>;

class Halt extends Error {}

/**
 * Agent runs that make up one task, such as the turns of a debate. They share one time limit and
 * one cost cap, and the first that ends without a reply ends them all.
 */
export class Sequence {
  readonly #id: string;
  readonly #options: RunOptions;
  #startedAt = performance.now();
  readonly #counts = { modelCalls: 0, toolCalls: 0, retries: 0, modelMs: 0, waitMs: 0 };
  #usage = NO_USAGE;
  #cost: number | null = 0;
  #ending: Pick<Totals, "stop" | "error" | "pending"> = { stop: "answer" };

  constructor(id: string, options: RunOptions) {
    this.#id = id;
    this.#options = options;
  }

  /** Plays the task, which makes its runs with `run`, to its end or to the first run that fails. */
  async play(task: () => Promise<void>): Promise<Totals> {
    try {
      await task();
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
    }
    const cost = this.#options.prices && { cost: this.#cost };
    return { ...this.#ending, ...this.#counts, usage: this.#usage, ...cost };
  }

  async run(
    agent: Agent,
    name: string,
    messages: readonly Message[],
    rules?: ReplyRules,
  ): Promise<RunResult> {
    const { prices } = this.#options;
    const limits = { ...this.#options.limits };
    if (limits.timeoutMs !== undefined) {
      limits.timeoutMs -= performance.now() - this.#startedAt;
      if (limits.timeoutMs <= 0) this.#halt("timeout");
    }
    if (limits.maxCost !== undefined) {
      const capped = costStop(this.#cost, limits.maxCost, prices);
      if (capped) this.#halt(capped.stop, capped.error);
      limits.maxCost -= this.#cost ?? 0;
    }
    const result = await agent.run({
      ...this.#options,
      key: `${this.#id}/${name}`,
      messages,
      limits,
      ...(rules && { rules }),
    });
    this.#startedAt -= result.carriedMs ?? 0;
    for (const count of COUNTS) this.#counts[count] += result[count];
    this.#usage = addUsage(this.#usage, result.usage);
    if (prices && result.modelCalls > 0) {
      const { cost = costOf(result.usage, prices) } = result;
      this.#cost = addCost(this.#cost, cost);
    }
    if (!this.goesOnAfter(result)) this.#halt(result.stop, result.error, result.pending);
    return result;
  }

  protected goesOnAfter({ stop, text }: RunResult): boolean {
    return stop === "answer" || text !== "";
  }

  #halt(stop: Stop, error?: string, pending?: Totals["pending"]): never {
    this.#ending = { stop, ...(error !== undefined && { error }), ...(pending && { pending }) };
    throw new Halt();
  }
}
