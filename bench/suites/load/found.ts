// From the probes of one loop in one search, to its capacity at each speed of the model.

import { type Metrics, rounded } from "../../core/metrics.ts";
import { type Estimate, estimate, ratio } from "../../core/statistics.ts";
import type { Figures } from "../../runner/figures.ts";
import { strainedPart } from "./capacity.ts";
import { figuresOf, type JudgedTiming } from "./figures.ts";
import type { Search } from "./plan.ts";
import { probesAt, startOf, type Tried } from "./rounds.ts";
import { bracketOf, crossingOf, tellingOf } from "./search.ts";

type Probe = Tried & { readonly timing: JudgedTiming };

/**
 * The figure is always what whole runs showed at that very speed. Only the fastest has several
 * rounds, so each slower one takes the spread of a single round from there.
 */
export function capacityFigures(search: Search, tried: readonly Probe[], speed: number): Figures {
  const rounds = probesAt(tried, speed);
  const telling = rounds.flatMap((round) => tellingOf(round) ?? []);
  const { metrics } = figuresOf(telling.map(({ timing }) => timing));
  const [own, repeated] = [speed, search.speeds[0] ?? 1].map((at) =>
    probesAt(tried, at).flatMap((round) => crossingOf(round) ?? []),
  ) as [number[], number[]];
  const { held, missed } = bracketOf(rounds.flat());
  const bounds = { capacityLow: held?.concurrency, capacityHigh: missed?.concurrency };
  const found = own.length > 0 ? withSpread(own, repeated) : undefined;
  const [low, high] = found?.interval ?? [];
  const before = tried.filter(({ load }) => load.speed > speed);
  const capacity: Metrics = !found
    ? bounds
    : strainedPart(metrics)
      ? { capacityLow: low ?? found.value }
      : {
          capacity: found.value,
          capacityLow: low,
          capacityHigh: high,
          coresPer1000: ratio(1000 * Number(metrics.loopCpuShare), found.value),
        };
  const probedCapacity = before.length > 0 ? startOf(search, before, speed) : null;
  const all = { ...metrics, ...NOT_FOUND, ...definedIn(capacity), probedCapacity };
  return {
    metrics: rounded(all),
    rounds: own.map((one) => ({ metrics: rounded({ capacity: one }), samplesMs: [] })),
  };
}

const NOT_FOUND = { capacity: null, capacityLow: null, capacityHigh: null, coresPer1000: null };

function definedIn(metrics: Metrics): Metrics {
  return Object.fromEntries(Object.entries(metrics).filter(([, value]) => value !== undefined));
}

/** The mean of `own`, with the interval that so many rounds have, given the spread of `repeated`. */
export function withSpread(own: readonly number[], repeated: readonly number[]): Estimate {
  const { value } = estimate(own);
  const { value: mean, interval } = estimate(repeated);
  if (!interval) return { value, interval };
  const margin = (interval[1] / mean) ** Math.sqrt(repeated.length / own.length);
  return { value, interval: [value / margin, value * margin] };
}
