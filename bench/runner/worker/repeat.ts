// Repeats one job, a run at a time. tinybench warms it up, times each run and gives the statistics.

import type { Profiler } from "node:inspector";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import type { Resources } from "../../core/resources.ts";
import { measureResources } from "../../core/resources.ts";
import type { LoadResult, WindowListener } from "./lanes.ts";

export interface RepeatLoad {
  /** The timed runs have the ids `<idPrefix>-1` and so on. */
  readonly idPrefix: string;
  readonly job: object;
  readonly warmUpRuns: number;
  readonly runs: number;
  /** Whether the CPU profiler watches the timed runs, which slows them. */
  readonly profiled?: boolean;
  /** Whether the live heap is measured afterwards. The collection would flatter a batch that follows at once. */
  readonly collects?: boolean;
}

export interface Repeated extends LoadResult {
  readonly meanMs: number;
  /** Half the width of the mean's 95% interval, as a share of the mean. */
  readonly latencyMargin: number;
  readonly profile?: Profiler.Profile;
}

export async function repeat(
  runOne: (job: { id: string }) => Promise<Outcome>,
  { idPrefix, job, warmUpRuns, runs, profiled }: RepeatLoad,
  listener: WindowListener,
): Promise<Repeated> {
  const { Bench } = await import("tinybench"); // Not before, or it would count as the loop's start.
  const bench = new Bench({
    warmup: warmUpRuns > 0,
    warmupIterations: warmUpRuns,
    warmupTime: 0,
    iterations: runs,
    time: 0,
    throws: true,
    retainSamples: true,
  });
  const outcomes: Outcome[] = [];
  let warmUps = 0;
  let closeWindow: (() => Resources) | undefined;
  let resources: Resources | undefined;
  let stopProfiler: (() => Promise<Profiler.Profile>) | undefined;

  async function run(): Promise<void> {
    if (closeWindow)
      outcomes.push(await runOne({ ...job, id: `${idPrefix}-${outcomes.length + 1}` }));
    else checkAnswer(await runOne({ ...job, id: `warm-${++warmUps}` }));
  }

  bench.add(idPrefix, run, {
    async: true, // Otherwise tinybench calls it once more, to find out.
    async beforeAll(mode): Promise<void> {
      if (mode !== "run") return;
      if (profiled) stopProfiler = await startProfiler();
      listener.windowOpened();
      closeWindow = measureResources();
    },
    afterAll(): void {
      resources = closeWindow?.();
      if (resources) listener.windowClosed();
    },
  });
  const result = (await bench.run())[0]?.result;
  if (result?.state !== "completed" || !resources) throw new Error("tinybench did not finish.");
  const { samples: sortedMs = [], mean, rme } = result.latency;
  return {
    ...resources,
    // tinybench sorts its times. The runs are all alike, so it does not matter whose is whose.
    samples: outcomes.map((outcome, number) => ({
      id: `${idPrefix}-${number + 1}`,
      number,
      ms: sortedMs[number] as number,
      firstTokenMs: [],
      firstTextMs: [],
      outcome,
    })),
    untimedFailures: [],
    meanInFlight: 1,
    meanMs: mean,
    latencyMargin: rme / 100,
    profile: await stopProfiler?.(),
  };
}

export function checkAnswer({ stop, error }: Outcome): void {
  if (stop !== "answer") throw new Error(error ?? `a run stopped with "${stop}".`);
}

async function startProfiler(): Promise<() => Promise<Profiler.Profile>> {
  const { Session } = await import("node:inspector/promises");
  const session = new Session(); // It stays within the process, and opens no port.
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.setSamplingInterval", { interval: 250 });
  await session.post("Profiler.start");
  return async () => {
    const { profile } = await session.post("Profiler.stop");
    session.disconnect();
    return profile;
  };
}
