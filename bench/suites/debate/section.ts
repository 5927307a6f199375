import { equalJson } from "../../../shared/text/strings.ts";
import { bulletList, markdownCode, markdownText } from "../../report/markdown.ts";
import { counted, figure, percent } from "../../report/numbers.ts";
import { markdownTable } from "../../report/table.ts";
import type { Parity, Results, Row } from "../../results/format.ts";
import { ratio, sum } from "../../stats/summary.ts";
import {
  comparisonTable,
  gatewayBound,
  hasSmallRounds,
  instrumentTable,
  latencyTable,
  legendFor,
  type Pair,
  profileOf,
  ratioOf,
  resourceTable,
  tokenTable,
} from "./tables.ts";

/** With fewer, a stall that strikes some processes and not others can mislead the interval. */
const STEADY_ROUNDS = 5;

const SOURCES = {
  simulated:
    "**Simulated.** A script dictates the replies, and with them the calls and tokens. " +
    "They measure the loops, and are no evidence about real models.",
  live:
    "**Live.** The model answers each loop differently, so the loops did not do the same work. " +
    "A provider's cache cannot be emptied, so each loop has debate ids of its own, and only transcripts are compared. " +
    "The system prompts may be in the cache from before.",
  recorded:
    "**Recorded.** Every loop was played the same replies of a live model, at their own pace. " +
    "Token counts and cache hits are the provider's, from the time of the recording.",
};

export function debateSection(results: Results): string[] {
  const { rows } = results;
  return [
    "Two debaters search for evidence and speak for four rounds, and a blind judge decides. " +
      "Latency is that of a whole debate.",
    conditions(results),
    ...results.parity.flatMap((parity) => comparison(rows, parity)),
    "### Latency",
    "Percentiles are over the finished debates of all rounds. First token and first text count " +
      "from the start of each turn. Without streaming, they come with the whole reply.",
    markdownTable(latencyTable(rows)),
    ...legendFor(rows, 99),
    "### Tokens and cache hits",
    "Means per debate, as the gateway counted them. Input includes the cached tokens. " +
      "The hit rate is cached over input, in the calls that report it.",
    markdownTable(tokenTable(rows)),
    "### Throughput, CPU and memory",
    "Of the loop's process alone, which also runs the debate's own code.",
    markdownTable(resourceTable(rows)),
    "### The instrument",
    markdownTable(instrumentTable(rows)),
  ];
}

function conditions({ provenance, rows }: Results): string {
  const profiles = [...new Set(rows.map(({ params }) => params.profile))].flatMap((name) => {
    const profile = profileOf(name);
    return profile ? [`The \`${name}\` model ${profile.description}.`] : [];
  });
  const streamed = rows.some(({ params }) => params.stream);
  const replies = `Replies are ${streamed ? "streamed" : "not streamed"}.`;
  return [SOURCES[provenance.source], ...profiles, replies].join(" ");
}

function comparison(rows: readonly Row[], parity: Parity): string[] {
  const [baseline, loop] = parity.loops;
  const pairs = rows.flatMap((other) => {
    const base = rows.find((row) => row.loop === baseline && equalJson(row.params, other.params));
    return other.loop === loop && base ? [{ base, other }] : [];
  });
  if (pairs.length === 0) return [];
  return [
    `### ${markdownCode(loop)} against ${markdownCode(baseline)}`,
    markdownTable(comparisonTable(pairs)),
    `A ratio is ${markdownCode(loop)} over ${markdownCode(baseline)}, round by round: the geometric mean, with its 95% interval.`,
    ...legendFor(
      pairs.flatMap(({ base, other }) => [base, other]),
      95,
    ),
    bulletList([...pairs.map(finding), parityFinding(parity, pairs)]),
  ];
}

function finding(pair: Pair): string {
  const { profile, concurrency } = pair.base.params;
  const rounds = pair.base.rounds?.length ?? 0;
  const caveats = [
    rounds < STEADY_ROUNDS && `${counted(rounds, "round")}, so a rough guide`,
    hasSmallRounds(pair) && "a round's p95 is its slowest debate",
    [pair.base, pair.other].some(gatewayBound) && "the gateway may have been the bottleneck",
  ].filter(Boolean);
  const caveat = caveats.length > 0 ? ` (${caveats.join("; ")})` : "";
  const where = `On ${markdownCode(String(profile))} with ${markdownText(String(concurrency))} at once${caveat}`;
  const estimate = ratioOf(pair, "p95Ms");
  if (!estimate?.interval) return `${where}: too few rounds to tell a difference from noise.`;
  const [low, high] = estimate.interval;
  if (low <= 1 && high >= 1) return `${where}: no difference found in p95.`;
  const [faster, slower] = low > 1 ? [pair.base, pair.other] : [pair.other, pair.base];
  const factor = figure(low > 1 ? estimate.value : 1 / estimate.value, 2);
  return `${where}: ${markdownCode(faster.loop)} is faster. The p95 of ${markdownCode(slower.loop)} is ${factor} times as long.`;
}

function parityFinding({ runs, firstDifference }: Parity, pairs: readonly Pair[]): string {
  if (runs === 0) return "Parity is unproved: no debate finished on both loops.";
  if (firstDifference === null && pairs[0]?.base.params.profile === "live") {
    return `In ${counted(runs, "timed debate")}, both loops reached the same transcript.`;
  }
  if (firstDifference === null) {
    return `Parity holds: in ${counted(runs, "timed debate")}, both loops sent the same prompts and reached the same transcript.`;
  }
  const input = (side: keyof Pair): number =>
    sum(pairs.map((p) => p[side].metrics.inputTokens ?? 0));
  const surplus = ratio(input("other") - input("base"), input("base"));
  const tokens =
    surplus === null
      ? ""
      : ` The difference in input tokens is ${surplus > 0 ? "+" : ""}${percent(surplus, 1)}.`;
  return `Parity is not required here, and does not hold.${tokens} The loops first differ at ${markdownCode(firstDifference)}`;
}
