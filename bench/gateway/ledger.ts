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
  /** From the arrival of the request to the end of its reply. */
  served?: { readonly start: number; readonly end: number };
  answered?: boolean;
}

/** What went over the wire for some runs. */
export interface WireTotals {
  /** Every request, retries included. */
  readonly calls: number;
  readonly usage: Usage;
  /** The calls that were answered with no token counts. With any, `usage` is only a part. */
  readonly callsWithoutUsage: number;
  /** The calls that had no place in the recording. */
  readonly unmatchedCalls: number;
  /** The time that the replies were planned to take, which no loop could have avoided. */
  readonly plannedMs: number;
  /** The time in which a run had at least one call open. */
  readonly servedMs: number;
  /** The calls that reported cached tokens, even as zero, and the input of those calls. */
  readonly cacheReports: { readonly calls: number; readonly input: number };
}

/** The conversation of a call that names none. */
export const UNNAMED = "unnamed";

export function runOf(conversation: string): string {
  return conversation.split("/", 1)[0] as string;
}

/** The account of every request, by conversation. A run is the conversations "<run id>/...". */
export class Ledger {
  readonly #runs = new Map<string, Map<string, Entry[]>>();
  /** The path and the cause of the latest request that was refused. */
  refused: string | undefined;

  get runIds(): string[] {
    return [...this.#runs.keys()];
  }

  /** Numbers a request. One that repeats the prompt before it is another attempt at that call. */
  open(conversation: string, prompt: Prompt): Entry {
    const runId = runOf(conversation);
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
    const runs = runIds.map((id) => [...this.conversationsOf(id).values()].flat());
    const entries = runs.flat();
    const usages = entries.map((entry) => entry.usage);
    const reported = usages.filter((usage) => usage.cacheRead !== null);
    return {
      calls: usages.length,
      usage: usages.reduce(addUsage, NO_USAGE),
      callsWithoutUsage: entries.filter(({ answered, usage }) => answered && usage.input === null)
        .length,
      unmatchedCalls: entries.filter(({ unmatched }) => unmatched).length,
      plannedMs: sum(entries.map(({ plannedMs = 0 }) => plannedMs)),
      servedMs: sum(runs.map((own, at) => servedMsOf(own, runIds[at] !== UNNAMED))),
      cacheReports: {
        calls: reported.length,
        input: reported.reduce(addUsage, NO_USAGE).input ?? 0,
      },
    };
  }
}

/** The totals of some runs, with a share of other totals added. */
export function withShareOf(own: WireTotals, other: WireTotals, share: number): WireTotals {
  const plus = (of: (totals: WireTotals) => number): number => of(own) + of(other) * share;
  const part = (tokens: number | null): number | null => tokens && tokens * share;
  const { input, output, cacheRead, cacheWrite } = other.usage;
  return {
    calls: plus(({ calls }) => calls),
    usage: addUsage(own.usage, {
      input: part(input),
      output: part(output),
      cacheRead: part(cacheRead),
      cacheWrite: part(cacheWrite),
    }),
    callsWithoutUsage: plus(({ callsWithoutUsage }) => callsWithoutUsage),
    unmatchedCalls: plus(({ unmatchedCalls }) => unmatchedCalls),
    plannedMs: plus(({ plannedMs }) => plannedMs),
    servedMs: plus(({ servedMs }) => servedMs),
    cacheReports: {
      calls: plus(({ cacheReports }) => cacheReports.calls),
      input: plus(({ cacheReports }) => cacheReports.input),
    },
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
