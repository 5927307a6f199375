// The contestants of the versions suite, and how its rows are compared.

import { type Pair, pairsOf, ratioOf, STEADY_ROUNDS } from "../../../core/comparison.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { counted, ratioText } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { AT_SATURATION, gatewayBound, isSaturated } from "../../../core/rows.ts";
import type { Versions } from "../../../runner/contestants/packages.ts";

export const HAND = "handwritten";
export const EARLIER = "langgraph-0.2";
/** Today's release with no middleware, which is how the earlier one is set up. */
export const TODAY = "langgraph-default";
export const HAND_PYTHON = "handwritten-python";
export const LANGGRAPH_PYTHON = "langgraph-python";

/** A row's note holds this, since the provenance has room for one version of a package. */
export function versionsText(versions: Versions): string {
  return Object.entries(versions)
    .map((entry) => entry.join(" "))
    .join(", ");
}

export function isPython({ loop }: Pick<Row, "loop">): boolean {
  return loop === HAND_PYTHON || loop === LANGGRAPH_PYTHON;
}

/** By rising load. A pair in which runs failed is left out. */
export function soundPairs({ rows }: Results, base: string, other: string): Pair[] {
  return pairsOf(rows, { loops: [base, other], required: false, runs: 0, firstDifference: null })
    .filter((pair) => !pair.base.metrics.failures && !pair.other.metrics.failures)
    .sort((a, b) => Number(a.base.params.concurrency) - Number(b.base.params.concurrency));
}

/** A ratio with its interval, and the label of a pair in which a process was saturated. */
export function labelledRatio(pair: Pair, metric: MetricName): string {
  const ratio = ratioOf(pair, metric);
  const label = ratio && [pair.base, pair.other].some(isSaturated) ? ` ${AT_SATURATION}` : "";
  return ratioText(ratio) + label;
}

/** Why a pair's ratios need care, in brackets after a space. Empty if they need none. */
export function caveatsOf({ base, other }: Pair): string {
  const rounds = base.rounds?.length ?? 0;
  const caveats = [
    rounds < STEADY_ROUNDS && `only ${counted(rounds, "round")}`,
    [base, other].some(gatewayBound) && "the gateway may have been the bottleneck",
  ].filter(Boolean);
  return caveats.length > 0 ? ` (${caveats.join("; ")})` : "";
}
