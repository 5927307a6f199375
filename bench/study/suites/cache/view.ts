import { equalJson } from "../../../../shared/text/strings.ts";
import { MISTAKES, TURNS } from "../../../../shared/workloads/conversation.ts";
import { LOOP, metric, param } from "../../../core/columns.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { total, where } from "../../../core/rows.ts";
import type { Block, Section } from "../../../core/section.ts";
import { hitRate, ratio } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { ON_PAR } from "../../../runner/parity.ts";
import { parityFindings } from "../../../suites/sentences.ts";

const TARGET_POINTS = 2;
const SAME = "sent the same prompts and markers";
const UNMARKED = ["langgraph-stock", "langgraph-default"];
const OTHER_CLIENT =
  "Stock and default LangGraph place no breakpoints because they call `ChatOpenAI`. LangChain has middleware that places them " +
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
      ...(rows.some(({ loop }) => UNMARKED.includes(loop)) ? [OTHER_CLIENT] : []),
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
    .filter(({ loop }) => loop === on.loop || UNMARKED.includes(loop))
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

// What the report says of the check against llama.cpp.

type Side = "simulator" | "llama";

/** Token by token, nearly every request reads a little, so a hit is one that reads this share. */
const HIT_SHARE = 0.5;
const MAX_GAP_POINTS = 5;

export interface Agreement {
  readonly hits: number;
  readonly misses: number;
  /** The requests that are a hit on one side only. */
  readonly differing: readonly Row[];
  readonly gapPoints: number;
}

export function isCheck({ params }: Row): boolean {
  return params.check !== undefined;
}

export function agreementOf(rows: readonly Row[]): Agreement {
  const isHit = (row: Row, side: Side): boolean => hitRateOf([row], side) >= HIT_SHARE;
  const differing = rows.filter((row) => isHit(row, "simulator") !== isHit(row, "llama"));
  const hits = rows.filter((row) => isHit(row, "simulator") && isHit(row, "llama")).length;
  return { hits, misses: rows.length - hits - differing.length, differing, gapPoints: gapOf(rows) };
}

export function agreementSentences(rows: readonly Row[]): string {
  const skipped = rows.find(({ note }) => note)?.note;
  if (skipped) return `The check against llama.cpp was skipped, since ${markdownText(skipped)}`;
  const { hits, misses, differing, gapPoints } = agreementOf(rows);
  const met = differing.length === 0 && gapPoints <= MAX_GAP_POINTS;
  const named = ({ params }: Row): string => markdownText(`${params.scene}, call ${params.call}`);
  const furthest = rows.reduce((a, b) => (gapOf([b]) > gapOf([a]) ? b : a));
  const tokenRatio = ratio(total(rows, "llamaInputTokens"), total(rows, "simulatorInputTokens"));
  return [
    `The simulator (\`blocks\` of one token) and llama.cpp were sent the same ${counted(rows.length, "request")}, one at a time.`,
    `Counting as a hit a request that reads at least ${percent(HIT_SHARE)} of its prompt, they agree on ${counted(hits, "hit")} and ${figure(misses)} ${misses === 1 ? "miss" : "misses"},`,
    differing.length === 0
      ? "and differ on none."
      : `and differ on: ${differing.map(named).join("; ")}.`,
    `Their hit rates are ${percent(hitRateOf(rows, "simulator"), 1)} and ${percent(hitRateOf(rows, "llama"), 1)}, so the target of the same hits and misses and a gap of at most ${MAX_GAP_POINTS} points is ${met ? "met" : "missed"}.`,
    `The widest gap on one request is ${figure(gapOf([furthest]), 1)} points (${named(furthest)}).`,
    `llama.cpp's tiny model counts ${figure(tokenRatio, 1)} times as many tokens, so only shares compare.`,
  ].join(" ");
}

function agreementTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    { title: "Traffic", align: "left", cell: ({ params }) => String(params.scene) },
    { title: "Call", cell: ({ params }) => String(params.call) },
    { title: "Simulator: input", cell: ({ metrics }) => figure(metrics.simulatorInputTokens) },
    { title: "Simulator: read", cell: (row) => percent(hitRateOf([row], "simulator"), 1) },
    { title: "llama.cpp: input", cell: ({ metrics }) => figure(metrics.llamaInputTokens) },
    { title: "llama.cpp: read", cell: (row) => percent(hitRateOf([row], "llama"), 1) },
  ]);
}

function gapOf(rows: readonly Row[]): number {
  return 100 * Math.abs(hitRateOf(rows, "simulator") - hitRateOf(rows, "llama"));
}

function hitRateOf(rows: readonly Row[], side: Side): number {
  const input = total(rows, `${side}InputTokens`);
  return hitRate([{ input, cacheRead: total(rows, `${side}ReadTokens`) }]) ?? 0;
}
