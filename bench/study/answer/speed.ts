// Who is faster, and by enough to matter. A win needs its whole interval beyond the margin.

import type { Comparison } from "../../core/comparison.ts";
import {
  ratioOf,
  STEADY_ROUNDS,
  saturationOf,
  standingOf,
  TOLERANCE,
} from "../../core/comparison.ts";
import { type MetricName, metricNamed } from "../../core/metrics.ts";
import { counted, figure, listed, ratioText, timeText, withUnit } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { Where } from "../../core/rows.ts";
import { gatewayBound, isSaturated } from "../../core/rows.ts";
import type { Estimate } from "../../core/statistics.ts";
import { strainedPart } from "../../suites/load/capacity.ts";
import { splitOf } from "../suites/overhead/split.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  HAND,
  isLive,
  langGraphIn,
  loadOf,
  mainWork,
  modelOf,
  modelWords,
  nameOf,
  rowsIn,
  soundRun,
  TUNED,
} from "./evidence.ts";

/** The hand-written loop and a form of LangGraph, under the same conditions. */
export interface LoopComparison extends Comparison {
  readonly suite: string;
  readonly lead: Finding["lead"];
  /** Why the ratio cannot be trusted, whatever its interval. */
  readonly doubt?: string;
}

export function comparisons(
  stored: Stored,
  suite: string,
  metric: MetricName,
  where: Where = {},
  loop: string = langGraphIn(stored, suite),
): LoopComparison[] {
  return rowsIn(stored, suite, HAND, where).flatMap((base) => {
    const [other] = rowsIn(stored, suite, loop, { steps: undefined, ...base.params });
    if (!other) return [];
    const ratio = ratioOf({ base, other }, metric);
    const comparison = { suite, base, other, ratio, lead: leadOf(ratio) };
    const doubt = doubtOf(comparison, metric, isLive(stored, suite));
    return [doubt ? { ...comparison, lead: "open" as const, doubt } : comparison];
  });
}

function leadOf(ratio: Estimate | null): Finding["lead"] {
  const standing = standingOf(ratio, TOLERANCE);
  return standing === "higher" ? HAND : standing === "lower" ? TUNED : standing;
}

function doubtOf(
  { suite, base, other, lead }: LoopComparison,
  metric: MetricName,
  live: boolean,
): string | undefined {
  if ([base, other].some(({ metrics }) => metrics.failures)) return "some runs failed";
  const rounds = Math.min(base.rounds?.length ?? 0, other.rounds?.length ?? 0);
  if (metricNamed(metric)?.kind === "timing" && rounds < STEADY_ROUNDS)
    return `a verdict needs ${STEADY_ROUNDS} rounds, and this has ${rounds}`;
  if (metric !== "p95Ms" && metric !== "turnP95Ms") return undefined;
  if (live) return "a live model gave the loops different work";
  // A slow instrument can hide a gap or slow the loser. It cannot make the winner look fast.
  const suspects = lead === HAND ? [other] : lead === TUNED ? [base] : [base, other];
  const bound = suspects.some((row) => isBound(suite, row));
  return bound ? "the gateway may have been the bottleneck" : undefined;
}

function isBound(suite: string, row: Row): boolean {
  return suite === "load" ? strainedPart(row.metrics) !== undefined : gatewayBound(row);
}

/** Gives the debate suite's comparisons, and then the load suite's. */
export function latencyComparisons(stored: Stored): LoopComparison[] {
  return [
    ...comparisons(stored, "debate", "p95Ms"),
    ...comparisons(stored, "load", "p95Ms", { load: "closed" }),
  ];
}

function ratioWords({ ratio, doubt }: LoopComparison, label = ""): string {
  return `${ratioText(ratio)}${label}${doubt ? `, but ${doubt}` : ""}`;
}

export function latencyFinding(comparison: LoopComparison): Finding {
  const { suite, base, other, lead, doubt } = comparison;
  const capped = !doubt && [base, other].some((row) => isBound(suite, row));
  const [name, metric] =
    suite === "workload" ? (["p95 of a turn", "turnP95Ms"] as const) : (["p95", "p95Ms"] as const);
  const label = saturationOf(comparison);
  const work = counted(
    Number(base.params.concurrency),
    suite === "workload" ? "recorded conversation" : "debate",
  );
  const model = modelOf(base).replace(", streamed", "");
  const replies = base.params.stream ? " and streamed replies" : "";
  const figures =
    `${name} is ${timeText(base.metrics[metric])} on ${nameOf(HAND)} ` +
    `and ${timeText(other.metrics[metric])} on ${nameOf(other.loop)}`;
  const held = capped ? " Our gateway may have slowed the faster loop." : "";
  const full = [base, other].filter(isSaturated).map(({ loop }) => nameOf(loop));
  return {
    suite,
    lead,
    topic: `latency${suite === "workload" ? " of recorded conversations" : ""} on a ${model}`,
    text: `With ${work} at once on a ${model}${replies}, ${figures}, a ratio of ${ratioWords(comparison, label)}.${held}`,
    brief: `With ${work} at once${replies}, ${figures}.${full.length > 0 ? ` At that load, ${listed(full)} ran out of CPU.` : ""}${held}`,
  };
}

/** Takes the figures from the overhead suite, or else from the busiest runs on the quickest model. */
export function cpuComparison(stored: Stored): LoopComparison | undefined {
  const runs = comparisons(stored, mainWork(stored).suite, "cpuMsPerCall").filter(
    ({ base, other }) => [base, other].every(({ metrics }) => metrics.cpuMsPerCall != null),
  );
  return (
    comparisons(stored, "overhead", "cpuMsPerCall", { steps: undefined })[0] ??
    runs.findLast(({ base }) => base.params.profile === runs[0]?.base.params.profile)
  );
}

export function cpuConditions(suite: string, row: Row): string {
  if (suite === "debate") return `debates, ${loadOf(row)}`;
  if (suite === "workload") return `conversations, ${loadOf(row)}`;
  return `runs of ${counted(row.metrics.modelCalls ?? 0, "call")}, ${modelOf(row)}`;
}

export function cpuText(row: Row): string {
  return withUnit(row.metrics.cpuMsPerCall, "ms", 2);
}

export function cpuFinding(stored: Stored, comparison: LoopComparison): Finding {
  const { suite, base, other, lead } = comparison;
  const split = splitOf(
    soundRun(stored, suite)?.rows ?? [],
    other.loop,
    Boolean(base.params.stream),
  );
  return {
    suite,
    lead,
    topic: "CPU time",
    gain: "less CPU",
    brief:
      `With ${suite === "overhead" ? "one run at a time" : `${figure(Number(base.params.concurrency))} at once`} on ${modelWords(base)}, ` +
      `a call takes ${cpuText(base)} of CPU on ${nameOf(HAND)} and ${cpuText(other)} on ${nameOf(other.loop)}.` +
      (split && split.clientMs > 0
        ? ` Of that gap, ${figure(split.clientMs, 2)} ms comes from the HTTP client, and not from the loop.`
        : ""),
    text:
      `A model call takes ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${nameOf(other.loop)}, ` +
      `${ratioWords(comparison)}, for ${cpuConditions(suite, base)}.` +
      (split && split.clientMs > 0
        ? ` Of that gap, ${figure(split.clientMs, 2)} ms is the HTTP client and ${figure(split.loopMs, 2)} ms the loop. On the same client, the ratio is ${ratioText(split.sameClientRatio)}.`
        : ""),
  };
}
