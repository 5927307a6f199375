import type { MetricName, Metrics } from "../../core/metrics.ts";
import { only, rounded } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { estimate } from "../../core/statistics.ts";
import type { LoadResult } from "../../runner/load.ts";
import { summarise } from "../../runner/metrics.ts";
import type { KeptTrial } from "../../runner/parity.ts";
import type { Trial } from "../../runner/processes.ts";
import type { Cell } from "./plan.ts";

export interface Measurement extends KeptTrial {
  /** The loop's name in the rows. */
  readonly name: string;
  readonly trial: Trial;
  readonly cell: Cell;
  readonly coldStartMs: number;
  /** The end of the warm-up, timed like the runs that count. Not in a growth row. */
  readonly lastWarmUp: LoadResult | undefined;
}

/** Of the runner's metrics, those that mean something for one run at a time on an instant model. */
export const KEPT: readonly MetricName[] = [
  "p50Ms",
  "p95Ms",
  "cpuMsPerCall",
  "peakRssMb",
  "runs",
  "failures",
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "gatewayCpuShare",
];

export function cellKey(name: string, { stream, steps }: Cell): string {
  return `${name} ${stream} ${steps}`;
}

/** `shares` holds what the profiler found, by `cellKey`. */
export function rowsOf(
  measurements: readonly Measurement[],
  shares: ReadonlyMap<string, Metrics>,
): Row[] {
  return [...Map.groupBy(measurements, ({ label }) => label)].map(([label, own]) => {
    const { name, cell } = own[0] as Measurement;
    const { stream, steps } = cell;
    const { metrics, rounds = [], ...note } = summarise(own.map(({ trial }) => trial));
    return {
      loop: name,
      params: { profile: "instant", stream, ...(steps !== undefined && { steps }) },
      metrics: { ...only(metrics, KEPT), ...coldStart(own), ...shares.get(label) },
      rounds: rounds.map((round, index) => ({
        ...round,
        metrics: {
          ...only(round.metrics, KEPT),
          ...coldStart(own.slice(index, index + 1)),
          ...warmUpCpu(own[index] as Measurement),
        },
      })),
      ...note,
    };
  });
}

function warmUpCpu({ lastWarmUp, trial, cell }: Measurement): Metrics {
  const calls = (trial.gateway.calls / cell.runs) * cell.rehearsalRuns;
  return lastWarmUp ? rounded({ warmUpCpuMsPerCall: lastWarmUp.cpuMs / calls }) : {};
}

function coldStart(own: readonly Measurement[]): Metrics {
  const { loop, cell } = own[0] as Measurement;
  if (cell.steps !== undefined) return {};
  // The floor starts by running the hand-written loop, so it has no start of its own.
  if (loop === "floor") return { coldStartMs: null };
  return { coldStartMs: Math.round(estimate(own.map(({ coldStartMs }) => coldStartMs)).value) };
}
