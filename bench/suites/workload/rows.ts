import type { Metrics } from "../../core/metrics.ts";
import { rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { percentile, ratio, sum } from "../../core/statistics.ts";
import { summariseShort } from "../../runner/metrics.ts";
import type { Trial } from "../../runner/processes.ts";

/** The debate's figures, under names that fit any work, and those of a conversation's turns. */
export function figuresOf(
  trials: readonly Trial[],
  concurrency: number,
): Pick<Row, "metrics" | "rounds" | "note"> {
  return summariseShort(trials, concurrency, ({ debatesPerSec = null, ...rest }, of): Metrics => {
    return { ...rest, runsPerSec: debatesPerSec, ...turnMetrics(of) };
  });
}

function turnMetrics(trials: readonly Trial[]): Metrics {
  const total = (of: (trial: Trial) => number): number => sum(trials.map(of));
  const outcomes = trials.flatMap(({ samples }) => samples.map(({ outcome }) => outcome));
  const allMs = outcomes.flatMap(({ turnsMs = [] }) => turnsMs);
  // The last turn of a conversation that failed has no latency, but its calls are counted.
  const answeredMs = outcomes.flatMap(({ stop, turnsMs = [] }) =>
    stop === "answer" ? turnsMs : turnsMs.slice(0, -1),
  );
  const ownMs = allMs.length > 0 ? sum(allMs) - total(({ wire }) => wire.servedMs) : null;
  return rounded({
    unmatchedCalls: ratio(
      total(({ wire }) => wire.unmatchedCalls),
      outcomes.length,
    ),
    turnP50Ms: percentile(answeredMs, 50),
    turnP95Ms: percentile(answeredMs, 95),
    turns: allMs.length > 0 ? answeredMs.length : null,
    ownMsPerCall: ratio(
      ownMs,
      total(({ wire }) => wire.calls),
    ),
  });
}
