import { LAPSE_TITLES, LAPSES, type Lapse } from "../../../../shared/debate/lapses.ts";
import { MEMORY, metric } from "../../../core/columns.ts";
import {
  MARGIN,
  type Pair,
  pairsOf,
  ratioOf,
  STEADY_ROUNDS,
  saturationOf,
  spansOne,
  standingOf,
  TOLERANCE,
} from "../../../core/comparison.ts";
import { markdownCode, markdownText } from "../../../core/markdown.ts";
import { counted, figure, percent, ratioText } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { AT_SATURATION, gatewayBound, isSaturated } from "../../../core/rows.ts";
import type { Detail, Section } from "../../../core/section.ts";
import { ratio, sum } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding } from "../../../suites/sentences.ts";
import {
  CONDITIONS,
  instrumentTable,
  latency,
  latencyTable,
  legendFor,
  summaryTable,
  tokenTable,
  tooFewFor,
} from "../../../suites/tables.ts";

const LIMITS = {
  simulated:
    "A script dictates the replies, and with them the calls and tokens. " +
    "They measure the loops, and are no evidence about real models.",
  live:
    "The model answers each loop differently, so the loops did not do the same work. " +
    "A provider's cache cannot be emptied, so each loop has debate ids of its own, and only transcripts are compared. " +
    "The system prompts may be in the cache from before.",
  recorded:
    "Every loop was played the same replies of a live model, at their own pace unless a profile is named. " +
    "Token counts and cache hits are the provider's, from the time of the recording.",
};

export function debateSection(results: Results): Section {
  const { rows, parity, provenance } = results;
  const same = provenance.source === "live" ? "reached the same transcript" : undefined;
  return {
    setting: `Two debaters search for evidence and speak for four rounds, and a blind judge decides. Latency is that of a whole debate. ${conditions(results)}`,
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map(finding),
      parityFinding(pair, "timed debate", same),
      ...(pair.firstDifference === null ? [] : surplusFinding(pairsOf(rows, pair))),
    ]),
    // A loop that ran alone has no finding, so its figures stay open.
    table: parity.length === 0 ? summaryTable(rows) : undefined,
    chart: "latency",
    details: [
      ...parity.flatMap((pair) => comparison(pairsOf(rows, pair))),
      {
        title: "Latency",
        blocks: [
          "A percentile is taken over the finished debates of each round, and is their geometric mean. First token and first text count " +
            "from the start of each turn. Without streaming, they come with the whole reply.",
          { ...latencyTable(rows), notes: legendFor(rows, 99) },
        ],
      },
      {
        title: "Tokens and cache hits",
        blocks: [
          "Means per debate, as the gateway counted them. Input includes the cached tokens. " +
            "The hit rate is cached over input, in the calls that report it.",
          tokenTable(rows),
        ],
      },
      ...lapseDetails(rows),
      {
        title: "Throughput, CPU and memory",
        blocks: [
          "Of the loop's process alone, which also runs the debate's own code.",
          resourceTable(rows),
        ],
      },
      { title: "The instrument", blocks: [instrumentTable(rows)] },
    ],
    limits: [
      LIMITS[provenance.source],
      "Each loop has one process, and shares the machine with the gateway.",
    ],
  };
}

/** Only the lapses that occurred have a line, and without any there is no table. */
export function lapseDetails(rows: readonly Row[]): Detail[] {
  const found = LAPSES.filter((lapse) => rows.some(({ metrics }) => metrics[lapse]));
  if (found.length === 0) return [];
  const perLoop = [...Map.groupBy(rows, ({ loop }) => loop)].map(([loop, own]): Column<Lapse> => {
    const total = (name: Lapse | "runs"): number => sum(own.map((row) => row.metrics[name] ?? 0));
    const title = `${loop}, in ${counted(total("runs"), "debate")}`;
    return { title, cell: (lapse) => figure(total(lapse)) };
  });
  const name: Column<Lapse> = {
    title: "Lapse",
    align: "left",
    cell: (lapse) => LAPSE_TITLES[lapse],
  };
  const reading =
    "Totals over the timed debates. A lapse is the model's doing, so a debate that it leaves without a verdict is not a failed run of the loop.";
  return [{ title: "The model's lapses", blocks: [reading, tableOf(found, [name, ...perLoop])] }];
}

