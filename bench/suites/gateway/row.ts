import type { Row } from "../../core/results.ts";
import { ratio, sum } from "../../core/statistics.ts";
import type { MissGroup, Statement } from "../../gateway/diagnosis/account.ts";
import { CAUSE_NAMES } from "../../gateway/diagnosis/causes.ts";

export interface Session {
  /** Stands where a loop's name does, so that a budget can select it. */
  readonly name: string;
  /** How many tasks the agent ran. Sums are divided by it, as the debate's are. */
  readonly runs: number;
  readonly params: Row["params"];
}

const EXAMPLES_PER_CAUSE = 3;

/** Its note has a line for each of the largest misses, which starts with the cause's name. */
export function rowOf(statement: Statement, { name, runs, params }: Session): Row {
  const { usage, latency, causes, cost } = statement;
  const perRun = (total: number | null): number | null => ratio(total, runs);
  // Without cached counts no miss can be seen, and a budget must not take that for none.
  const lost = (groups: readonly MissGroup[], of: (group: MissGroup) => number): number | null =>
    usage.cacheRead === null ? null : perRun(sum(groups.map(of)));
  const losses = (groups: readonly MissGroup[]): Row["metrics"] => ({
    Misses: lost(groups, ({ count }) => count),
    LostTokens: lost(groups, ({ lostTokens }) => lostTokens),
    LostCost: cost === null ? null : lost(groups, ({ lostCost }) => lostCost ?? 0),
  });
  const byCause = CAUSE_NAMES.flatMap((cause) =>
    Object.entries(losses(causes.filter((group) => group.cause === cause))).map(
      ([metric, value]) => [cause + metric, value],
    ),
  );
  const all = losses(causes);
  return {
    loop: name,
    params,
    metrics: {
      runs,
      failedCalls: statement.failedCalls,
      callsWithoutUsage: statement.callsWithoutUsage,
      modelCalls: perRun(statement.calls),
      unmatchedCalls: perRun(statement.unmatchedCalls),
      inputTokens: perRun(usage.input),
      outputTokens: perRun(usage.output),
      cacheReadTokens: perRun(usage.cacheRead),
      cacheWriteTokens: perRun(usage.cacheWrite),
      cacheHitRate: statement.cacheHitRate,
      cacheReportShare: statement.cacheReportShare,
      cost: perRun(cost),
      callP50Ms: latency.p50Ms,
      callP95Ms: latency.p95Ms,
      callP99Ms: latency.p99Ms,
      avoidableMisses: all.Misses,
      lostTokens: all.LostTokens,
      lostCost: all.LostCost,
      ...Object.fromEntries(byCause),
    },
    note: causes.flatMap(examplesOf).join("\n") || undefined,
  };
}

function examplesOf({ cause, misses }: MissGroup): string[] {
  return misses
    .toSorted((a, b) => b.lostTokens - a.lostTokens)
    .slice(0, EXAMPLES_PER_CAUSE)
    .map(({ request, closestRequest, place, excerpts, lostTokens }) => {
      const what =
        cause === "breakpointsMissing"
          ? `It repeats request ${closestRequest} up to ${place}: ${excerpts.request}`
          : `It first differs from request ${closestRequest} at ${place}: ${excerpts.closest} became ${excerpts.request}`;
      return `${cause} Request ${request} lost ${lostTokens} tokens. ${what}`;
    });
}
