import { MISTAKES, TURNS } from "../../../shared/workloads/conversation.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import type { MetricName } from "../../core/metrics.ts";
import { counted, figure, NO_FIGURE } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import { ON_PAR } from "../../runner/parity.ts";
import { parityFindings } from "../sentences.ts";
import { agreementSentences, agreementTable, isCheck } from "./agreement.ts";
import {
  fullTable,
  headlineRows,
  headlineTable,
  lowestConcurrency,
  mistakesTable,
} from "./tables.ts";

const TARGET_POINTS = 2;
const SAME = "sent the same prompts and markers";

export function cacheSection(results: Results): Section {
  const rows = results.rows.filter((row) => !isCheck(row));
  const checks = results.rows.filter(isCheck);
  const clean = where(rows, { mistake: "none" });
  const mistaken = rows.filter((row) => !clean.includes(row));
  const failed = rows.filter(({ metrics }) => metrics.failures);
  const meanings = Object.entries(MISTAKES).map(([name, what]) => `${markdownCode(name)}, ${what}`);
  return {
    setting: `A cache changes the price of tokens, and not their number. The task is a scripted conversation of ${TURNS} turns with tools, ${figure(lowestConcurrency(rows))} at once, from a cold cache. **Simulated.**`,
    findings: [
      ...failed
        .slice(0, 1)
        .map(
          ({ note = "" }) =>
            `**Runs failed in ${counted(failed.length, "row")}**, whose figures are too low. The first: ${markdownText(note)}`,
        ),
      ...breakpointSentences(headlineRows(rows)),
      ...targetSentence(clean),
      ...parityFindings(results, true, "run", SAME),
    ],
    chart: "tokens",
    details: [
      {
        title: "Tokens and cost of the conversation",
        blocks: [
          `Figures are per run. Input is uncached, written and read tokens together, and ${NO_FIGURE} means that the cache reports no writes.`,
          headlineTable(rows),
        ],
      },
      {
        title: "The usual mistakes",
        blocks: [
          `The same conversation with one mistake: ${meanings.join("; ")}. A mistake lowers the best possible rate too, since the fault is in the traffic.`,
          mistakesTable(mistaken, rows),
        ],
      },
      ...["conversation", "debate"].map((workload) => ({
        title: `The ${workload}, in every condition (${delaysOf(clean)})`,
        blocks: [fullTable(where(clean, { workload }))],
      })),
      {
        title: "Parity where it is only reported",
        blocks: parityFindings(results, false, "run", SAME),
      },
      { title: "The check against llama.cpp", blocks: checkBlocks(checks) },
    ],
    limits: [
      "The caches are models of providers' rules, and the prices are examples.",
      priceSentence(rows),
      ...burstSentence(clean),
    ],
  };
}

function checkBlocks(checks: readonly Row[]): Block[] {
  if (checks.length === 0) return [];
  const skipped = checks.some(({ note }) => note);
  return [agreementSentences(checks), ...(skipped ? [] : [agreementTable(checks)])];
}

function priceSentence(rows: readonly Row[]): string {
  const byCache = new Map(rows.map(({ params, metrics }) => [String(params.cache), metrics]));
  const lists = [...byCache].map(
    ([cache, { readPrice, writePrice, outputPrice }]) =>
      `${markdownCode(cache)} ${readPrice}, ${writePrice} and ${outputPrice}`,
  );
  return `Cost is in units of one uncached input token. A read, a written and an output token cost: ${lists.join("; ")}.`;
}

function breakpointSentences(headline: readonly Row[]): string[] {
  const [on] = where(headline, { cache: "explicit", breakpoints: true });
  if (!on) return [];
  const off = where(headline, { cache: "explicit", breakpoints: false });
  const times = (row: Row, metric: MetricName): string =>
    `${figure((row.metrics[metric] ?? 0) / (on.metrics[metric] ?? 0), 2)}×`;
  return off
    .filter(({ loop }) => loop === on.loop || loop === "langgraph-default")
    .map((row) => {
      const who =
        row.loop === on.loop
          ? `Over ${TURNS} turns on ${markdownCode("explicit")}, ${markdownCode(row.loop)} without breakpoints`
          : `${markdownCode(row.loop)}, which places none,`;
      return `${who} sends ${times(row, "inputTokens")} the input tokens of ${markdownCode(on.loop)} with breakpoints, at ${times(row, "costInInputTokens")} the cost.`;
    });
}

function targetSentence(clean: readonly Row[]): string[] {
  const marked = where(clean, { workload: "conversation", breakpoints: true });
  if (marked.length === 0) return [];
  const gapOf = ({ metrics }: Row): number =>
    100 * ((metrics.bestHitRate ?? 1) - (metrics.cacheHitRate ?? 0));
  const worst = [...Map.groupBy(marked, ({ loop }) => loop).values()].map((own) =>
    own.reduce((a, b) => (gapOf(b) > gapOf(a) ? b : a)),
  );
  const gaps = worst.map(
    (row) =>
      `${figure(gapOf(row), 2)} points on ${markdownCode(row.loop)} (${markdownText(`${row.params.start}, ${row.params.concurrency}`)} at once)`,
  );
  const met = marked.every((row) => gapOf(row) <= TARGET_POINTS && !row.metrics.failures);
  return [
    `With breakpoints, the conversation's hit rate falls short of the best possible by at most ${gaps.join(" and ")}. The target of ${TARGET_POINTS} points is ${met ? "met" : "missed"}.`,
  ];
}

function burstSentence(clean: readonly Row[]): string[] {
  const bursts = where(clean, { start: "cold" }).filter(
    ({ loop, params }) => Number(params.concurrency) > 1 && ON_PAR.some((name) => name === loop),
  );
  const pairs = Map.groupBy(bursts, ({ params }) => JSON.stringify(params)).values();
  const gaps = [...pairs].map(([a, b = a]) =>
    Math.abs((a?.metrics.cacheHitRate ?? 0) - (b?.metrics.cacheHitRate ?? 0)),
  );
  const points = 100 * Math.max(0, ...gaps);
  if (points === 0) return [];
  return [
    `In a cold burst, the same prompts get hit rates up to ${figure(points, 2)} points apart, by timing alone: a request that leaves late finds an early one answered.`,
  ];
}

function delaysOf(rows: readonly Row[]): string {
  const levels = rows.map(
    ({ params }) =>
      `${params.profile} model at ${params.concurrency}${params.stream ? ", streamed" : ""}`,
  );
  return [...new Set(levels)].join("; ");
}
