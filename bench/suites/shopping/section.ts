import { GRADES } from "../../../shared/workloads/shopping/wishes.ts";
import { LOOP, metric, param } from "../../core/columns.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import type { MetricName } from "../../core/metrics.ts";
import { counted, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { sum } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { conditions, parityFinding, rateText, tieFinding } from "../sentences.ts";

export const OUTCOMES: MetricName[] = [
  ...GRADES,
  "runaways",
  "steps",
  "repeatedCalls",
  "wastedTokens",
];

export const SCRIPTED =
  "The script dictates every recommendation, and every difference between the setups: it checks prices twice when the descriptions are vague, " +
  "waits for ever for a sold-out offer when the instruction to stop is absent, and obeys the guard at once. " +
  "The rows show that the suite counts such habits, and are no evidence that a real model has them.";
const LIVE =
  "Each task is tried once in each setup, so a small gap between setups or loops may be chance.";

export function shoppingTable({ rows }: Results): Table {
  const rate = (title: string, name: MetricName): Column<Row> => ({
    title,
    cell: ({ metrics }) => rateText(metrics[name], metrics.runs),
  });
  return tableOf(rows, [
    param("Told to stop", "stopInstruction"),
    param("Descriptions", "descriptions"),
    param("Guard", "guard"),
    LOOP,
    rate("Best", "best"),
    metric("Acceptable", "acceptable"),
    metric("Wrong", "wrong"),
    metric("Failed", "failed"),
    rate("Runaways", "runaways"),
    metric("Steps", "steps"),
    metric("Repeats", "repeatedCalls"),
    {
      title: "Tokens",
      cell: ({ metrics: { inputTokens: input, outputTokens: output } }) =>
        figure(input == null || output == null ? null : input + output),
    },
    metric("Wasted", "wastedTokens"),
  ]);
}

export function shoppingSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  const total = (name: MetricName): string =>
    figure(sum(rows.map(({ metrics }) => metrics[name] ?? 0)));
  return {
    setting:
      "An agent looks for the cheapest offer that has no plastic, is in stock and is within a budget, and decides for itself when it has enough. " +
      "Its recommendation is graded against a model-written catalogue of invented shops. " +
      `The guard tells it when it repeats an identical call. ${conditions(results)}`,
    findings: [
      `${live ? "In this sample" : "As scripted"}, over all setups and loops, ${total("best")} of ${total("runs")} tasks found the best offer, and ${total("runaways")} ran away.`,
      ...tieFinding(rows, OUTCOMES),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    details: [
      {
        title: "Each setup on each loop",
        blocks: [
          "Rates have Wilson's 95% interval. Steps, repeats and tokens are means per task. " +
            `A runaway was still calling tools after ${counted(Number(rows[0]?.params.maxSteps), "step")}. It has failed, as has an answer with no recommendation. ` +
            "Wasted are all tokens of a runaway, and in other runs those of the steps that only repeated earlier calls.",
          shoppingTable(results),
        ],
      },
      {
        title: "What fell short",
        blocks: rows.flatMap(faults).map((text) => (live ? text : `As scripted, ${text}`)),
      },
    ],
    limits: [live ? LIVE : SCRIPTED],
  };
}

function faults({ loop, params, note }: Row): string[] {
  const setup = `instruction ${params.stopInstruction}, ${params.descriptions} descriptions, guard ${params.guard}`;
  return note
    ? [`${markdownCode(loop)} fell short with ${markdownText(`${setup} (${note})`)}.`]
    : [];
}
