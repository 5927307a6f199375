// How one row differs from another in CPU, tokens and p95, in a reader's words.

import type { Pair } from "../../core/comparison.ts";
import { ratioOf, spansOne, standingOf, TOLERANCE } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure, percent } from "../../core/numbers.ts";
import { total } from "../../core/rows.ts";
import { ratio } from "../../core/statistics.ts";

export interface Gap {
  readonly ratio: number;
  /** A gap is "unproved" where there is no interval, and "unclear" where the interval is wide. */
  readonly finding: "differs" | "same" | "unclear" | "unproved";
}

/** Gives undefined where either row lacks the metric. */
export type Judge = (pair: Pair, metric: MetricName) => Gap | undefined;

/** A smaller gap in a count would be shown as 0%. */
const SAME_COUNT = 0.005;
const LARGE_GAP = 1.25;
const NOTABLE_HIT_RATE_GAP = 0.02;

/** For contestants of one run, whose rounds are paired. */
export const pairedGap: Judge = (pair, metric) => {
  const estimate = ratioOf(pair, metric);
  if (!estimate) return undefined;
  if (!estimate.interval) return { ratio: estimate.value, finding: "unproved" };
  if (!spansOne(estimate)) return { ratio: estimate.value, finding: "differs" };
  const isTie = standingOf(estimate, TOLERANCE) === "tie";
  return { ratio: estimate.value, finding: isTie ? "same" : "unclear" };
};

interface Wording {
  readonly judge: Judge;
  readonly p95: MetricName;
  /** A live model's counts vary between rounds. All others are exact. */
  readonly isLive: boolean;
}

/** Such as "64% less CPU, the same tokens, and no difference in p95." */
export function gapsText(pair: Pair, { judge, p95, isLive }: Wording): string {
  const [cpu, latency] = [judge(pair, "cpuMsPerCall"), judge(pair, p95)];
  const tokens = isLive ? judge(pair, "inputTokens") : tokenGap(pair);
  const phrases = [
    cpu && phrase(cpu, "CPU", amount(cpu, "less", "CPU")),
    tokens && tokenPhrase(tokens, isLive ? "input tokens" : "tokens"),
    latency && latencyPhrase(latency),
  ].filter((one) => typeof one === "string");
  if (phrases.length === 0) return "there is no figure to compare.";
  return `${new Intl.ListFormat("en-US").format(phrases)}.${hitRateText(pair)}`;
}

export function latencyPhrase(gap: Gap): string {
  const size =
    gap.ratio >= 2
      ? `a p95 ${figure(gap.ratio, 1)} times as long`
      : `a p95 ${shareText(gap)} ${gap.ratio < 1 ? "shorter" : "longer"}`;
  return phrase(gap, "p95", size);
}

function tokenPhrase(gap: Gap, noun: string): string {
  return gap.finding === "same"
    ? `the same ${noun}`
    : phrase(gap, noun, amount(gap, "fewer", noun));
}

function phrase(gap: Gap, noun: string, size: string): string {
  // "No clear difference" would contradict a large measured gap.
  const isSmall = Math.abs(Math.log(gap.ratio)) < Math.log(LARGE_GAP);
  if (gap.finding === "differs") return size;
  if (gap.finding === "same") return `no difference in ${noun}`;
  return gap.finding === "unclear" && isSmall
    ? `no clear difference in ${noun} (measured ${figure(gap.ratio, 2)}×)`
    : `${size} (not confirmed)`;
}

function amount(gap: Gap, less: string, noun: string): string {
  if (gap.ratio >= 2) return `${figure(gap.ratio, 1)} times the ${noun}`;
  return `${shareText(gap)} ${gap.ratio < 1 ? less : "more"} ${noun}`;
}

function shareText({ ratio }: Gap): string {
  const share = Math.abs(ratio - 1);
  return percent(share, share < 0.01 || (ratio < 1 && share > 0.99) ? 1 : 0);
}

function tokenGap({ base, other }: Pair): Gap | undefined {
  if (base.metrics.inputTokens == null || other.metrics.inputTokens == null) return undefined;
  const [a, b] = [base, other].map((row) => total([row], "inputTokens", "outputTokens"));
  const value = ratio(b, a);
  if (value === null) return undefined;
  return { ratio: value, finding: Math.abs(value - 1) < SAME_COUNT ? "same" : "differs" };
}

function hitRateText({ base, other }: Pair): string {
  const [a, b] = [base.metrics.cacheHitRate, other.metrics.cacheHitRate];
  if (a == null || b == null || Math.abs(a - b) < NOTABLE_HIT_RATE_GAP) return "";
  return ` It reads ${percent(b)} of its input from the cache, against ${percent(a)}.`;
}
