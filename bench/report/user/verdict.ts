// What a user's run found, as plain text. The report and the page both open with it.

import { differenceOf, type Pair, ratioOf, STEADY_ROUNDS } from "../../core/comparison.ts";
import {
  counted,
  figure,
  listed,
  moneyText,
  PRICED_RUNS,
  percent,
  timeText,
} from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound, isSaturated } from "../../core/rows.ts";
import { differenceText, P95 } from "../../core/wording.ts";
import { SUMMARY } from "../../gateway/diagnosis/causes.ts";
import { missesIn, playedText } from "../../suites/sentences.ts";
import { tooFewFor } from "../../suites/tables.ts";
import { largestOwnText } from "../../suites/workload/time.ts";
import { hasFewTurns } from "../../suites/workload/view.ts";
import { gapsText } from "./gaps.ts";
import { byLoad, heaviest, latencyOf, loadWords, speedWords, unitOf } from "./scope.ts";

export interface Verdict {
  readonly title: string;
  /** The conditions under which the findings hold. */
  readonly lead: string;
  readonly findings: readonly string[];
  /** Why the findings may mislead. */
  readonly caveats: readonly string[];
}

/** The results must be side by side. The baseline is the one that the run compared prompts with. */
export function verdictOf(results: Results): Verdict {
  const rows = heaviest(results.rows);
  const base = rows.find(({ loop }) => loop === results.parity[0]?.loops[0]) ?? (rows[0] as Row);
  const others = rows.filter((row) => row !== base);
  const caveats = caveatsOf(rows, results);
  if (others.length === 0) {
    const findings = [...figuresOf(base, results), ...largestOwnText(base), ...lossesOf(results)];
    const lead = `${base.loop} was measured ${conditionsOf(base, results)}.`;
    return { title: `${base.loop} ${workOf(results)}`, lead, findings, caveats };
  }
  const names =
    others.length > 3 ? counted(others.length, "contestant") : listed(others.map(nameOf));
  return {
    title: `${names} against ${base.loop} ${workOf(results)}`,
    lead: `Compared with ${base.loop}, ${conditionsOf(base, results)}:`,
    findings: [
      ...others.map((other) => comparedText({ base, other }, results)),
      ...rows
        .filter(({ loop }) => results.agents?.some(({ name }) => name === loop))
        .flatMap(largestOwnText),
      ...lossesOf(results),
    ],
    caveats: [...roundsCaveat(base), ...caveats],
  };
}

function nameOf({ loop }: Row): string {
  return loop;
}

export function workOf({ suite, rows }: Results): string {
  if (suite === "gateway") return "through the gateway";
  return `on ${rows[0]?.params.workload ?? "the debate"}`;
}

export function conditionsOf(row: Row, results: Results): string {
  if (results.suite === "gateway") return speedWords(row);
  return `with ${loadWords(row, unitOf(results))} ${speedWords(row)}`;
}

/** Runs that failed are missing from the times, and cut short in the counts. */
export function failedText(rows: readonly Row[], results: Results): string | undefined {
  const failed = rows.flatMap(({ loop, metrics: { failures, runs } }) =>
    failures
      ? `${figure(failures)} of ${counted(runs ?? 0, unitOf(results))} failed on ${loop}`
      : [],
  );
  return failed.length > 0 ? `not compared, since ${listed(failed)}.` : undefined;
}

function comparedText(pair: Pair, results: Results): string {
  const text =
    failedText([pair.base, pair.other], results) ??
    gapsText(pair, results, ratioOf) + lightestText(pair, results);
  return `${pair.other.loop}: ${text}`;
}

/** Where p95 differs under load, a reader asks next whether it does without. */
function lightestText(pair: Pair, results: Results): string {
  const { p95 } = latencyOf(results);
  const [base, other] = [pair.base, pair.other].map(({ loop }) =>
    byLoad(results.rows)[0]?.find((row) => row.loop === loop),
  );
  if (!base || !other || base === pair.base || failedText([base, other], results)) return "";
  const light = ratioOf({ base, other }, p95);
  const differs = [light, ratioOf(pair, p95)].some((one) =>
    ["higher", "lower"].includes(differenceOf(one)),
  );
  if (!light || !differs) return "";
  return ` With ${loadWords(base, unitOf(results))}, it has ${differenceText(light, P95)}.`;
}

