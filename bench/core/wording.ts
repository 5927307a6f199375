// The one wording of "A against B".

import { differenceOf, type Pair, ratioOf, STEADY_ROUNDS } from "./comparison.ts";
import type { MetricName } from "./metrics.ts";
import { counted, figure, listed, percent } from "./numbers.ts";
import { AT_SATURATION, gatewayBound, isSaturated } from "./rows.ts";
import type { Estimate } from "./statistics.ts";

/** What is compared. Its kind chooses between "shorter", "less" and "fewer". */
export interface Quantity {
  readonly metric: MetricName;
  readonly noun: string;
  readonly kind: "time" | "amount" | "count";
}

export const P95: Quantity = { metric: "p95Ms", noun: "p95", kind: "time" };
export const TURN_P95: Quantity = { ...P95, metric: "turnP95Ms" };
export const CPU: Quantity = { metric: "cpuMsPerCall", noun: "CPU", kind: "amount" };
export const INPUT: Quantity = { metric: "inputTokens", noun: "input tokens", kind: "count" };

/** "No clear difference" would contradict a measured ratio beyond this one. */
const LARGE_RATIO = 1.25;

/**
 * Words a pair of one run, as in "langgraph against handwritten: a p95 12% longer and 2.3 times
 * the CPU (at saturation)." The text is plain, unless `name` marks up the contestants' names.
 */
export function againstText(
  pair: Pair,
  quantities: readonly Quantity[],
  name: (loop: string) => string = String,
): string {
  const phrases = quantities.flatMap((quantity) => {
    const ratio = ratioOf(pair, quantity.metric);
    return ratio ? differenceText(ratio, quantity) : [];
  });
  const found = phrases.length > 0 ? listed(phrases) + caveatText(pair) : "no figure to compare";
  return `${name(pair.other.loop)} against ${name(pair.base.loop)}: ${found}.`;
}

/** Words one ratio, as in "64% less CPU", "a p95 2.3 times as long" or "no difference in p95". */
export function differenceText(ratio: Estimate, quantity: Quantity): string {
  const { noun, kind } = quantity;
  const found = differenceOf(ratio);
  if (found === "same") return kind === "count" ? `the same ${noun}` : `no difference in ${noun}`;
  if (found === "higher" || found === "lower") return sizeText(ratio.value, quantity);
  return found === "unclear" && Math.max(ratio.value, 1 / ratio.value) < LARGE_RATIO
    ? `no clear difference in ${noun} (measured ${figure(ratio.value, 2)}×)`
    : `${sizeText(ratio.value, quantity)} (not confirmed)`;
}

function sizeText(ratio: number, { noun, kind }: Quantity): string {
  const times = `${figure(ratio, 1)} times`;
  if (ratio >= 2) return kind === "time" ? `a ${noun} ${times} as long` : `${times} the ${noun}`;
  const gap = Math.abs(ratio - 1);
  const share = percent(gap, gap < 0.01 || (ratio < 1 && gap > 0.99) ? 1 : 0);
  if (kind === "time") return `a ${noun} ${share} ${ratio < 1 ? "shorter" : "longer"}`;
  const less = kind === "count" ? "fewer" : "less";
  return `${share} ${ratio < 1 ? less : "more"} ${noun}`;
}

/** Says why a pair's ratios need care, in brackets after a space. It is empty if they need none. */
function caveatText({ base, other }: Pair): string {
  const rounds = base.rounds?.length ?? 1;
  const caveats = [
    rounds < STEADY_ROUNDS && `only ${counted(rounds, "round")}`,
    [base, other].some(isSaturated) && AT_SATURATION,
    [base, other].some(gatewayBound) && "the gateway may have been the bottleneck",
  ].filter(Boolean);
  return caveats.length > 0 ? ` (${caveats.join("; ")})` : "";
}
