// Reads the ledgers of several gateways, and adds them up.
import { z } from "zod";
import { addUsage, NO_USAGE } from "../../shared/agent/usage.ts";
import { InputError } from "../../shared/input-error.ts";
import { readTextFile, textChunks } from "../../shared/text/files.ts";
import { parseJson } from "../../shared/text/strings.ts";
import type { Metrics } from "../core/metrics.ts";
import { counted } from "../core/numbers.ts";
import { type CacheReport, hitRate, percentile, ratio, sum } from "../core/statistics.ts";
import { checkStored } from "../core/version.ts";
import { LEDGER_FORMAT } from "../gateway/account.ts";
import { CAUSE_NAMES } from "../gateway/diagnosis/causes.ts";
import type { Span } from "./segments.ts";

const MAX_BYTES = 64 * 2 ** 20;
const tokens = z.number().nullable();
const MissesSchema = z.object({
  cause: z.enum(CAUSE_NAMES),
  count: z.number(),
  lostTokens: z.number(),
});

/** The part of a `Statement` that can be added up. */
const LedgerSchema = z.object({
  format: z.literal(LEDGER_FORMAT),
  id: z.string(),
  profile: z.string(),
  span: z.object({ firstAt: z.number(), lastAt: z.number() }).nullish(),
  models: z.array(z.string()),
  calls: z.number(),
  otherCalls: z.number(),
  failedCalls: z.number(),
  callsWithoutUsage: z.number(),
  unreconciledCalls: z.number(),
  unreadCalls: z.number(),
  unmatchedCalls: z.number(),
  answers: z.number(),
  servedMs: z.number(),
  lateP95Ms: z.number().nullable(),
  usage: z.object({ input: tokens, output: tokens, cacheRead: tokens, cacheWrite: tokens }),
  cacheReports: z.object({ input: z.number(), cacheRead: z.number() }).optional(),
  cacheHitRate: z.number().nullable(),
  cacheReportShare: z.number().nullable(),
  causes: z.array(MissesSchema),
  summaries: MissesSchema.nullable(),
  failures: z.array(z.object({ cause: z.string() })),
});

export type Ledger = z.output<typeof LedgerSchema> & { readonly path: string };

/** Gives undefined for a file of another kind. */
export function readLedger(path: string): Ledger | undefined {
  const [opening = ""] = textChunks(path, "file", Number.POSITIVE_INFINITY, { mayBeCutOff: true });
  // A tool such as jq may have sorted the keys. Every line of k6 names a metric.
  if (!/"(format|answers)"\s*:/.test(opening) || /"metric"\s*:/.test(opening)) return undefined;
  const ledger = checkStored(LedgerSchema, parseJson(readTextFile(path, "ledger", MAX_BYTES)), {
    name: `the ledger ${path}`,
    format: LEDGER_FORMAT,
    remedy: "Name a gateway's ledger.json, or what its /ledger gave.",
  });
  return { ...ledger, path };
}

export function checkLedgers(ledgers: readonly Ledger[], test: Span): void {
  const stale = ledgers.find(
    ({ span }) => span && (span.lastAt < test.firstAt || span.firstAt > test.lastAt),
  );
  if (stale) {
    throw new InputError(
      `${stale.path} has no call from the time in which k6 ran. Name the ledgers of this test, and check that the machines' clocks agree.`,
    );
  }
  if (new Set(ledgers.map(({ id }) => id)).size < ledgers.length) {
    throw new InputError(
      "two ledgers are of the same gateway, and would count its calls twice. Keep the later one.",
    );
  }
  const profiles = [...new Set(ledgers.map(({ profile }) => profile))];
  if (profiles.length > 1) {
    throw new InputError(
      `the gateways ran on different profiles (${profiles.join(", ")}). Start them all with the same flags.`,
    );
  }
}

/** A sentence on the calls that the gateways refused or failed, if there were any. */
export function failedCallsIn(ledgers: readonly Ledger[]): string | undefined {
  const count = sum(ledgers.map(({ failedCalls }) => failedCalls));
  if (count === 0) return undefined;
  const cause = ledgers.flatMap(({ failures }) => failures).at(-1)?.cause;
  return `${counted(count, "call")} failed at the gateways.${cause ? ` One of them: ${cause}` : ""}`;
}

/** Calls, tokens and misses are means over `runs`, as in the workload suite. */
export function ledgerMetrics(ledgers: readonly Ledger[], runs: number): Metrics {
  const total = (of: (ledger: Ledger) => number): number => sum(ledgers.map(of));
  const usage = ledgers.map((ledger) => ledger.usage).reduce(addUsage, NO_USAGE);
  const calls = total((ledger) => ledger.calls - ledger.otherCalls);
  const misses = ledgers.flatMap(({ causes }) => causes);
  const unreadCalls = total((ledger) => ledger.unreadCalls);
  // Without cached counts no miss can be seen, and a budget must not take that for none.
  const seesMisses = usage.cacheRead !== null && unreadCalls === 0;
  const metrics: Metrics = {
    modelCalls: calls / runs,
    unmatchedCalls: total((ledger) => ledger.unmatchedCalls) / runs,
    failedCalls: total((ledger) => ledger.failedCalls),
    callsWithoutUsage: total((ledger) => ledger.callsWithoutUsage),
    unreconciledCalls: total((ledger) => ledger.unreconciledCalls),
    unreadCalls,
    inputTokens: ratio(usage.input, runs),
    outputTokens: ratio(usage.output, runs),
    cacheReadTokens: ratio(usage.cacheRead, runs),
    cacheWriteTokens: ratio(usage.cacheWrite, runs),
    cacheHitRate: usage.cacheRead === 0 ? 0 : hitRate(ledgers.map(cacheReportOf)),
    cacheReportShare: ratio(total(callsWithCacheCounts), calls),
    avoidableMisses: seesMisses ? sum(misses.map(({ count }) => count)) / runs : null,
    lostTokens: seesMisses ? sum(misses.map(({ lostTokens }) => lostTokens)) / runs : null,
    modelMsPerCall: ratio(
      total((ledger) => ledger.servedMs),
      calls,
    ),
    // This is that of the latest gateway, as one alone can be the bottleneck.
    gatewayLateP95Ms: percentile(
      ledgers.flatMap(({ lateP95Ms }) => lateP95Ms ?? []),
      100,
    ),
  };
  const groups = [...misses, ...ledgers.flatMap(({ summaries }) => summaries ?? [])];
  for (const [cause, own] of Map.groupBy(groups, (miss) => miss.cause)) {
    metrics[`${cause}Misses`] = sum(own.map(({ count }) => count)) / runs;
    metrics[`${cause}LostTokens`] = sum(own.map(({ lostTokens }) => lostTokens)) / runs;
  }
  return metrics;
}

function callsWithCacheCounts({ cacheReportShare, calls, otherCalls }: Ledger): number {
  return Math.round((cacheReportShare ?? 0) * (calls - otherCalls));
}

/**
 * A ledger without `cacheReports` gives them by its hit rate. A rate of zero tells nothing of the
 * input, which is then unknown unless every answered call reported its cache.
 */
function cacheReportOf(ledger: Ledger): CacheReport {
  const { cacheReports, cacheHitRate, usage } = ledger;
  if (cacheReports) return cacheReports;
  if (cacheHitRate) return { ...usage, input: Math.round((usage.cacheRead ?? 0) / cacheHitRate) };
  const answered = ledger.calls - ledger.otherCalls - ledger.failedCalls - ledger.callsWithoutUsage;
  return callsWithCacheCounts(ledger) >= answered ? usage : { ...usage, input: Number.NaN };
}
