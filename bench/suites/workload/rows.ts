import type { Metrics, Row } from "../../results/format.ts";
import { summariseShort } from "../../runner/metrics.ts";
import type { Trial } from "../../runner/processes.ts";

/** The debate's figures, under names that fit any work. */
export function figuresOf(
  trials: readonly Trial[],
  concurrency: number,
): Pick<Row, "metrics" | "rounds" | "note"> {
  return summariseShort(trials, concurrency, ({ debatesPerSec = null, ...rest }): Metrics => {
    return { ...rest, runsPerSec: debatesPerSec };
  });
}
