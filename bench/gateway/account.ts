// The ledger of a gateway that runs for days: sums, a histogram, and the latest failures and misses.
import { randomUUID } from "node:crypto";
import { createHistogram } from "node:perf_hooks";
import type { Prices } from "../../shared/agent/prices.ts";
import type { Usage } from "../../shared/agent/usage.ts";
import { clip } from "../../shared/text/strings.ts";
import { withoutSecrets } from "../core/terminal.ts";
import type { CacheName } from "./cache/models.ts";
import type { Served } from "./call.ts";
import { type Cause, SUMMARY } from "./diagnosis/causes.ts";
import type { Miss } from "./diagnosis/miss.ts";
import { type CallPrices, costOfCall } from "./prices.ts";
import type { Outcome } from "./server.ts";
import { addTotals, type Loss, metricsOf, NO_TOTALS, type Totals, totalsOfCall } from "./totals.ts";

export interface MissGroup extends Loss {
  count: number;
  lostTokens: number;
  lostCost: number | null;
  /** Oldest first. The sums above also hold those that are no longer listed. */
  readonly misses: (Miss & { readonly lostCost: number | null })[];
}

/** A request that the ledger has something to say about. */
export interface Remark extends Pick<Outcome, "path" | "status"> {
  readonly request: number;
  readonly cause: string;
}

export interface PathTotals {
  readonly path: string;
  calls: number;
  tokens: number | null;
}

/** What `GET /ledger` gives. Null means not reported, or not priced. */
export interface Statement
  extends Pick<
    Totals,
    | "usage"
    | "cost"
    | "cacheReports"
    | "callsWithoutUsage"
    | "unmatchedCalls"
    | "closingCalls"
    | "unreadCalls"
    | "servedMs"
  > {
  readonly format: typeof LEDGER_FORMAT;
  /** Tells this gateway's ledger from another's. */
  readonly id: string;
  /** A latency profile, "recorded" or "live". */
  readonly profile?: string;
  /** That of each cost. */
  readonly currency?: string;
  /** When the first and the latest model call ended, in milliseconds since 1970. */
  readonly span: { readonly firstAt: number; readonly lastAt: number } | null;
  /** Every request, refused and failed ones included, but those for the gateway's own pages. */
  readonly calls: number;
  /** Those of them that were for no model's path. Their tokens are only in `otherPaths`. */
  readonly otherCalls: number;
  readonly failedCalls: number;
  /** Calls whose reported counts do not add up. */
  readonly unreconciledCalls: number;
  /** The recorded replies that went out whole, and that are the last of their turn. */
  readonly answers: number;
  /** How long after their planned time the replies left. */
  readonly lateP95Ms: number | null;
  readonly cacheHitRate: number | null;
  readonly cacheReportShare: number | null;
  /** That of one answered model call. */
  readonly latency: Readonly<Record<"p50Ms" | "p95Ms" | "p99Ms", number | null>>;
  /** The first few models that the calls named. */
  readonly models: readonly string[];
  /** The cache models by whose rules the calls were judged. */
  readonly caches: readonly CacheName[];
  /** The avoidable misses, with the largest loss first. */
  readonly causes: readonly MissGroup[];
  /** The misses that follow a deliberate summary of the history. */
  readonly summaries: MissGroup | null;
  readonly otherPaths: readonly PathTotals[];
  /** The latest of each kind, oldest first. */
  readonly failures: readonly Remark[];
  readonly unreconciled: readonly Remark[];
}

export const LEDGER_FORMAT = 1;

const MAX_LISTED = 200;
/** A path can hold an id, so any beyond this many are added up as one. */
const MAX_PATHS = 50;
const MAX_MODELS = 10;

