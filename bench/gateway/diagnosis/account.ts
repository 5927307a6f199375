// The ledger of a gateway that runs for days: sums, a histogram and the latest misses.
import { createHistogram } from "node:perf_hooks";
import { costOf, type Prices } from "../../../shared/agent/prices.ts";
import { addUsage, NO_USAGE, type Usage } from "../../../shared/agent/usage.ts";
import { ratio } from "../../core/statistics.ts";
import { CAUSE_NAMES, type Cause } from "./causes.ts";
import type { Miss } from "./miss.ts";

export interface MissGroup {
  readonly cause: Cause;
  readonly count: number;
  readonly lostTokens: number;
  readonly lostCost: number | null;
  /** Oldest first. The sums above also hold those that are no longer listed. */
  readonly misses: readonly (Miss & { readonly lostCost: number | null })[];
}

/** What `GET /ledger` gives. Null means not reported, or not priced. */
export interface Statement {
  /** Requests that reached the model, failed ones included. */
  readonly calls: number;
  readonly failedCalls: number;
  /** Answered with no token counts, and thus missing from the tokens and the cost. */
  readonly callsWithoutUsage: number;
  /** Calls that had no place in the recording, which the simulator answered. */
  readonly unmatchedCalls: number;
  readonly usage: Usage;
  readonly cacheHitRate: number | null;
  readonly cacheReportShare: number | null;
  readonly latency: Readonly<Record<"p50Ms" | "p95Ms" | "p99Ms", number | null>>;
  readonly cost: number | null;
  /** The largest loss first. */
  readonly causes: readonly MissGroup[];
}

const LISTED_MISSES = 200;

export class Account {
  readonly #prices: Prices | undefined;
  readonly #latencyUs = createHistogram();
  readonly #groups = new Map<Cause, { count: number; lostTokens: number; misses: Miss[] }>();
  readonly #cacheReports = { calls: 0, input: 0 };
  #failedCalls = 0;
  #callsWithoutUsage = 0;
  #unmatchedCalls = 0;
  #usage = NO_USAGE;

  constructor(prices: Prices | undefined) {
    this.#prices = prices;
  }

  answered(usage: Usage, latencyMs: number): void {
    this.#latencyUs.record(Math.max(1, Math.round(latencyMs * 1000)));
    this.#usage = addUsage(this.#usage, usage);
    if (usage.input === null) this.#callsWithoutUsage++;
    else if (usage.cacheRead !== null) {
      this.#cacheReports.calls++;
      this.#cacheReports.input += usage.input;
    }
  }

  unmatched(): void {
    this.#unmatchedCalls++;
  }

  failed(): void {
    this.#failedCalls++;
  }

  missed(miss: Miss): void {
    const group = this.#groups.get(miss.cause) ?? { count: 0, lostTokens: 0, misses: [] };
    this.#groups.set(miss.cause, group);
    group.count++;
    group.lostTokens += miss.lostTokens;
    if (group.misses.push(miss) > LISTED_MISSES) group.misses.shift();
  }

  get statement(): Statement {
    const answered = this.#latencyUs.count;
    const calls = answered + this.#failedCalls;
    const ms = (p: number): number | null =>
      answered > 0 ? this.#latencyUs.percentile(p) / 1000 : null;
    return {
      calls,
      failedCalls: this.#failedCalls,
      callsWithoutUsage: this.#callsWithoutUsage,
      unmatchedCalls: this.#unmatchedCalls,
      usage: this.#usage,
      cacheHitRate: ratio(this.#usage.cacheRead, this.#cacheReports.input),
      cacheReportShare: ratio(this.#cacheReports.calls, calls),
      latency: { p50Ms: ms(50), p95Ms: ms(95), p99Ms: ms(99) },
      cost: this.#prices ? costOf(this.#usage, this.#prices) : null,
      causes: CAUSE_NAMES.flatMap((cause) => this.#groupOf(cause) ?? []).sort(
        (a, b) => b.lostTokens - a.lostTokens,
      ),
    };
  }

  #groupOf(cause: Cause): MissGroup | undefined {
    const group = this.#groups.get(cause);
    if (!group) return undefined;
    const { count, lostTokens } = group;
    const misses = group.misses.map((miss) => ({
      ...miss,
      lostCost: this.#priceOf(cause, miss.lostTokens),
    }));
    return { cause, count, lostTokens, lostCost: this.#priceOf(cause, lostTokens), misses };
  }

  /** What the tokens cost beyond a read. Unless they were unmarked, they were written again. */
  #priceOf(cause: Cause, lostTokens: number): number | null {
    if (!this.#prices) return null;
    const { input, cacheRead = input, cacheWrite = input } = this.#prices;
    const written = cause !== "breakpointsMissing" && this.#usage.cacheWrite !== null;
    return (lostTokens * ((written ? cacheWrite : input) - cacheRead)) / 1e6;
  }
}