function comparison(pairs: readonly Pair[]): Detail[] {
  if (!pairs[0]) return [];
  const { base, other } = pairs[0];
  const notes = legendFor(
    pairs.flatMap((pair) => [pair.base, pair.other]),
    95,
  );
  const reading = `A ratio is ${markdownCode(other.loop)} over ${markdownCode(base.loop)}, round by round: the geometric mean, with its 95% interval.`;
  return [
    {
      title: `${other.loop} against ${base.loop}`,
      blocks: [reading, { ...comparisonTable(pairs), notes }],
    },
  ];
}

function finding(pair: Pair): string {
  const { profile, concurrency } = pair.base.params;
  const rounds = pair.base.rounds?.length ?? 0;
  const caveats = [
    rounds < STEADY_ROUNDS && `${counted(rounds, "round")}, so a rough guide`,
    [pair.base, pair.other].some(isSaturated) && AT_SATURATION,
    tooFewFor(pair.base, 95) && "a round's p95 is its slowest debate",
    [pair.base, pair.other].some(gatewayBound) && "the gateway may have been the bottleneck",
  ].filter(Boolean);
  const caveat = caveats.length > 0 ? ` (${caveats.join("; ")})` : "";
  const where = `On ${markdownCode(String(profile))} with ${markdownText(String(concurrency))} at once${caveat}`;
  const estimate = ratioOf(pair, "p95Ms");
  const both = `${markdownCode(pair.base.loop)} and ${markdownCode(pair.other.loop)}`;
  if (!estimate?.interval) return `${where}: too few rounds to tell ${both} apart.`;
  if (spansOne(estimate)) return `${where}: no difference found in p95 between ${both}.`;
  const [low] = estimate.interval;
  const [faster, slower] = low > 1 ? [pair.base, pair.other] : [pair.other, pair.base];
  const factor = figure(low > 1 ? estimate.value : 1 / estimate.value, 2);
  const lead = standingOf(estimate, TOLERANCE);
  const by =
    lead === "tie" ? `, by under ${MARGIN}` : lead === "open" ? `, perhaps by under ${MARGIN}` : "";
  return `${where}: ${markdownCode(faster.loop)} is faster${by}. The p95 of ${markdownCode(slower.loop)} is ${factor} times as long.`;
}

function surplusFinding(pairs: readonly Pair[]): string[] {
  const input = (side: keyof Pair): number =>
    sum(pairs.map((p) => p[side].metrics.inputTokens ?? 0));
  const surplus = ratio(input("other") - input("base"), input("base"));
  if (surplus === null || !pairs[0]) return [];
  return [
    `The difference in input tokens is ${surplus > 0 ? "+" : ""}${percent(surplus, 1)} on ${markdownCode(pairs[0].other.loop)}.`,
  ];
}

function comparisonTable(pairs: readonly Pair[]): Table {
  const { base, other } = pairs[0] as Pair;
  return tableOf(pairs, [
    { title: "Model", align: "left", cell: (pair) => String(pair.base.params.profile) },
    { title: "At once", cell: (pair) => String(pair.base.params.concurrency) },
    { title: `${base.loop} p95 ms`, cell: (pair) => latency(pair.base, 95) },
    { title: `${other.loop} p95 ms`, cell: (pair) => latency(pair.other, 95) },
    { title: "p95 ratio", cell: (pair) => ratioText(ratioOf(pair, "p95Ms")) + saturationOf(pair) },
    { title: "CPU per call ratio", cell: (pair) => ratioText(ratioOf(pair, "cpuMsPerCall")) },
  ]);
}

function resourceTable(rows: readonly Row[]): Table {
  return tableOf(rows, [
    ...CONDITIONS,
    metric("Debates/s", "debatesPerSec"),
    metric("CPU ms per call", "cpuMsPerCall"),
    metric("Share of a core", "loopCpuShare"),
    ...MEMORY,
  ]);
}
