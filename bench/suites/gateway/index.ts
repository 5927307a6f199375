// Anyone's agent, as `loop-bench gateway` saw it. That command measures, and this shows the result.

import { CAUSE_NAMES, CAUSES } from "../../diagnosis/causes.ts";
import { bulletList, markdownCode, markdownText } from "../../report/markdown.ts";
import { counted, figure, percent } from "../../report/numbers.ts";
import { metric } from "../../report/rows.ts";
import { markdownTable, type Table, tableOf, terminalTable } from "../../report/table.ts";
import type { Results, Row } from "../../results/format.ts";
import type { Suite } from "../suite.ts";

interface Finding {
  readonly headline: string;
  readonly examples: readonly string[];
}

const COST_DECIMALS = 6;

export const gatewaySuite: Suite = {
  question: "What does your own agent spend, and which of its cache misses could be avoided?",
  summary: (results) => [
    terminalTable(totalsTable(results.rows)),
    ...results.rows.flatMap((row) => [
      ...remarks(row, results),
      ...findings(row).flatMap(({ headline, examples }) => [
        `\n${headline}`,
        ...examples.map((example) => `  ${example}`),
      ]),
    ]),
  ],
  section: (results) => [
    "An agent that used `loop-bench gateway` as its base URL. Latency is that of one call, at the gateway.",
    markdownTable(totalsTable(results.rows)),
    ...results.rows.flatMap((row) => [
      markdownText(remarks(row, results).join(" ")),
      ...findings(row).flatMap(({ headline, examples }) => [
        markdownText(headline),
        bulletList(examples.map(markdownCode)),
      ]),
    ]),
  ],
};

function totalsTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    { title: "Agent", align: "left", cell: ({ loop }) => loop },
    { title: "Calls", cell: ({ metrics }) => mean(metrics.modelCalls) },
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Cached", "cacheReadTokens"),
    { title: "Hit rate", cell: ({ metrics }) => percent(metrics.cacheHitRate, 1) },
    metric("p50 ms", "callP50Ms", 1),
    metric("p95 ms", "callP95Ms", 1),
    metric("Cost", "cost", COST_DECIMALS),
  ]);
}

function remarks({ params, metrics }: Row, { provenance }: Results): string[] {
  const { runs, failedCalls, callsWithoutUsage, avoidableMisses, modelCalls } = metrics;
  return [
    provenance.source === "simulated"
      ? `Simulated, on the ${params.profile} profile and the ${params.cache} cache: a script dictates the replies.`
      : `Live. Misses are judged by the rules of the ${params.cache} cache.`,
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
