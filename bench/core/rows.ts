// Questions that are asked of stored rows, by suites, the report and the gate alike.

import type { MetricName } from "./metrics.ts";
import type { Row } from "./results.ts";
import { ratio, sum } from "./statistics.ts";

export const BUSY_GATEWAY_SHARE = 0.7;
/** This is a share of the time that a call took at the median, as the loop saw it. */
export const LATE_GATEWAY_SHARE = 0.2;

/** A param that is given as undefined must be absent. */
export type Where = Readonly<Record<string, string | number | boolean | undefined>>;

export function where(rows: readonly Row[], params: Where): Row[] {
  const wanted = Object.entries(params);
  return rows.filter((row) => wanted.every(([name, value]) => row.params[name] === value));
}

export function total(rows: readonly Row[], ...names: MetricName[]): number {
  return sum(rows.flatMap(({ metrics }) => names.map((name) => metrics[name] ?? 0)));
}

export function paramsText(params: Row["params"]): string {
  return Object.entries(params)
    .map((entry) => entry.join("="))
    .join(" ");
}

/** Whether the gateway may have been the bottleneck. */
export function gatewayBound({ metrics }: Row): boolean {
  const callMs = ratio(metrics.p50Ms, metrics.modelCalls);
  const late = callMs ? (metrics.gatewayLateP95Ms ?? 0) > callMs * LATE_GATEWAY_SHARE : false;
  return late || (metrics.gatewayCpuShare ?? 0) >= BUSY_GATEWAY_SHARE;
}

export const SATURATED_SHARE = 0.9;
export const AT_SATURATION = "at saturation";

/** Whether the process had no time to spare. Latency then follows the load and the machine's speed. */
export function isSaturated({ metrics }: Pick<Row, "metrics">): boolean {
  return (metrics.loopBusyShare ?? metrics.loopCpuShare ?? 0) >= SATURATED_SHARE;
}

/** Such as "10 at once" or "2 a second". */
export function loadText({ concurrency, arrivalsPerSec }: Where | Load): string {
  return arrivalsPerSec ? `${Number(arrivalsPerSec)} a second` : `${Number(concurrency)} at once`;
}

interface Load {
  readonly concurrency: number;
  readonly arrivalsPerSec?: number;
}

/** With fewer calls, CPU time is mostly that of starting and compiling, and no figure is given. */
export const MIN_CPU_CALLS = 20;

export function hasFewCalls({ runs, modelCalls }: Row["metrics"]): boolean {
  return Math.round((runs ?? 0) * (modelCalls ?? 0)) < MIN_CPU_CALLS;
}
