import { LOOP, metric, param } from "../../core/columns.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { counted, figure, NO_FIGURE } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { conditions, parityFinding } from "../sentences.ts";

const SIMULATED =
  "A script dictates the replies, the length of the reasoning and the quality of a " +
  "summary: it keeps every fact that it is shown, in very few words. That is no evidence about real " +
  "models, and no answer is graded. Costs are at the cache model's example prices.";
const LIVE =
  "Each row is one task, so an answer is one sample. It is right if it holds every code. " +
  "A provider's cache cannot be emptied: the loop that goes second may read what the first wrote.";

export function contextTable({ rows, provenance }: Results): Table {
  const answer: Column<Row> = {
    title: "Answer",
    cell: ({ metrics }) => ["wrong", "right"][metrics.answerCorrect ?? -1] ?? NO_FIGURE,
  };
  return tableOf(rows, [
    param("Strategy", "strategy"),
    param("Reasoning", "reasoning"),
    LOOP,
    metric("Calls", "modelCalls"),
    metric("Refused", "overflows"),
    metric("Summaries", "summaries"),
    metric("Input", "inputTokens"),
    metric("Output", "outputTokens"),
    metric("Hit rate", "cacheHitRate"),
    metric("Cost", "cost"),
    {
      title: "Facts left",
      cell: ({ metrics: { failures, factsInFinalRequest: left, factsPlanted } }) =>
        failures ? "failed" : `${figure(left)}/${figure(factsPlanted)}`,
    },
    ...(provenance.source === "live" ? [answer] : []),
  ]);
}

export function contextSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const { days, windowTokens, cache } = rows[0]?.params ?? {};
  const live = provenance.source === "live";
  return {
    setting:
      `An agent reads a report on each of ${counted(Number(days), "day")}, and is then asked for facts from the first ones. ` +
      `The gateway refuses a prompt over ${counted(Number(windowTokens), "token")}. ${conditions(results)}` +
      (live ? "" : ` The cache is ${markdownCode(String(cache))}.`),
    findings: [
      ...strategyFindings(rows).map(
        (text) => `${live ? "In this sample" : "As scripted"}, ${text}`,
      ),
      unmanaged(rows),
      ...rows.flatMap(failure),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    details: [
      {
        title: "Each strategy on each loop",
        blocks: [
          "Facts left are those in the final request, as the gateway saw it. `trim` and `summarise` act before the window is full. " +
            "Dropped reasoning is removed from the history when its turn is over.",
          contextTable(results),
        ],
      },
    ],
    limits: [
      live ? LIVE : SIMULATED,
      "The strategies are shared code, which each loop calls by its own means. LangChain's own summarising middleware is not measured.",
    ],
  };
}

/** On the first loop, with its reasoning kept. */
function strategyFindings(rows: readonly Row[]): string[] {
  const own = rows.filter(
    ({ loop, params, metrics }) =>
      loop === rows[0]?.loop && params.reasoning === "kept" && !metrics.failures,
  );
  const outcomes = own.map(
    ({ params, metrics }) =>
      `${markdownCode(String(params.strategy))} keeps ${figure(metrics.factsInFinalRequest)} of ${counted(metrics.factsPlanted ?? 0, "fact")} for ${figure(metrics.inputTokens)} input tokens`,
  );
  return own[0]
    ? [`on ${markdownCode(own[0].loop)} with reasoning kept, ${outcomes.join("; ")}.`]
    : [];
}

export function unmanaged(rows: readonly Row[]): string {
  const calls = rows.flatMap(({ params, metrics }) =>
    params.strategy === "none" ? (metrics.firstOverflowCall ?? []) : [],
  );
  const meaning =
    "`none` sets no budget, but a loop that is refused halves its history and tries again, once in a call.";
  if (calls.length === 0) return `${meaning} No prompt was refused here.`;
  const range = [...new Set([Math.min(...calls), Math.max(...calls)])].join(" to ");
  return `${meaning} Without that, the task would have ended in an error at call ${range}.`;
}

function failure({ loop, params, note }: Row): string[] {
  const cell = markdownText(`${params.strategy}, reasoning ${params.reasoning}`);
  return note ? [`${markdownCode(loop)} failed under ${cell}: ${markdownText(note)}`] : [];
}
