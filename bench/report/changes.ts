// What changed between two runs of one suite, and whether the rounds can tell it from noise.

import { equalJson } from "../../shared/text/strings.ts";
import { perRound } from "../core/comparison.ts";
import { namesOf } from "../core/metrics.ts";
import type { Row } from "../core/results.ts";
import { type Estimate, estimate, estimateMean } from "../core/statistics.ts";

/** In the order in which they are shown. */
export const VERDICTS = ["beyond the intervals", "no interval", "within the intervals"] as const;

export interface Change {
  readonly row: Row;
  readonly metric: string;
  readonly before: number | null;
  readonly after: number | null;
  readonly verdict: (typeof VERDICTS)[number];
}

export interface RowChanges {
  readonly matched: number;
  readonly changes: readonly Change[];
  readonly onlyBefore: readonly Row[];
  readonly onlyAfter: readonly Row[];
}

export function rowChanges(before: readonly Row[], after: readonly Row[]): RowChanges {
  const waiting = Map.groupBy(before, keyOf);
  const changes: Change[] = [];
  const onlyAfter: Row[] = [];
  for (const row of after) {
    const earlier = waiting.get(keyOf(row))?.shift();
    if (earlier) changes.push(...metricChanges(earlier, row));
    else onlyAfter.push(row);
  }
  changes.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
  return {
    matched: after.length - onlyAfter.length,
    changes,
    onlyBefore: [...waiting.values()].flat(),
    onlyAfter,
  };
}

function keyOf({ loop, params }: Row): string {
  return JSON.stringify([
    loop,
    Object.keys(params)
      .sort()
      .map((name) => [name, params[name]]),
  ]);
}

function metricChanges(earlier: Row, row: Row): Change[] {
  return namesOf({ ...earlier.metrics, ...row.metrics }).flatMap((metric) => {
    const [before, after] = [earlier.metrics[metric] ?? null, row.metrics[metric] ?? null];
    if (before === after) return [];
    const rounds = (side: Row): number[] => perRound(side, metric).flatMap((value) => value ?? []);
    return { row, metric, before, after, verdict: verdictOf(rounds(earlier), rounds(row)) };
  });
}

/** The two runs were not interleaved, so their rounds cannot be paired. */
function verdictOf(before: number[], after: number[]): Change["verdict"] {
  // Equal rounds say nothing about a figure that differs, such as a total over more of them.
  if (equalJson([...new Set(before)], [...new Set(after)])) return "no interval";
  const positive = [...before, ...after].every((value) => value > 0);
  const [a, b] = [before, after].map(
    (rounds): Estimate["interval"] => (positive ? estimate : estimateMean)(rounds).interval,
  );
  if (!a || !b) return "no interval";
  return a[1] < b[0] || b[1] < a[0] ? "beyond the intervals" : "within the intervals";
}
