// Runs debates and keeps nothing of them but a count, so that what stays in the heap is the loop's.

import type { Stop } from "../../../../shared/agent/events.ts";
import { workload as debates } from "../../../../shared/debate/workload.ts";
import { clip, errorText } from "../../../../shared/text/strings.ts";
import type { Job, Outcome, WorkloadSettings } from "../../../../shared/workloads/workload.ts";
import { liveHeapBytes } from "../../../core/heap.ts";
import type { WorkContext } from "../../../runner/worker/work.ts";

export type Ending = Stop | "thrown" | "neverEnded";

export interface SoakJob {
  /** The ids of its debates start with this. */
  readonly id: string;
  readonly first: number;
  readonly count: number;
  /** Whether every debate is streamed. If not, every second one is. */
  readonly allStreamed: boolean;
  /** A debate that takes longer than this counts as one that never ended. */
  readonly timeoutMs: number;
}

export interface RunCounts {
  readonly endings: Partial<Record<Ending, number>>;
  streamed: number;
  firstThrown?: string;
}

/** Waiting adds nothing to a soak. A loop with a backoff of its own keeps it. */
const LIMITS = { backoffMs: 1 };

export function prepare({
  newLoop,
  settings,
}: WorkContext<WorkloadSettings & { lanes: number }>): (
  job: SoakJob,
) => Promise<RunCounts & { heapBytes: number }> {
  const runOne = debates(newLoop(), settings);
  const lanes = Array.from({ length: settings.lanes }, () => new AbortController().signal);
  return async (job) => ({
    ...(await holdDebates(runOne, lanes, job)),
    heapBytes: await liveHeapBytes(),
  });
}

/** Each lane has a signal that outlives its debates, so a listener left on it is a leak too. */
export async function holdDebates(
  runOne: (job: Job) => Promise<Outcome>,
  lanes: readonly AbortSignal[],
  { id, first, count, allStreamed, timeoutMs }: SoakJob,
): Promise<RunCounts> {
  const tally: RunCounts = { endings: {}, streamed: 0 };
  let next = first;

  async function debate(number: number, signal: AbortSignal): Promise<Ending> {
    const stream = allStreamed || number % 2 === 1;
    if (stream) tally.streamed++;
    const { promise: gaveUp, resolve } = Promise.withResolvers<{ stop: Ending }>();
    const timer = setTimeout(resolve, timeoutMs, { stop: "neverEnded" });
    try {
      const job = { id: `${id}-${number}`, number, stream, signal, limits: LIMITS };
      return (await Promise.race([runOne(job), gaveUp])).stop;
    } catch (error) {
      tally.firstThrown ??= clip(errorText(error), 200);
      return "thrown";
    } finally {
      clearTimeout(timer);
    }
  }

  await Promise.all(
    lanes.map(async (signal) => {
      while (next < first + count && !tally.endings.neverEnded) {
        const ending = await debate(next++, signal);
        tally.endings[ending] = (tally.endings[ending] ?? 0) + 1;
      }
    }),
  );
  return tally;
}
