// How one row differs from another in CPU, tokens and p95, in a reader's words.

import { exactly, type Pair, type unpairedRatioOf } from "../../core/comparison.ts";
import { percent } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { type Estimate, ratio } from "../../core/statistics.ts";
import { CPU, differenceText, INPUT, P95 } from "../../core/wording.ts";
import { latencyOf } from "./scope.ts";

/** A smaller gap in a count would be shown as 0%. */
const SAME_COUNT = 0.005;
const NOTABLE_HIT_RATE_GAP = 0.02;

/** Such as "64% less CPU, the same tokens, and no difference in p95." */
export function gapsText(pair: Pair, results: Results, ratioIn: typeof unpairedRatioOf): string {
  // A live model's counts vary between rounds. All others are exact.
  const tokens =
    results.provenance.source === "live"
      ? ([ratioIn(pair, INPUT.metric), INPUT] as const)
      : ([tokenRatio(pair), { ...INPUT, noun: "tokens" }] as const);
  const phrases = [
    [ratioIn(pair, CPU.metric), CPU] as const,
    tokens,
    [ratioIn(pair, latencyOf(results).p95), P95] as const,
  ].flatMap(([one, quantity]) =>
    one && Number.isFinite(one.value) ? differenceText(one, quantity) : [],
  );
  if (phrases.length === 0) return "there is no figure to compare.";
  return `${new Intl.ListFormat("en-US").format(phrases)}.${hitRateText(pair)}`;
}

function tokenRatio({ base, other }: Pair): Estimate | null {
  if (base.metrics.inputTokens == null || other.metrics.inputTokens == null) return null;
  const [a, b] = [base, other].map((row) => total([row], "inputTokens", "outputTokens"));
  const value = ratio(b, a);
  return value === null ? null : exactly(Math.abs(value - 1) < SAME_COUNT ? 1 : value);
}

function hitRateText({ base, other }: Pair): string {
  const [a, b] = [base.metrics.cacheHitRate, other.metrics.cacheHitRate];
  if (a == null || b == null || Math.abs(a - b) < NOTABLE_HIT_RATE_GAP) return "";
  return ` It reads ${percent(b)} of its input from the cache, against ${percent(a)}.`;
}
