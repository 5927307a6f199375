// Anyone's agent, as `loop-bench gateway` saw it. That command measures, and this shows the result.

import { LOOP, metric } from "../core/columns.ts";
import { bulletList, markdownCode, markdownText } from "../core/markdown.ts";
import { counted, figure } from "../core/numbers.ts";
import type { Results, Row } from "../core/results.ts";
import { ratio, sum } from "../core/statistics.ts";
import { type Table, tableOf } from "../core/table.ts";
import type { MissGroup, Statement } from "../gateway/diagnosis/account.ts";
import { CAUSE_NAMES, CAUSES } from "../gateway/diagnosis/causes.ts";
import type { Suite } from "./suite.ts";

interface Finding {
  readonly title: string;
  readonly headline: string;
  readonly examples: readonly string[];
}

const COST_DECIMALS = 6;

export const gatewaySuite: Suite = {
  question: "What does your own agent spend, and which of its cache misses could be avoided?",
  command: "loop-bench gateway --out DIR",
  summary: (results) => [
    totalsTable(results.rows),
    ...results.rows.flatMap((row) => [
      ...remarks(row, results),
      ...findings(row).flatMap(({ headline, examples }) => [
        `\n${headline}`,
        ...examples.map((example) => `  ${example}`),
      ]),
    ]),
  ],
  section: (results) => ({
    setting:
      "An agent that used `loop-bench gateway` as its base URL. " +
      markdownText(results.rows.flatMap((row) => remarks(row, results)).join(" ")),
    findings: results.rows.flatMap(findings).map(({ headline }) => markdownText(headline)),
    table: totalsTable(results.rows),
    details: [
      {
        title: "Examples of the misses",
        blocks: results.rows
          .flatMap(findings)
          .flatMap(({ title, examples }) =>
            examples.length > 0
              ? [`${markdownText(title)}:`, bulletList(examples.map(markdownCode))]
              : [],
          ),
      },
    ],
    limits: [
      "Latency is that of one call, at the gateway. What the agent does between calls is not seen.",
    ],
  }),
};

function totalsTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    { ...LOOP, title: "Agent" },
    { title: "Calls", cell: ({ metrics }) => mean(metrics.modelCalls) },
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Cached", "cacheReadTokens"),
    metric("Hit rate", "cacheHitRate"),
    metric("p50 ms", "callP50Ms"),
    metric("p95 ms", "callP95Ms"),
    metric("Cost", "cost", COST_DECIMALS),
  ]);
}

function remarks({ params, metrics }: Row, { provenance }: Results): string[] {
  const { runs, failedCalls, callsWithoutUsage, avoidableMisses, modelCalls } = metrics;
  return [
    {
      simulated: `Simulated, on the ${params.profile} profile and the ${params.cache} cache: a script dictates the replies.`,
      recorded: `Recorded replies, ${params.profile === "recorded" ? "at their own pace" : `on the ${params.profile} profile`}, with the simulated ${params.cache} cache.`,
      live: `Live. Misses are judged by the rules of the ${params.cache} cache.`,
    }[provenance.source],
    metrics.unmatchedCalls &&
      `${counted(metrics.unmatchedCalls * (runs ?? 1), "call")} had no place in the recording, and got the simulator's answer.`,
    params.prices === "example" && "Costs are at that cache's example prices.",
    params.prices === "unknown" && "For costs, set LLM_PRICE_INPUT and LLM_PRICE_OUTPUT.",
    runs !== 1 && `Calls, tokens, costs and misses are means over ${counted(runs ?? 0, "run")}.`,
    failedCalls && `${counted(failedCalls, "call")} failed.`,
    callsWithoutUsage &&
      `${counted(callsWithoutUsage, "call")} came without token counts. A stream needs stream_options.include_usage.`,
    avoidableMisses === 0 && "No avoidable miss was found.",
    avoidableMisses === null &&
      modelCalls &&
      "No call reported cached tokens, so misses cannot be seen.",
  ].filter((remark) => typeof remark === "string");
}

function findings({ metrics, note = "" }: Row): Finding[] {
  const lostTokens = (cause: string): number => metrics[`${cause}LostTokens`] ?? 0;
  return CAUSE_NAMES.filter(lostTokens)
    .sort((a, b) => lostTokens(b) - lostTokens(a))
    .map((cause) => {
      const { title, remedy } = CAUSES[cause];
      const [misses, cost] = [metrics[`${cause}Misses`], metrics[`${cause}LostCost`]];
      const money = cost == null ? "" : ` and ${figure(cost, COST_DECIMALS)} in cost`;
      return {
        title,
        headline: `${title}: ${mean(misses)} ${misses === 1 ? "miss" : "misses"}, with about ${counted(lostTokens(cause), "token")}${money} lost. ${remedy}`,
        examples: note
          .split("\n")
          .flatMap((line) => (line.startsWith(`${cause} `) ? line.slice(cause.length + 1) : [])),
      };
    });
}

function mean(value: number | null | undefined): string {
  return figure(value, Number.isInteger(value) ? 0 : 1);
}

export interface Session {
  /** Stands where a loop's name does, so that a budget can select it. */
  readonly name: string;
  /** How many tasks the agent ran. Sums are divided by it, as the debate's are. */
  readonly runs: number;
  readonly params: Row["params"];
}

const EXAMPLES_PER_CAUSE = 3;

/** The row's note has a line for each of the largest misses, which starts with the cause's name. */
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
