// Anyone's agent, as `loop-bench gateway` saw it. That command measures, and this shows the result.

import { LOOP, metric } from "../../core/columns.ts";
import { bulletList, markdownCode, markdownText } from "../../core/markdown.ts";
import { counted, figure, moneyText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { type Table, tableOf, withoutEmptyColumns } from "../../core/table.ts";
import { missesIn, NO_PRICE } from "../sentences.ts";
import type { Suite } from "../suite.ts";
import { linesOn } from "./row.ts";

interface Finding {
  readonly title: string;
  readonly headline: string;
  readonly examples: readonly string[];
}

export const gatewaySuite: Suite = {
  name: "gateway",
  question: "What does your own agent spend, and which of its cache misses could be avoided?",
  command: "loop-bench gateway --out DIR",
  summary: (results) => [
    totalsTable(results),
    ...results.rows.flatMap((row) => [
      ...remarks(row, results),
      ...findings(row, results).flatMap(({ headline, examples }) => [
        `\n${headline}`,
        ...examples.map((example) => `  ${example}`),
      ]),
    ]),
  ],
  section: (results) => ({
    setting:
      "An agent that used `loop-bench gateway` as its base URL. " +
      markdownText(results.rows.flatMap((row) => remarks(row, results)).join(" ")),
    findings: results.rows
      .flatMap((row) => findings(row, results))
      .map(({ headline }) => markdownText(headline)),
    table: totalsTable(results),
    details: [
      {
        title: "Examples",
        blocks: results.rows
          .flatMap((row) => findings(row, results))
          .flatMap(({ title, examples }) =>
            examples.length > 0
              ? [`${markdownText(title)}:`, bulletList(examples.map(markdownCode))]
              : [],
          ),
      },
    ],
    limits: ["What the agent does between its calls is not seen."],
  }),
};

function totalsTable({ rows, provenance }: Results): Table {
  const table = tableOf(rows, [
    { ...LOOP, title: "Agent" },
    { title: "Calls", cell: ({ metrics }) => mean(metrics.modelCalls) },
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Cached", "cacheReadTokens"),
    metric("Hit rate", "cacheHitRate"),
    metric("Model call p50 ms", "callP50Ms"),
    metric("Model call p95 ms", "callP95Ms"),
    { title: "Cost", cell: ({ metrics }) => moneyText(metrics.cost, provenance.currency) },
  ]);
  return withoutEmptyColumns(table);
}

function remarks({ params, metrics }: Row, { provenance }: Results): string[] {
  const { runs, unreadCalls, callsWithoutUsage, avoidableMisses, modelCalls } = metrics;
  return [
    {
      simulated: `Simulated, on the ${params.profile} profile and the ${params.cache} cache: a script dictates the replies.`,
      recorded: `Recorded replies, ${params.profile === "recorded" ? "at their own pace" : `on the ${params.profile} profile`}, with the simulated ${params.cache} cache.`,
      live: `Live. Misses are judged by the rules of the ${params.cache} cache.`,
    }[provenance.source],
    metrics.unmatchedCalls &&
      `${counted(metrics.unmatchedCalls * (runs ?? 1), "call")} had no place in the recording, and got the simulator's answer.`,
    params.prices === "example" && "Costs are at that cache's example prices.",
    metrics.cost == null && metrics.inputTokens != null && NO_PRICE,
    runs !== 1 && `Calls, tokens, costs and misses are means over ${counted(runs ?? 0, "run")}.`,
    "Latency is that of one model call, and not of a turn: a user also waits for the agent's other calls and its tools.",
    unreadCalls &&
      `${counted(unreadCalls, "call")} had a form in which the gateway could not look for misses.`,
    callsWithoutUsage &&
      `${counted(callsWithoutUsage, "call")} came without token counts. Some servers report none, nor does a background response, nor a chat stream under --no-ask-usage.`,
    avoidableMisses === 0 && "No avoidable miss was found.",
    metrics.cacheHitRate === null &&
      modelCalls &&
      "No call reported cached tokens, so misses cannot be seen.",
  ].filter((remark) => typeof remark === "string");
}

function findings(row: Row, { provenance }: Results): Finding[] {
  const { runs, failedCalls, unreconciledCalls, otherCalls, otherTokens } = row.metrics;
  const about = (
    topic: string,
    title: string,
    count: number | null | undefined,
    what: string,
  ): Finding[] =>
    count
      ? [{ title, headline: `${counted(count, "call")} ${what}.`, examples: linesOn(topic, row) }]
      : [];
  const whole = (perRun: number | null | undefined): number =>
    Math.round((perRun ?? 0) * (runs ?? 1));
  const tokens = otherTokens ? `, with ${counted(whole(otherTokens), "token")},` : "";
  return [
    ...about("failed", "Failed calls", failedCalls, "failed"),
    ...about(
      "unreconciled",
      "Counts that do not add up",
      unreconciledCalls,
      "reported token counts that do not add up",
    ),
    ...about(
      "other",
      "Calls to other paths",
      whole(otherCalls),
      `to other paths${tokens} had no part in the table`,
    ),
    ...missFindings(row, provenance.currency),
  ];
}

function missFindings(row: Row, currency: string | undefined): Finding[] {
  return missesIn(row).map(({ cause, title, remedy, misses, lostTokens }) => {
    const cost = row.metrics[`${cause}LostCost`];
    const money = cost == null ? "" : ` and ${moneyText(cost, currency)}`;
    return {
      title,
      headline: `${title}: ${mean(misses)} ${misses === 1 ? "miss" : "misses"}, with about ${counted(lostTokens, "token")}${money} lost. ${remedy}`,
      examples: linesOn(cause, row),
    };
  });
}

function mean(value: number | null | undefined): string {
  return figure(value, Number.isInteger(value) ? 0 : 1);
}
