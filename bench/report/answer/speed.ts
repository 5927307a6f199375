// Who is faster, and by enough to matter. A win needs its whole interval beyond the margin.

import type { Comparison } from "../../core/comparison.ts";
import { MARGIN, ratioOf, STEADY_ROUNDS, standingOf, TOLERANCE } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { counted, figure, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { Where } from "../../core/rows.ts";
import { AT_SATURATION, gatewayBound, isSaturated } from "../../core/rows.ts";
import type { Estimate } from "../../core/statistics.ts";
import { capacityOf, strainedPart } from "../../suites/load/capacity.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  capital,
  HAND,
  isLive,
  langGraphIn,
  loadOf,
  mainWork,
  modelMs,
  modelOf,
  nameOf,
  rowsIn,
  TUNED,
  timeText,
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
  if (rounds < STEADY_ROUNDS)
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
  const label = [base, other].some(isSaturated) ? ` ${AT_SATURATION}` : "";
  const where = `${suite === "workload" ? "Recorded conversations, " : ""}${loadOf(base)}`;
  return {
    suite,
    lead,
    topic: `${name} (${loadOf(base)})`,
    gain: `a lower ${name}${label} (${loadOf(base)})`,
    text:
      `${where}: ${name} is ${timeText(base.metrics[metric])} by hand and ${timeText(other.metrics[metric])} ` +
      `on ${nameOf(other.loop)}, ${ratioWords(comparison, label)}.` +
      (capped ? " The gateway may have held the winner back." : ""),
  };
}

/** Takes the figures from the overhead suite, or else from the busiest runs on the quickest model. */
export function cpuComparison(stored: Stored): LoopComparison | undefined {
  const runs = comparisons(stored, mainWork(stored).suite, "cpuMsPerCall");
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
  return `${figure(row.metrics.cpuMsPerCall, 2)} ms`;
}

export function cpuFinding(stored: Stored, comparison: LoopComparison): Finding {
  const { suite, base, other, lead } = comparison;
  const [sdk] = rowsIn(stored, suite, "handwritten-sdk", { steps: undefined, ...base.params });
  return {
    suite,
    lead,
    topic: "CPU",
    gain: "less CPU",
    text:
      `A model call takes ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${nameOf(other.loop)}, ` +
      `${ratioWords(comparison)}, for ${cpuConditions(suite, base)}.` +
      (sdk
        ? ` With the \`openai\` SDK as its client, the hand-written loop takes ${cpuText(sdk)}.`
        : ""),
  };
}

/** How many debates at once one process serves. Each bound rests on a mean, so it is rough. */
export interface Capacity {
  /** 0 if no level held. */
  readonly held: number;
  /** Infinite if the service itself never gave out. */
  readonly full: number;
  /** The next level tried, if it missed while the instrument was strained. */
  readonly doubtful?: number;
}

export function capacityIn(stored: Stored, loop: string, { params }: Row): Capacity | undefined {
  const where = { load: "closed", profile: params.profile, stream: params.stream };
  const levels = rowsIn(stored, "load", loop, where).map((row) => ({
    concurrency: Number(row.params.concurrency),
    metrics: row.metrics,
  }));
  if (levels.length === 0) return undefined;
  const { held, missed } = capacityOf(levels);
  const capacity = { held: held?.concurrency ?? 0, full: missed?.concurrency ?? Infinity };
  return missed && strainedPart(missed.metrics)
    ? { ...capacity, full: Infinity, doubtful: missed.concurrency }
    : capacity;
}

export function capacityText({ held, full }: Capacity): string {
  if (held === 0) return full === Infinity ? "an unknown number" : `under ${figure(full)}`;
  return full === Infinity
    ? `about ${figure(held)} or more`
    : `about ${figure(held)} to ${figure(full)}`;
}

export interface Capacities {
  /** Stands for the model and the form of reply. */
  readonly row: Row;
  readonly hand: Capacity;
  readonly tuned: Capacity;
}

/** Gives an entry for each model and form of reply, the slowest model first. */
export function capacities(stored: Stored): Capacities[] {
  const rows = rowsIn(stored, "load", HAND, { load: "closed" });
  return [...new Map(rows.map((row) => [modelOf(row), row])).values()]
    .toSorted((a, b) => (modelMs(b) ?? 0) - (modelMs(a) ?? 0))
    .flatMap((row) => {
      const [hand, tuned] = [capacityIn(stored, HAND, row), capacityIn(stored, TUNED, row)];
      return hand && tuned ? [{ row, hand, tuned }] : [];
    });
}

/** The slowest model is nearest to real use. */
export function slowModelCapacities(stored: Stored): Capacities[] {
  const all = capacities(stored);
  return all.filter(({ row }) => row.params.profile === all[0]?.row.params.profile);
}

export function capacityFinding({ row, hand, tuned }: Capacities): Finding {
  const doubt = ({ doubtful }: Capacity, loop: string): string =>
    doubtful
      ? ` The next level tried on ${nameOf(loop)} was ${figure(doubtful)}, where the instrument may have caused the miss.`
      : "";
  return {
    suite: "load",
    lead: hand.held > tuned.full ? HAND : tuned.held > hand.full ? TUNED : "open",
    topic: "capacity",
    gain: `over about ${figure(Math.min(hand.full, tuned.full))} runs at once in a process (${modelOf(row)})`,
    text:
      `${capital(modelOf(row))}: one process holds ${capacityText(hand)} debates at once by hand and ` +
      `${capacityText(tuned)} on tuned LangGraph, before p95 rises by ${MARGIN}.` +
      `${doubt(hand, HAND)}${doubt(tuned, TUNED)}`,
  };
}
