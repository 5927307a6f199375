// From the probes of one loop in one search, to its capacity at each speed of the model.

import { type Metrics, namesOf, only, rounded } from "../../core/metrics.ts";
import { type Estimate, estimate, ratio } from "../../core/statistics.ts";
import type { Figures } from "../../runner/figures.ts";
import { CAPACITY_METRICS, strainedPart } from "./capacity.ts";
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
  const found = own.length > 0 ? withSpread(own, repeated) : undefined;
  const before = tried.filter(({ load }) => load.speed > speed);
  const capacity = {
    ...(found ? measuredAs(found, metrics) : boundsOf(rounds.flat())),
    probedCapacity: before.length > 0 ? startOf(search, before, speed) : null,
  };
  return {
    metrics: rounded({ ...metrics, ...only(capacity, namesOf(CAPACITY_METRICS)) }),
    rounds: own.map((one) => ({ metrics: rounded({ capacity: one }), samplesMs: [] })),
  };
}

function boundsOf(probes: readonly Probe[]): Metrics {
  const { held, missed } = bracketOf(probes);
  return { capacityLow: held?.concurrency, capacityHigh: missed?.concurrency };
}

/** Where the instrument may have caused the slowdown, the level is only a lower bound. */
function measuredAs({ value, interval }: Estimate, trial: Metrics): Metrics {
  const [low, high] = interval ?? [];
  if (strainedPart(trial)) return { capacityLow: low ?? value };
  const coresPer1000 = ratio(1000 * Number(trial.loopCpuShare), value);
  return { capacity: value, capacityLow: low, capacityHigh: high, coresPer1000 };
}

/** The mean of `own`, with the interval that so many rounds have, given the spread of `repeated`. */
export function withSpread(own: readonly number[], repeated: readonly number[]): Estimate {
  const { value } = estimate(own);
  const { value: mean, interval } = estimate(repeated);
  if (!interval) return { value, interval };
  const margin = (interval[1] / mean) ** Math.sqrt(repeated.length / own.length);
  return { value, interval: [value / margin, value * margin] };
}
