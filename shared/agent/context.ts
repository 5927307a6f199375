import type { Compaction } from "./events.ts";
import { type Message, userMessage } from "./messages.ts";
import { dropOldest, estimateTokens, shortenResults, withSummary } from "./trim.ts";

export interface ContextBudget {
  /** For the history, by `estimateTokens`. The system prompt and the tools come on top. */
  readonly maxTokens: number;
  readonly strategy: "trim" | "summarise";
}

/** Asks the model. Gives undefined when no summary is to be had. */
export type Summarise = (prompt: readonly Message[]) => Promise<string | undefined>;

/** Each compaction spoils the provider's prompt cache, so it makes room for many steps at once. */
const KEPT_SHARE = 0.5;
const SUMMARY_SHARE = 0.25;

export const SUMMARY_REQUEST =
  "The messages so far are about to be removed to save room. Write a summary from which you can " +
  "go on with the task: what was asked, what you found (with ids, figures and exact quotations " +
  "that you still need), and what remains. Call no tool. Reply with only the summary";

/**
 * The part of a history that the model is shown. A loop's own history only grows, and the window
 * remembers what stands in for its beginning.
 */
export class ContextWindow {
  #standIn: readonly Message[] = [];
  #replaced = 0;

  view(history: readonly Message[]): readonly Message[] {
    return this.#replaced === 0 ? history : [...this.#standIn, ...history.slice(this.#replaced)];
  }

  /** Compacts the view if it is over the budget. */
  async fit(
    history: readonly Message[],
    { maxTokens, strategy }: ContextBudget,
    summarise: Summarise,
  ): Promise<Compaction | undefined> {
    const before = this.view(history);
    if (estimateTokens(before) <= maxTokens) return undefined;
    const { kept, cut } = dropOldest(before, maxTokens * KEPT_SHARE);
    const dropped = before.length - kept.length;
    const room = maxTokens * SUMMARY_SHARE;

    let summary: string | undefined;
    if (strategy === "summarise" && dropped > 0) {
      // The request starts as the earlier ones did, so that the provider reads it from its cache.
      const request = userMessage(`${SUMMARY_REQUEST}, in at most ${Math.ceil(room / 2)} words.`);
      summary = await summarise([...before.slice(0, cut), request]);
    }
    const after = shortenResults(summary ? withSummary(kept, summary, room) : kept, maxTokens);
    const how = { cause: "budget", strategy: summary ? "summarise" : "trim", dropped } as const;
    return this.#replace(history, after, how);
  }

  /** For a prompt that the provider found too long. It would refuse to summarise it, too. */
  halve(history: readonly Message[]): Compaction | undefined {
    const before = this.view(history);
    const half = estimateTokens(before) / 2;
    const after = shortenResults(dropOldest(before, half).kept, half);
    const dropped = before.length - after.length;
    return this.#replace(history, after, { cause: "overflow", strategy: "trim", dropped });
  }

  #replace(
    history: readonly Message[],
    after: readonly Message[],
    how: Pick<Compaction, "cause" | "strategy" | "dropped">,
  ): Compaction | undefined {
    const tokensBefore = estimateTokens(this.view(history));
    const tokensAfter = estimateTokens(after);
    if (how.dropped === 0 && tokensAfter >= tokensBefore) return undefined;
    this.#standIn = after;
    this.#replaced = history.length;
    return { type: "compaction", ...how, tokensBefore, tokensAfter };
  }
}
