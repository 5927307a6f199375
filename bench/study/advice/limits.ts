// The user's load against each contestant's break-even point.

import { MARGIN } from "../../core/comparison.ts";
import { figure, listed } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { PREDICTION_ERROR, predictedFrom, roughly } from "../../suites/load/prediction.ts";
import { type Costs, capacities, costsIn, isLow, wasFull } from "../answer/break-even.ts";
import { HAND, nameOf, type Stored, TUNED } from "../answer/evidence.ts";
import { cpuText } from "../answer/speed.ts";
import type { Factor, Question, Reason } from "./question.ts";

/** One contestant's break-even point at the user's model speed. */
export interface Limit {
  readonly cost: Row;
  readonly value: number;
  /** The true point is no lower than this, and no higher than `high`. */
  readonly low: number;
  readonly high: number;
  readonly standing: keyof typeof STANDINGS;
}

const STANDINGS = {
  fits: "fits",
  near: "may be near the limit of",
  over: "is too much for one process of",
};

/**
 * Only a full process gives an upper bound, and a streamed call costs no less than a plain one.
 * Where the `debates` show a prediction to be further off than it should be, the bounds are that wide.
 */
export function limitOf(cost: Row, question: Question, weight: number, debates: Stored): Limit {
  const plain = costsIn(debates, false);
  const errors = capacities(debates).flatMap(({ loop, error }) =>
    loop === cost.loop ? (error?.value ?? []) : [],
  );
  const { latencyMs, concurrency } = question;
  const { value, interval } = predictedFrom(cost, latencyMs);
  const full = [cost, ...(plain?.rows ?? [])].find((row) => row.loop === cost.loop && wasFull(row));
  const upper = full && predictedFrom(full, latencyMs);
  const low = (interval?.[0] ?? value) / Math.max(1 + PREDICTION_ERROR, ...errors) / weight;
  const high = upper
    ? (upper.interval?.[1] ?? upper.value) / Math.min(1 - PREDICTION_ERROR, ...errors)
    : Infinity;
  const standing = concurrency <= low ? "fits" : concurrency >= high ? "over" : "near";
  return { cost, value, low, high, standing };
}

export function weighLimits(
  { suite, rows }: Costs,
  limits: readonly Limit[],
  { concurrency, latencyMs }: Question,
  weight: number,
): Pick<Factor, "alone"> & { reason: Reason } {
  const each = limits.map(
    ({ cost, value }) =>
      `${roughly(value)}${isLow(cost) ? " or more" : ""} on ${nameOf(cost.loop)} (${cpuText(cost)} of CPU a call)`,
  );
  const standings = [...Map.groupBy(limits, ({ standing }) => standing)].map(
    ([standing, own]) =>
      `${STANDINGS[standing]} ${listed(own.map(({ cost }) => nameOf(cost.loop)))}`,
  );
  const yours = `Your load of ${figure(concurrency)} ${standings.join(", and ")}.`;
  const work = rows[0]?.params.workload;
  const dearer =
    weight > 1
      ? ` That allows for calls of up to ${figure(weight, 1)} times the CPU, from longer runs or saved state.`
      : "";
  const text = `${work ? `On ${work}` : "If your runs are like our debates"}, with ${figure(latencyMs)} ms a call, users begin to wait ${MARGIN} longer at about this many at once: ${listed(each)}. ${yours}${dearer}`;
  const reason = { suite, topic: "load", basis: "estimate", text } as const;
  const hand = limits.find(({ cost }) => cost.loop === HAND);
  const langGraph = limits.find(({ cost }) => cost.loop.startsWith(TUNED));
  if (hand && langGraph) return { reason: { ...reason, lead: leadOf(hand, langGraph, weight) } };
  return {
    reason: { ...reason, lead: "open" },
    alone: {
      because: `${yours} These results do not compare the hand-written loop with LangGraph.`,
      settled: limits.every(({ standing }) => standing === "fits"),
    },
  };
}

function leadOf(hand: Limit, langGraph: Limit, weight: number): Reason["lead"] {
  const beats = (one: Limit, other: Limit): boolean =>
    other.standing === "over" && one.low * weight > other.high;
  if (hand.standing === "fits" && langGraph.standing === "fits") return "tie";
  return beats(hand, langGraph) ? HAND : beats(langGraph, hand) ? TUNED : "open";
}
