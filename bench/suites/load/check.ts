// The predicted break-even point against the measured one.

import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { Estimate } from "../../core/statistics.ts";
import { meanCallMs, PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import { type Bracket, capacityOf, levelsIn, measuredBreakEven } from "./capacity.ts";
import { costRow, predictedFrom } from "./prediction.ts";

/** What was found for one loop, on one model and in one form of reply. The row is its lowest level. */
export interface Capacity extends Row, Bracket {
  readonly measured: Estimate | null;
  readonly predicted: Estimate | null;
  /** The predicted load over the measured one. Null unless the prediction came from a trial of its own. */
  readonly error: Estimate | null;
}

export function capacitiesIn(rows: readonly Row[]): Capacity[] {
  return seriesOf(where(rows, { load: "closed" })).map((series) => {
    const first = series[0] as Row;
    const levels = levelsIn(series);
    const own = rows.filter(
      ({ loop, params }) => loop === first.loop && params.stream === first.params.stream,
    );
    const [full] = where(own, { load: "saturated" });
    const cost = costRow(full ? [full] : series);
    const modelMs = modelMsOf(first);
    const pausedMs = first.metrics.pausedMsPerCall ?? 0;
    const predicted = cost && modelMs ? predictedFrom(cost, modelMs, pausedMs) : null;
    const measured = measuredBreakEven(levels);
    const error = full && predicted && measured ? over(predicted.value, measured) : null;
    return { ...first, ...capacityOf(levels), measured, predicted, error };
  });
}

/** Gives the rows of each loop, model and form of reply, by rising level. */
export function seriesOf(rows: readonly Row[]): Row[][] {
  const key = ({ loop, params }: Row): string => `${params.profile} ${params.stream} ${loop}`;
  return [...Map.groupBy(rows, key).values()].map((series) =>
    series.toSorted((a, b) => Number(a.params.concurrency) - Number(b.params.concurrency)),
  );
}

/** The profiles were sized on the debate. Other work has replies, and so delays, of its own. */
function modelMsOf({ params, metrics }: Row): number | null | undefined {
  const profile = PROFILES[params.profile as ProfileName];
  return profile && !params.workload ? meanCallMs(profile) : metrics.modelMsPerCall;
}

function over(figure: number, { value, interval }: Estimate): Estimate {
  return {
    value: figure / value,
    interval: interval && [figure / interval[1], figure / interval[0]],
  };
}
