// Reads the ledgers of several gateways, and adds them up.
import { z } from "zod";
import { InputError } from "../../shared/input-error.ts";
import { readTextFile, textChunks } from "../../shared/text/files.ts";
import { parseJson } from "../../shared/text/strings.ts";
import { type Metrics, only } from "../core/metrics.ts";
import { counted } from "../core/numbers.ts";
import { ownPricesIn, readSettings } from "../core/settings.ts";
import { percentile, sum } from "../core/statistics.ts";
import { checkStored } from "../core/version.ts";
import { LEDGER_FORMAT, totalsOfStatement } from "../gateway/account.ts";
import { CAUSE_NAMES } from "../gateway/diagnosis/causes.ts";
import {
  metricsOf,
  missMetricsOf,
  NO_TOTALS,
  sumTotals,
  type Totals,
  USAGE_METRICS,
} from "../gateway/totals.ts";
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
  closingCalls: z.number().default(0),
  answers: z.number(),
  servedMs: z.number(),
  cost: z.number().nullish(),
  currency: z.string().optional(),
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
  const { currency } = ownPricesIn(readSettings());
  const totals = sumTotals(
    ledgers.map((one) =>
      totalsOfStatement({
        ...one,
        cost: (one.currency === currency && one.cost) || null,
        cacheReports: cacheReportsOf(one),
      }),
    ),
  );
  return {
    ...only(metricsOf(totals, runs), [
      ...USAGE_METRICS,
      "cacheReportShare",
      "unmatchedCalls",
      "callsWithoutUsage",
      "unreadCalls",
      "modelMsPerCall",
      ...missMetricsOf(totals),
    ]),
    // With no cached token the rate is zero, even where an old ledger leaves its input unknown.
    ...(totals.usage.cacheRead === 0 && { cacheHitRate: 0 }),
    failedCalls: sum(ledgers.map(({ failedCalls }) => failedCalls)),
    unreconciledCalls: sum(ledgers.map(({ unreconciledCalls }) => unreconciledCalls)),
    // This is that of the latest gateway, as one alone can be the bottleneck.
    gatewayLateP95Ms: percentile(
      ledgers.flatMap(({ lateP95Ms }) => lateP95Ms ?? []),
      100,
    ),
  };
}

/**
 * A ledger without `cacheReports` gives them by its hit rate. A rate of zero tells nothing of the
 * input, which is then unknown unless every answered call reported its cache.
 */
function cacheReportsOf(ledger: Ledger): Totals["cacheReports"] {
  const { cacheReports, cacheReportShare, cacheHitRate, usage } = ledger;
  const modelCalls = ledger.calls - ledger.otherCalls;
  const calls = Math.round((cacheReportShare ?? 0) * modelCalls);
  if (cacheReports) return { ...cacheReports, calls };
  const { input, cacheRead } = usage;
  if (input === null || cacheRead === null) return NO_TOTALS.cacheReports;
  if (cacheHitRate) return { calls, cacheRead, input: Math.round(cacheRead / cacheHitRate) };
  const answered = modelCalls - ledger.failedCalls - ledger.callsWithoutUsage;
  return { calls, cacheRead, input: calls >= answered ? input : Number.NaN };
}
