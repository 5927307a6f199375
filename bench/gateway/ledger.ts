import { addUsage, NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import { sum } from "../core/statistics.ts";
import { type Prompt, samePrompt } from "./prompt.ts";

/** An entry is one request, as the gateway saw it. */
export interface Entry {
  readonly number: number;
  readonly attempt: number;
  readonly prompt: Prompt;
  usage: Usage;
  unmatched?: boolean;
  plannedMs?: number;
  servedMs?: number;
}

/** What went over the wire for some runs. */
export interface WireTotals {
  /** Every request, retries included. */
  readonly calls: number;
  readonly usage: Usage;
  /** The calls that had no place in the recording. */
  readonly unmatchedCalls: number;
  /** The time that the replies were planned to take, which no loop could have avoided. */
  readonly plannedMs: number;
  /** The time that they took, from the arrival of each request to the end of its reply. */
  readonly servedMs: number;
  /** The calls that reported cached tokens, even as zero, and the input of those calls. */
  readonly cacheReports: { readonly calls: number; readonly input: number };
}

/** The account of every request, by conversation. A run is the conversations "<run id>/...". */
export class Ledger {
  readonly #runs = new Map<string, Map<string, Entry[]>>();

  /** Numbers a request. One that repeats the prompt before it is another attempt at that call. */
  open(conversation: string, prompt: Prompt): Entry {
    const runId = conversation.split("/", 1)[0] as string;
    const conversations = this.#runs.get(runId) ?? new Map<string, Entry[]>();
    const entries = conversations.get(conversation) ?? [];
    this.#runs.set(runId, conversations.set(conversation, entries));

    const last = entries.at(-1);
    const key =
      last && samePrompt(last.prompt, prompt)
        ? { number: last.number, attempt: last.attempt + 1 }
        : { number: (last?.number ?? 0) + 1, attempt: 1 };
    const entry = { ...key, prompt, usage: NO_USAGE };
    entries.push(entry);
    return entry;
  }

  conversationsOf(runId: string): ReadonlyMap<string, readonly Entry[]> {
    return this.#runs.get(runId) ?? new Map();
  }

  totals(runIds: readonly string[]): WireTotals {
    const entries = runIds.flatMap((id) => [...this.conversationsOf(id).values()].flat());
    const usages = entries.map((entry) => entry.usage);
    const reported = usages.filter((usage) => usage.cacheRead !== null);
    return {
      calls: usages.length,
      usage: usages.reduce(addUsage, NO_USAGE),
      unmatchedCalls: entries.filter(({ unmatched }) => unmatched).length,
      plannedMs: sum(entries.map(({ plannedMs = 0 }) => plannedMs)),
      servedMs: sum(entries.map(({ servedMs = 0 }) => servedMs)),
      cacheReports: {
        calls: reported.length,
        input: reported.reduce(addUsage, NO_USAGE).input ?? 0,
      },
    };
  }
}
