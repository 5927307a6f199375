import { NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import type { Span } from "../core/load.ts";
import { sum } from "../core/statistics.ts";
import { costOfCall, type PriceList } from "./prices.ts";
import { type Prompt, type Signature, samePrompt } from "./prompt.ts";
import { NO_TOTALS, sumTotals, type Totals, totalsOfCall } from "./totals.ts";

/** An entry is one request, as the gateway saw it. */
export interface Entry {
  readonly number: number;
  readonly attempt: number;
  /** For a call that repeats a rehearsed one, it is the rehearsed prompt's. */
  readonly signature: Signature;
  prompt: Prompt;
  usage: Usage;
  model?: string;
  longWriteTokens?: number;
  unmatched?: boolean;
  closes?: boolean;
  plannedMs?: number;
  /** From the arrival of the request to the end of its reply. */
  served?: Span;
  answered?: boolean;
  /** It was recorded after the answer, so the user does not wait for it. */
  isLate?: boolean;
}

/** The conversation of a call that names none. */
export const UNNAMED = "unnamed";

export function runOf(conversation: string): string {
  return conversation.split("/", 1)[0] as string;
}

/** The account of every request, by conversation. A run is the conversations "<run id>/...". */
export class Ledger {
  readonly #runs = new Map<string, Map<string, Entry[]>>();
  readonly #waits = new Map<string, Span[]>();
  readonly #deferred: (() => void)[] = [];
  /** The path and the cause of the latest request that was refused. */
  refused: string | undefined;

  readonly #prices: PriceList | undefined;

  /** Without prices, its totals have no cost. */
  constructor(prices?: PriceList) {
    this.#prices = prices;
  }

  get runIds(): string[] {
    return [...this.#runs.keys()];
  }

  /** Puts work off until the entries are read. It is then done in the order in which it came. */
  readonly defer = (work: () => void): void => void this.#deferred.push(work);

  settle(): void {
    for (const work of this.#deferred.splice(0)) work();
  }

  /**
   * Numbers a request. One that repeats the prompt before it is another attempt at that call.
   * Whoever gives only a signature must defer the work that sets the prompt.
   */
  open(conversation: string, prompt: Prompt | Signature): Entry {
    const runId = runOf(conversation);
    const conversations = this.#runs.get(runId) ?? new Map<string, Entry[]>();
    const entries = conversations.get(conversation) ?? [];
    this.#runs.set(runId, conversations.set(conversation, entries));

    const last = entries.at(-1);
    const key =
      last && samePrompt(last.signature, prompt)
        ? { number: last.number, attempt: last.attempt + 1 }
        : { number: (last?.number ?? 0) + 1, attempt: 1 };
    const entry = { ...key, signature: prompt, prompt: prompt as Prompt, usage: NO_USAGE };
    entries.push(entry);
    return entry;
  }

  /** Notes the time that a run waited for the replay of an outside request. */
  waited(runId: string, span: Span): void {
    this.#waits.set(runId, [...(this.#waits.get(runId) ?? []), span]);
  }

  conversationsOf(runId: string): ReadonlyMap<string, readonly Entry[]> {
    this.settle();
    return this.#runs.get(runId) ?? new Map();
  }

  totals(runIds: readonly string[]): Totals {
    const runs = runIds.map((id) => [...this.conversationsOf(id).values()].flat());
    const totals = sumTotals(runs.flat().map((entry) => totalsOfEntry(entry, this.#prices)));
    let [servedMs, plannedMs] = [0, 0];
    for (const [at, id] of runIds.entries()) {
      const awaited = runs[at]?.filter(({ isLate }) => !isLate) ?? [];
      const calls = awaited.flatMap(({ served }) => served ?? []);
      const apart = sum(calls.map(({ start, end }) => end - start));
      servedMs += id === UNNAMED ? apart : coveredMs(calls);
      plannedMs += sum(awaited.map((entry) => entry.plannedMs ?? 0));
      if (id !== UNNAMED)
        plannedMs += coveredMs([...calls, ...(this.#waits.get(id) ?? [])]) - apart;
    }
    return { ...totals, servedMs, plannedMs };
  }
}

function totalsOfEntry(entry: Entry, prices: PriceList | undefined): Totals {
  const { usage, answered, unmatched, model = "" } = entry;
  if (entry.closes) return { ...NO_TOTALS, calls: 1, closingCalls: 1 };
  return {
    ...totalsOfCall(usage),
    cost: prices ? costOfCall(entry, prices(model, usage.input)) : null,
    callsWithoutUsage: answered && usage.input === null ? 1 : 0,
    unmatchedCalls: unmatched ? 1 : 0,
  };
}

/** One run waits once for requests that overlap. */
function coveredMs(spans: readonly Span[]): number {
  let [total, reached] = [0, 0];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    total += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}
