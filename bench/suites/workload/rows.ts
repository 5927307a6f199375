import type { Metrics } from "../../core/metrics.ts";
import { percentile, ratio, sum } from "../../core/statistics.ts";
import type { Figures } from "../../runner/figures.ts";
import { summarise } from "../../runner/figures.ts";
import type { Timing } from "../../runner/processes.ts";

/** The debate's figures, under names that fit any work, and those of a conversation's turns. */
export function figuresOf(timings: readonly Timing[]): Figures {
  return summarise(timings, ({ debatesPerSec = null, ...rest }, of): Metrics => {
    return { ...rest, runsPerSec: debatesPerSec, ...turnMetrics(of) };
  });
}

function turnMetrics(timings: readonly Timing[]): Metrics {
  const total = (of: (timing: Timing) => number): number => sum(timings.map(of));
  const outcomes = timings.flatMap(({ samples }) => samples.map(({ outcome }) => outcome));
  const allMs = outcomes.flatMap(({ turnsMs = [] }) => turnsMs);
  // The last turn of a conversation that failed has no latency, but its calls are counted.
  const answeredMs = outcomes.flatMap(({ stop, turnsMs = [] }) =>
    stop === "answer" ? turnsMs : turnsMs.slice(0, -1),
  );
  const ownMs = allMs.length > 0 ? sum(allMs) - total(({ wire }) => wire.servedMs) : null;
  return {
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
  };
}