export class Account {
  readonly #latencyUs = createHistogram();
  readonly #latenessUs = createHistogram();
  readonly #about: Pick<Statement, "format" | "id" | "profile" | "currency">;
  readonly #groups = new Map<Cause, MissGroup>();
  readonly #paths = new Map<string, PathTotals>();
  readonly #caches = new Set<CacheName>();
  readonly #models = new Set<string>();
  readonly #failures: Remark[] = [];
  readonly #unreconciled: Remark[] = [];
  readonly #counts = {
    calls: 0,
    otherCalls: 0,
    failedCalls: 0,
    callsWithoutUsage: 0,
    unreconciledCalls: 0,
    unreadCalls: 0,
    unmatchedCalls: 0,
    closingCalls: 0,
    answers: 0,
    servedMs: 0,
  };
  #span: Statement["span"] = null;
  #spent = NO_TOTALS;

  constructor(profile?: string, currency?: string) {
    this.#about = { format: LEDGER_FORMAT, id: randomUUID(), profile, currency };
  }

  /** Counts any request, however it ended. */
  readonly ended = (outcome: Outcome): void => {
    const { failure, mismatch, usage } = outcome;
    const counts = this.#counts;
    counts.calls++;
    if (outcome.unmatched) counts.unmatchedCalls++;
    if (outcome.closes) counts.closingCalls++;
    if (mismatch) {
      counts.unreconciledCalls++;
      list(this.#unreconciled, remarkOn(outcome, mismatch));
    }
    const now = Date.now();
    if (outcome.isModelCall) this.#span = { firstAt: this.#span?.firstAt ?? now, lastAt: now };
    else this.#passed(outcome);
    if (failure) {
      counts.failedCalls++;
      list(this.#failures, remarkOn(outcome, failure));
    } else if (outcome.isModelCall) {
      this.#latencyUs.record(Math.max(1, Math.round(outcome.latencyMs * 1000)));
      if (outcome.latenessMs !== undefined) {
        this.#latenessUs.record(Math.max(1, Math.round(outcome.latenessMs * 1000)));
      }
      counts.servedMs += outcome.latencyMs;
      if (outcome.endsTurn) counts.answers++;
      if (usage.input === null) counts.callsWithoutUsage++;
    }
  };

  /** Adds the tokens of a model call. What a failed one reports was spent too. */
  spent(served: Served, prices: CallPrices | undefined): void {
    if (served.closes) return;
    const cost = costOfCall(served, prices);
    this.#spent = addTotals(this.#spent, { ...totalsOfCall(served.usage), cost });
  }

  /** It is told nothing of an answered call that could not be read. */
  examined(call: { model: string; cache: CacheName } | undefined): void {
    if (!call) return void this.#counts.unreadCalls++;
    this.#caches.add(call.cache);
    if (this.#models.size < MAX_MODELS) this.#models.add(safe(call.model, 100));
  }

  missed(miss: Miss, usage: Usage, prices: Prices | undefined): void {
    const { cause, lostTokens } = miss;
    const lostCost = prices ? costBeyondRead(miss, usage, prices) : null;
    const group = this.#groups.get(cause) ?? {
      cause,
      count: 0,
      lostTokens: 0,
      lostCost: null,
      misses: [],
    };
    this.#groups.set(cause, group);
    group.count++;
    group.lostTokens += lostTokens;
    if (lostCost !== null) group.lostCost = (group.lostCost ?? 0) + lostCost;
    list(group.misses, { ...miss, lostCost });
  }

  get statement(): Statement {
    const { usage, cacheReports, cost } = this.#spent;
    const calls = this.#counts.calls - this.#counts.otherCalls;
    const { cacheHitRate = null, cacheReportShare = null } = metricsOf(
      { ...this.#spent, calls, closingCalls: this.#counts.closingCalls },
      1,
    );
    const ms = (p: number, histogram = this.#latencyUs): number | null =>
      histogram.count > 0 ? histogram.percentile(p) / 1000 : null;
    return structuredClone({
      ...this.#about,
      span: this.#span,
      ...this.#counts,
      lateP95Ms: ms(95, this.#latenessUs),
      usage,
      cacheReports,
      cacheHitRate,
      cacheReportShare,
      latency: { p50Ms: ms(50), p95Ms: ms(95), p99Ms: ms(99) },
      cost: Number.isNaN(cost) ? null : cost,
      models: [...this.#models],
      caches: [...this.#caches].sort(),
      causes: [...this.#groups.values()]
        .filter(({ cause }) => cause !== SUMMARY)
        .sort((a, b) => b.lostTokens - a.lostTokens),
      summaries: this.#groups.get(SUMMARY) ?? null,
      otherPaths: [...this.#paths.values()],
      failures: this.#failures,
      unreconciled: this.#unreconciled,
    });
  }

  #passed({ path: given, usage: { input, output } }: Outcome): void {
    const shown = safe(given, 100);
    const path = this.#paths.has(shown) || this.#paths.size < MAX_PATHS ? shown : "further paths";
    const totals = this.#paths.get(path) ?? { path, calls: 0, tokens: null };
    this.#paths.set(path, totals);
    this.#counts.otherCalls++;
    totals.calls++;
    if (input !== null) totals.tokens = (totals.tokens ?? 0) + input + (output ?? 0);
  }
}

/** The totals of the model calls in a gateway's ledger. */
export function totalsOfStatement(
  statement: Omit<Totals, "plannedMs" | "searchedCalls" | "losses"> & {
    readonly otherCalls: number;
    readonly causes: readonly Loss[];
    readonly summaries: Loss | null;
  },
): Totals {
  const { causes, summaries } = statement;
  const calls = statement.calls - statement.otherCalls;
  const losses = summaries ? [...causes, summaries] : causes;
  const cost = statement.cost ?? (calls > 0 ? Number.NaN : null);
  return { ...statement, cost, calls, plannedMs: 0, searchedCalls: calls, losses };
}

function list<Item>(latest: Item[], item: Item): void {
  if (latest.push(item) > MAX_LISTED) latest.shift();
}

function remarkOn({ number, path, status }: Outcome, cause: string): Remark {
  return { request: number, path: safe(path, 100), status, cause: safe(cause, 400) };
}

/** Keys are struck first, since clipping could leave half of one. */
function safe(text: string, maxChars: number): string {
  return clip(withoutSecrets(text).replace(/\s+/g, " "), maxChars);
}

/** Unless the lost tokens were unmarked, they were written again. */
function costBeyondRead({ cause, lostTokens }: Miss, usage: Usage, prices: Prices): number {
  const { input, cacheRead = input, cacheWrite = input } = prices;
  const written = cause !== "breakpointsMissing" && usage.cacheWrite !== null;
  return (lostTokens * ((written ? cacheWrite : input) - cacheRead)) / 1e6;
}
