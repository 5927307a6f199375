import { equalJson } from "../../../../shared/text/strings.ts";
import { MISTAKES, TURNS } from "../../../../shared/workloads/conversation.ts";
import { LOOP, metric, param } from "../../../core/columns.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import { counted, figure, NO_FIGURE, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { total, where } from "../../../core/rows.ts";
import type { Block, Section } from "../../../core/section.ts";
import { hitRate } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { parityFindings } from "../../../suites/sentences.ts";

const SAME = "sent the same prompts and markers";
const UNMARKED = ["langgraph-stock", "langgraph-default"];
const OTHER_CLIENT =
  "Stock LangGraph and plain `createAgent` place no breakpoints because they call `ChatOpenAI`. LangChain has middleware that places them " +
  "for `ChatAnthropic`, which the `peers` suite measures as `langgraph-cache`.";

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
      ...parityFindings(results, true, "run", SAME),
    ],
    chart: "tokens",
    table: {
      ...headlineTable(rows),
      notes: [
        `Figures are per run. Input is uncached, written and read tokens together, and ${NO_FIGURE} means that the cache reports no writes.`,
      ],
    },
    details: [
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
      "The caches are models of providers' rules, and tokens are weighted by the list prices of one model that has each cache.",
      priceSentence(rows),
      ...(rows.some(({ loop }) => UNMARKED.includes(loop)) ? [OTHER_CLIENT] : []),
      "In a cold burst, the same prompts can get different hit rates by timing alone: a request that leaves late finds an early one answered.",
    ],
  };
}

function priceSentence(rows: readonly Row[]): string {
  const byCache = new Map(rows.map(({ params, metrics }) => [String(params.cache), metrics]));
  const lists = [...byCache].map(
    ([cache, { readPrice, writePrice, outputPrice }]) =>
      `${markdownCode(cache)} ${readPrice}, ${writePrice} and ${outputPrice}`,
  );
  return `Cost is in units of one uncached input token. A read, a written and an output token cost: ${lists.join("; ")}.`;
}

function delaysOf(rows: readonly Row[]): string {
  const levels = rows.map(
    ({ params }) =>
      `${params.profile} model at ${params.concurrency}${params.stream ? ", streamed" : ""}`,
  );
  return [...new Set(levels)].join("; ");
}

const CACHE: Column<Row> = {
  title: "Cache",
  align: "left",
  cell: cacheName,
};
const COST = metric("Cost", "costInInputTokens");
const RATES: Column<Row>[] = [
  metric("Hit rate", "cacheHitRate"),
  metric("Best possible", "bestHitRate"),
];
const TOKENS: Column<Row>[] = [
  metric("Input", "inputTokens"),
  metric("Uncached", "uncachedTokens"),
  metric("Written", "cacheWriteTokens"),
  metric("Read", "cacheReadTokens"),
  metric("Output", "outputTokens"),
];

function cacheName({ params: { cache, breakpoints } }: Row): string {
  return cache === "explicit"
    ? `${cache}, breakpoints ${breakpoints ? "on" : "off"}`
    : String(cache);
}

function lowestConcurrency(rows: readonly Row[]): number {
  return Math.min(...rows.map(({ params }) => Number(params.concurrency)));
}

/** The clean conversation from a cold start, at the lowest concurrency. */
export function headlineRows(rows: readonly Row[]): Row[] {
  const concurrency = lowestConcurrency(rows);
  return where(rows, { workload: "conversation", mistake: "none", start: "cold", concurrency });
}

export function headlineTable(rows: readonly Row[]): Table {
  return tableOf(merged(headlineRows(rows)), [CACHE, LOOP, ...TOKENS, ...RATES, COST]);
}

function fullTable(rows: readonly Row[]): Table {
  const conditions = [CACHE, param("At once", "concurrency"), param("Start", "start"), LOOP];
  const failed = rows.some(({ metrics }) => metrics.failures) ? [metric("Failed", "failures")] : [];
  return tableOf(merged(rows), [...conditions, ...TOKENS, ...RATES, COST, ...failed]);
}

/** Holds each of `shown` against the same row without the mistake, which is in `all`. */
function mistakesTable(shown: readonly Row[], all: readonly Row[]): Table {
  function against({ loop, params, metrics }: Row): string {
    const clean = where(all, { ...params, mistake: "none" }).find((row) =>
      loop.split(", ").includes(row.loop),
    );
    const [cost, base] = [metrics.costInInputTokens, clean?.metrics.costInInputTokens];
    return cost && base ? `${figure(cost / base, 2)}×` : NO_FIGURE;
  }
  const relative = { title: "Cost against no mistake", cell: against };
  const columns = [CACHE, param("Mistake", "mistake"), LOOP, ...TOKENS, ...RATES, COST, relative];
  return tableOf(merged(shown), columns);
}

/** Loops with the same figures under the same conditions share a line. */
export function merged(rows: readonly Row[]): Row[] {
  const groups = Map.groupBy(rows, ({ params }) => JSON.stringify(params));
  return [...groups.values()].flatMap((group) =>
    group.flatMap((row) => {
      const same = group.filter(({ metrics }) => equalJson(metrics, row.metrics));
      return same[0] === row ? { ...row, loop: same.map(({ loop }) => loop).join(", ") } : [];
    }),
  );
}

// The check against llama.cpp.

type Server = "simulator" | "llama";

export function isCheck({ params }: Row): boolean {
  return params.check !== undefined;
}

function checkBlocks(checks: readonly Row[]): Block[] {
  const skipped = checks.find(({ note }) => note)?.note;
  if (skipped) return [`The check against llama.cpp was skipped, since ${markdownText(skipped)}`];
  const rate = (rows: readonly Row[], server: Server): string =>
    percent(hitRateOf(rows, server), 1);
  return [
    "The simulator (`blocks` of one token) and llama.cpp were sent the same requests, one at a time. " +
      "llama.cpp's tiny model has a tokenizer of its own, so only shares compare. " +
      `In all, the simulator read ${rate(checks, "simulator")} from its cache, and llama.cpp ${rate(checks, "llama")}.`,
    tableOf(checks, [
      param("Traffic", "scene"),
      { title: "Call", cell: ({ params }) => String(params.call) },
      metric("Simulator: input", "simulatorInputTokens"),
      { title: "Simulator: read", cell: (row) => rate([row], "simulator") },
      metric("llama.cpp: input", "llamaInputTokens"),
      { title: "llama.cpp: read", cell: (row) => rate([row], "llama") },
    ]),
  ];
}

export function hitRateOf(rows: readonly Row[], server: Server): number {
  const input = total(rows, `${server}InputTokens`);
  return hitRate([{ input, cacheRead: total(rows, `${server}ReadTokens`) }]) ?? 0;
}
