// The user's load against each contestant's measured capacity.

import { MARGIN } from "../../core/comparison.ts";
import { figure, listed } from "../../core/numbers.ts";
import { CALLS_PER_DEBATE } from "../../runner/load/plan.ts";
import { type Capacity, capacityText } from "../../suites/load/capacity.ts";
import { formOf, PLACES } from "../answer/capacity.ts";
import { DEFAULT, HAND, nameOf, STOCK, TUNED } from "../answer/evidence.ts";
import { type Factor, type Question, type Reason, savesState } from "./question.ts";

type Bounds = Pick<Capacity, "value" | "low" | "high">;

/** One contestant's capacity at the user's model speed. */
export interface Limit extends Bounds {
  readonly loop: string;
  /** Where the loop saved its state, if the question needs that and it was measured. */
  readonly place: string | undefined;
  /** Whether a point was measured at this very speed. */
  readonly isAtPoint: boolean;
  readonly standing: keyof typeof STANDINGS;
}

const STANDINGS = {
  fits: "fits",
  open: "may or may not fit",
  over: "is too much for one process of",
};

export function isAt({ callMs }: Capacity, latencyMs: number): boolean {
  return Math.abs(callMs / latencyMs - 1) < 0.02;
}

/**
 * Between two measured speeds, the capacity is read off the line that joins them. A slower model
 * leaves room for more, so beyond the measured speeds there is only a bound.
 */
function boundsAt(points: readonly Capacity[], latencyMs: number): Bounds {
  const rising = points.toSorted((a, b) => a.callMs - b.callMs);
  const faster = rising.findLast((point) => point.callMs < latencyMs || isAt(point, latencyMs));
  const slower = rising.find((point) => point.callMs > latencyMs || isAt(point, latencyMs));
  if (!faster?.value || !slower?.value) {
    const lows = rising.slice(0, faster ? rising.indexOf(faster) + 1 : 0).map(({ low }) => low);
    return { value: undefined, low: Math.max(0, ...lows), high: slower?.high ?? Infinity };
  }
  if (faster === slower) return faster;
  const part = Math.log(latencyMs / faster.callMs) / Math.log(slower.callMs / faster.callMs);
  const between = (name: keyof Bounds): number =>
    Number(faster[name]) ** (1 - part) * Number(slower[name]) ** part;
  return { value: between("value"), low: between("low"), high: between("high") };
}

/**
 * Streaming and saving each cost a process more. So a run that did more than the user's gives a lower
 * bound, and one that did less an upper bound. `weight` is how many times the CPU the user's calls may take.
 */
export function limitOf(points: readonly Capacity[], question: Question, weight: number): Limit {
  const { loop, params } = points[0] as Capacity;
  const bounds = [...Map.groupBy(points, formOf).values()].map((series) => {
    const { stream, store } = (series[0] as Capacity).params;
    const more = [
      Number(stream) - Number(question.stream),
      Number(Boolean(store)) - Number(savesState(question)),
    ];
    // A user's own work was measured as it is.
    const [didMore, didLess] = [1, -1].map((sign) => !params.workload && more.includes(sign));
    const { value, low, high } = boundsAt(series, question.latencyMs);
    const isLike = !didMore && !didLess && weight === 1;
    return {
      value: isLike ? value : undefined,
      low: didLess ? 0 : low / weight,
      high: didMore ? Infinity : high,
    };
  });
  const { value, low, high } = bounds.find((one) => one.value) ?? {
    value: undefined,
    low: Math.max(...bounds.map((one) => one.low)),
    high: Math.min(...bounds.map((one) => one.high)),
  };
  const { concurrency } = question;
  const standing = concurrency <= low ? "fits" : concurrency >= high ? "over" : "open";
  const store = savesState(question) && points.find((point) => point.params.store)?.params.store;
  const isAtPoint = points.some((point) => isAt(point, question.latencyMs));
  return { loop, value, low, high, standing, place: PLACES[String(store)], isAtPoint };
}

export function weighLimits(
  limits: readonly Limit[],
  { concurrency, latencyMs, calls }: Question,
  { work, weight }: { work?: string; weight: number },
): Pick<Factor, "alone"> & { reason: Reason } {
  const each = limits.map(
    (limit) =>
      `${capacityText(limit)} on ${nameOf(limit.loop)}${limit.place ? `, saving to ${limit.place}` : ""}`,
  );
  const standings = [...Map.groupBy(limits, ({ standing }) => standing)].map(
    ([standing, own]) => `${STANDINGS[standing]} ${listed(own.map(({ loop }) => nameOf(loop)))}`,
  );
  const yours = `Your load of ${figure(concurrency)} ${standings.join(", and ")}.`;
  const dearer =
    weight > 1
      ? ` That allows for calls of up to ${figure(weight, 1)} times the CPU, since your runs have another length.`
      : "";
  const isBetween = limits.some(({ value, isAtPoint }) => value && !isAtPoint);
  const between = isBetween ? " The figures are read between those of two measured speeds." : "";
  const isMeasured = !isBetween && (Boolean(work) || calls === CALLS_PER_DEBATE);
  const text = `${work ? `On ${work}` : "If your runs are like our debates"}, with ${figure(latencyMs)} ms a call, one process holds this many at once before users wait ${MARGIN} longer: ${listed(each)}. ${yours}${between}${dearer}`;
  const reason = {
    suite: "load",
    topic: "load",
    basis: isMeasured ? "measured" : "estimate",
    text,
  } as const;
  const [hand, ...others] = [HAND, STOCK, TUNED, DEFAULT].map((name) =>
    limits.find(({ loop }) => loop === name),
  );
  const langGraph = others.find(Boolean);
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