function figuresOf({ metrics }: Row, results: Results): string[] {
  const { p50, p95, of } = latencyOf(results);
  const { modelCalls, inputTokens, outputTokens, cacheHitRate, cpuMsPerCall, peakRssMb } = metrics;
  const [median, slow, unit] = [metrics[p50], metrics[p95], unitOf(results)];
  const spent = [
    modelCalls != null && counted(Math.round(modelCalls), "model call"),
    inputTokens != null && counted(inputTokens, "input token"),
    outputTokens != null && counted(outputTokens, "output token"),
  ].filter((part) => typeof part === "string");
  const used = [
    cpuMsPerCall != null && `${timeText(cpuMsPerCall)} of CPU for each model call`,
    peakRssMb != null && `${figure(peakRssMb)} MB of memory at its peak`,
  ].filter((part) => typeof part === "string");
  const cached =
    cacheHitRate == null ? "" : ` The cache serves ${percent(cacheHitRate)} of the input.`;
  return [
    median != null &&
      slow != null &&
      `A ${of} takes ${timeText(median)} at the median, and ${timeText(slow)} at p95.`,
    spent.length > 0 &&
      `${unit === "session" ? "The session took" : `An average ${unit} takes`} ${listed(spent)}.${cached}`,
    metrics.cost != null &&
      unit !== "session" &&
      `${counted(PRICED_RUNS, unit)} cost ${moneyText(metrics.cost * PRICED_RUNS, results.provenance.currency)} in model calls.`,
    used.length > 0 && `It uses ${listed(used)}.`,
    metrics.failures &&
      `${figure(metrics.failures)} of ${counted(metrics.runs ?? 0, unit)} failed.`,
    metrics.failedCalls && `${counted(metrics.failedCalls, "call")} failed.`,
  ].filter((sentence) => typeof sentence === "string");
}

/** Each contestant's largest avoidable loss. Misses are looked for under the lightest load. */
function lossesOf(results: Results): string[] {
  const unit = unitOf(results);
  return (byLoad(results.rows)[0] ?? []).flatMap((row) => {
    const [worst] = missesIn(row);
    if (!worst || worst.cause === SUMMARY) return [];
    const lost = `${counted(worst.lostTokens, "cached token")} ${unit === "session" ? "in all" : `in each ${unit}`}`;
    return `${worst.title} costs ${row.loop} about ${lost}. ${worst.remedy}`;
  });
}

export function roundsCaveat({ rounds }: Row): string[] {
  const count = rounds?.length ?? 1;
  if (count >= STEADY_ROUNDS) return [];
  const why =
    count === 1
      ? "One round cannot tell a difference in time or CPU from noise"
      : `With only ${count} rounds, a large difference in time or CPU can be lost in the noise`;
  return [
    `${why}.${rounds ? ` For a firm verdict, run again with --rounds ${STEADY_ROUNDS}.` : ""}`,
  ];
}

export function caveatsOf(rows: readonly Row[], results: Results): string[] {
  const { of } = latencyOf(results);
  const named = (is: (row: Row) => boolean): string => listed(rows.filter(is).map(nameOf));
  const [bound, full] = [named(gatewayBound), named(isSaturated)];
  const isFew = of === "turn" ? hasFewTurns : (row: Row): boolean => tooFewFor(row, 95);
  const { recording, suite } = results;
  return [
    bound &&
      `The gateway may have been the bottleneck for ${bound}, so the latency may be the gateway's own. Try a lighter load or a quieter machine.`,
    full && `The process was fully busy on ${full}, so its latency includes waiting for the CPU.`,
    suite !== "gateway" &&
      rows.some(isFew) &&
      `There were too few ${of}s for a p95, so it is the slowest ${of} of a round.`,
    rows.length > 1 &&
      rows.some(({ params }) => params.profile === "fast" || params.profile === "instant") &&
      "A hosted model is far slower than this one, so users would notice less of a difference in p95. To see how much, run again with --profile chat.",
    results.agents?.length &&
      results.parity.some(({ firstDifference }) => firstDifference) &&
      "An agent sends its own system prompt and tools, which may explain a difference in tokens.",
    recording && recording.played < recording.conversations && playedText(results),
  ].filter((caveat): caveat is string => Boolean(caveat));
}
