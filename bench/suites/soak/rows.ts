// What a soak stores for one loop: a row of totals, and a row for each checkpoint and each fault.

import { counted, figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { sum } from "../../core/statistics.ts";
import type { FaultCounts } from "../../gateway/backends/faults.ts";
import { growthOf, MAX_GROWTH_BYTES, WARM_UP_SHARE } from "./growth.ts";
import type { Ending, Tally } from "./work.ts";

/** One batch, as the worker and the gateway saw it. */
export interface Soaked extends Tally, FaultCounts {
  readonly heapBytes: number;
}

/** The metric that counts each named stop. */
export const STOP_METRICS = {
  answer: "stopAnswer",
  error: "stopError",
  max_steps: "stopMaxSteps",
  max_cost: "stopMaxCost",
  timeout: "stopTimeout",
  aborted: "stopAborted",
  truncated: "stopTruncated",
} as const;

export function rowsOf(loop: string, conditions: Row["params"], batches: readonly Soaked[]): Row[] {
  const total = (count: (batch: Soaked) => number | undefined): number =>
    sum(batches.map((batch) => count(batch) ?? 0));
  let debates = 0;
  const checkpoints = batches.map(({ endings, heapBytes }) => {
    debates += sum(Object.values(endings));
    return { debates, heapBytes };
  });
  const growth = growthOf(checkpoints);
  const ended = Object.entries({ ...STOP_METRICS, thrown: "thrown", neverEnded: "neverEnded" }).map(
    ([ending, metric]) => [metric, total(({ endings }) => endings[ending as Ending])],
  );
  const injected = batches.flatMap((batch) => Object.entries(batch.injected));
  const note = batches.find(({ firstThrown }) => firstThrown)?.firstThrown;

  const totals: Row = {
    loop,
    params: { part: "totals", ...conditions, warmUpShare: WARM_UP_SHARE },
    metrics: {
      debates,
      streamedDebates: total(({ streamed }) => streamed),
      ...Object.fromEntries(ended),
      requests: total(({ requests }) => requests),
      faultsInjected: sum(injected.map(([, count]) => count)),
      heapGrowthMb: growth && growth.bytes / 1e6,
      heapGrowthBytesPerDebate: growth?.bytesPerDebate ?? null,
      maxHeapGrowthMb: MAX_GROWTH_BYTES / 1e6,
    },
    ...(note && { note }),
  };
  const heapRows = checkpoints.map(({ debates, heapBytes }) => ({
    loop,
    params: { part: "checkpoint", debates },
    metrics: { heapMb: heapBytes / 1e6 },
  }));
  const faultRows = [...Map.groupBy(injected, ([fault]) => fault)].map(([fault, own]) => ({
    loop,
    params: { part: "fault", fault },
    metrics: { faultsInjected: sum(own.map(([, count]) => count)) },
  }));
  return [totals, ...heapRows, ...faultRows];
}

export function problemIn(rows: readonly Row[]): string | undefined {
  const problems = where(rows, { part: "totals" }).flatMap(({ loop, metrics, note }) => {
    const { debates, heapGrowthMb, maxHeapGrowthMb } = metrics;
    const unnamed =
      (debates ?? 0) - sum(Object.values(STOP_METRICS).map((name) => metrics[name] ?? 0));
    return [
      unnamed > 0 &&
        `${counted(unnamed, "debate")} on ${loop} had no named outcome${note ? ` (${note})` : ""}.`,
      !metrics.stopAnswer && `No debate on ${loop} reached its verdict.`,
      (heapGrowthMb ?? 0) > (maxHeapGrowthMb ?? 0) &&
        `The heap of ${loop} grew by ${figure(heapGrowthMb, 2)} MB after the warm-up, and the bound is ${figure(maxHeapGrowthMb, 2)} MB.`,
    ];
  });
  return problems.filter(Boolean).join(" ") || undefined;
}
