import { NO_USAGE, type Usage } from "../../shared/agent/usage.ts";
import { sum } from "../core/statistics.ts";
import { type Prompt, type Signature, samePrompt } from "./prompt.ts";
import { sumTotals, type Totals, totalsOfCall } from "./totals.ts";

/** An entry is one request, as the gateway saw it. */
export interface Entry {
  readonly number: number;
  readonly attempt: number;
  /** For a call that repeats a rehearsed one, it is the rehearsed prompt's. */
  readonly signature: Signature;
  prompt: Prompt;
  usage: Usage;
  unmatched?: boolean;
  plannedMs?: number;
  /** From the arrival of the request to the end of its reply. */
  served?: { readonly start: number; readonly end: number };
  answered?: boolean;
}

/** The conversation of a call that names none. */
export const UNNAMED = "unnamed";

export function runOf(conversation: string): string {
  return conversation.split("/", 1)[0] as string;
}

/** The account of every request, by conversation. A run is the conversations "<run id>/...". */
export class Ledger {
  readonly #runs = new Map<string, Map<string, Entry[]>>();
  readonly #deferred: (() => void)[] = [];
  /** The path and the cause of the latest request that was refused. */
  refused: string | undefined;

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

  conversationsOf(runId: string): ReadonlyMap<string, readonly Entry[]> {
    this.settle();
    return this.#runs.get(runId) ?? new Map();
  }

  totals(runIds: readonly string[]): Totals {
    const runs = runIds.map((id) => [...this.conversationsOf(id).values()].flat());
    const servedMs = sum(runs.map((own, at) => servedMsOf(own, runIds[at] !== UNNAMED)));
    return { ...sumTotals(runs.flat().map(totalsOfEntry)), servedMs };
  }
}

function totalsOfEntry({ usage, answered, unmatched, plannedMs = 0 }: Entry): Totals {
  return {
    ...totalsOfCall(usage),
    callsWithoutUsage: answered && usage.input === null ? 1 : 0,
    unmatchedCalls: unmatched ? 1 : 0,
    plannedMs,
  };
}

/** One run waits once for calls that overlap. */
function servedMsOf(entries: readonly Entry[], isOneRun: boolean): number {
  const spans = entries.flatMap(({ served }) => served ?? []).sort((a, b) => a.start - b.start);
  let [total, reached] = [0, 0];
  for (const { start, end } of spans) {
    total += Math.max(0, end - Math.max(start, reached));
    if (isOneRun) reached = Math.max(reached, end);
  }
  return total;
}
