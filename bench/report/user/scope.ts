// The rows that a verdict rests on, and the words for their conditions.
import type { MetricName } from "../../core/metrics.ts";
import { counted, timeText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { profileOf } from "../../suites/tables.ts";

/** In these suites, every contestant does the same work under each load. */
export function isSideBySide({ suite, rows }: Results): boolean {
  return ["debate", "workload", "coding", "gateway"].includes(suite) && rows.length > 0;
}

/** What one run is called. */
export function unitOf({ suite, recording, rows }: Results): string {
  if (recording) return "conversation";
  if (suite === "gateway") return rows[0]?.metrics.runs === 1 ? "session" : "task";
  return ["debate", "load"].includes(suite) && !rows[0]?.params.workload ? "debate" : "run";
}

/** The p95 that a user would notice, and what it is the time of. */
export function latencyOf(results: Results): { p50: MetricName; p95: MetricName; of: string } {
  const has = (name: MetricName): boolean => results.rows.some(({ metrics }) => metrics[name]);
  if (has("turnP95Ms")) return { p50: "turnP50Ms", p95: "turnP95Ms", of: "turn" };
  if (has("callP95Ms")) return { p50: "callP50Ms", p95: "callP95Ms", of: "model call" };
  return { p50: "p50Ms", p95: "p95Ms", of: unitOf(results) };
}

/** The rows under each load, from the lightest. A rate of arrivals comes last. */
export function byLoad(rows: readonly Row[]): [Row, ...Row[]][] {
  const loadOf = ({ params }: Row): number => Number(params.concurrency ?? Number.MAX_VALUE);
  const sorted = rows.toSorted((a, b) => loadOf(a) - loadOf(b));
  const groups = Map.groupBy(sorted, ({ params }) => JSON.stringify(Object.entries(params).sort()));
  return [...groups.values()] as [Row, ...Row[]][];
}

/** The rows under the heaviest load that the most contestants met. */
export function heaviest(rows: readonly Row[]): Row[] {
  return (
    byLoad(rows)
      .toSorted((a, b) => a.length - b.length)
      .at(-1) ?? []
  );
}

/** Such as "10 conversations at once". */
export function loadWords({ params }: Row, unit: string): string {
  return params.arrivalsPerSec
    ? `${params.arrivalsPerSec} new ${unit}s a second`
    : `${counted(Number(params.concurrency), unit)} at once`;
}

/** Such as "at your model's speed". */
export function speedWords({ params }: Row): string {
  const ms = profileOf(params.profile)?.medianMs;
  if (ms === undefined) return "at your model's speed";
  return ms === 0
    ? "on a simulated model that answers at once"
    : `on a simulated model that takes about ${timeText(ms)} a call`;
}
