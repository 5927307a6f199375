import { LOOP, metric, param } from "../../../core/columns.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import { counted, figure, NO_FIGURE } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Section } from "../../../core/section.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";

export const STOCK = "langgraph-stock";

const SIMULATED =
  "A script dictates the replies, the length of the reasoning and the quality of a " +
  "summary: it keeps every fact that it is shown, in very few words. That is no evidence about real " +
  "models, and no answer is graded. Costs are at the cache model's example prices.";
const LIVE =
  "Each row is one task, so an answer is one sample. It is right if it holds every code. " +
  "A provider's cache cannot be emptied: the loop that goes second may read what the first wrote.";

const OWN_SUMMARISER =
  "`langgraph-stock` summarises with LangChain's `summarizationMiddleware`, at the same budget, and has no `trim`. " +
  "`ChatOpenAI` never sends reasoning back, so only its rows with reasoning dropped are like for like.";

export const NO_BUDGET =
  "`none` sets no budget. Our two loops then answer a refusal by halving the history and trying again, once in a call. " +
  "A loop without that recovery, such as `langgraph-stock`, ends at the first call that is refused.";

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
    metric("First at call", "firstOverflowCall"),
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
      NO_BUDGET,
      ...rows.filter((row) => !isUnrecovered(row)).flatMap(failure),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    table: {
      ...contextTable(results),
      notes: [
        "Facts left are those in the final request, as the gateway saw it. Trimming and summarising act before the window is full. " +
          "Dropped reasoning is removed from the history when its turn is over.",
      ],
    },
    details: [],
    limits: [
      live ? LIVE : SIMULATED,
      "The strategies of `handwritten` and `langgraph` are shared code, which each loop calls by its own means.",
      ...(rows.some(({ loop }) => loop === STOCK) ? [OWN_SUMMARISER] : []),
    ],
  };
}

function failure({ loop, params, note }: Row): string[] {
  const cell = markdownText(`${params.strategy}, reasoning ${params.reasoning}`);
  return note ? [`${markdownCode(loop)} failed under ${cell}: ${markdownText(note)}`] : [];
}

/** Without a budget, the stock loop ends at the first refusal. That is a result, and no fault of the run. */
export function isUnrecovered({ loop, params, metrics }: Row): boolean {
  return (
    loop === STOCK && params.strategy === "none" && Boolean(metrics.failures && metrics.overflows)
  );
}
