// The process that is measured: one loop, and one run at a time.
import { flushCompileCache } from "node:module";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { type Audit, prepareAudits } from "../../../shared/workloads/overhead.ts";
import type { Outcome } from "../../../shared/workloads/workload.ts";
import { serveParent } from "../../core/child.ts";
import { type LoopName, loadRung } from "../../registry.ts";
import type { LoadResult } from "../../runner/load.ts";
import type { CpuProfile } from "./profile.ts";

/** Runs that are all alike, with the ids `<idPrefix>-1` and so on. */
export interface Batch extends Omit<Audit, "id"> {
  readonly idPrefix: string;
  readonly runs: number;
}

/** Reading the resident size takes a system call, which would show in the cheapest loops. */
const RSS_READINGS = 10;

let runOne: (audit: Audit) => Promise<Outcome>;

async function repeat({ idPrefix, runs, ...audit }: Batch): Promise<void> {
  for (let run = 1; run <= runs; run++) {
    const { stop, error } = await runOne({ ...audit, id: `${idPrefix}-${run}` });
    if (stop !== "answer") throw new Error(error ?? `a run stopped with "${stop}".`);
  }
}

const api = {
  /** Gives the time from the start of the process to the end of a first run of one model call. */
  async start(loop: LoopName, endpoint: Endpoint, stream: boolean): Promise<number> {
    runOne = prepareAudits((await loadRung(loop))(endpoint));
    await repeat({ idPrefix: "first", runs: 1, steps: 0, stream });
    const coldStartMs = performance.now();
    await import("tinybench"); // Not before, or it would count as the loop's start.
    flushCompileCache();
    return coldStartMs;
  },

  warmUp: repeat,

  async time({ idPrefix, runs, ...audit }: Batch): Promise<LoadResult> {
    const { Bench } = await import("tinybench");
    const outcomes: Outcome[] = [];
    const idOf = (index: number): string => `${idPrefix}-${index + 1}`;
    const window = { ms: 0, cpu: process.cpuUsage(), peakRss: 0 };
    const bench = new Bench({
      iterations: runs,
      time: 0,
      warmup: false,
      throws: true,
      retainSamples: true,
    });
    const run = async (): Promise<void> => {
      outcomes.push(await runOne({ ...audit, id: idOf(outcomes.length) }));
    };
    bench.add(idPrefix, run, {
      async: true, // Otherwise tinybench calls it once more, to find out.
      beforeAll: () =>
        void Object.assign(window, { ms: performance.now(), cpu: process.cpuUsage() }),
      afterEach(): void {
        if ((runs - outcomes.length) % Math.ceil(runs / RSS_READINGS) !== 0) return;
        window.peakRss = Math.max(window.peakRss, process.memoryUsage.rss());
      },
      afterAll(): void {
        window.cpu = process.cpuUsage(window.cpu);
        window.ms = performance.now() - window.ms;
      },
    });
    const result = (await bench.run())[0]?.result;
    if (result?.state !== "completed") throw new Error("tinybench did not finish.");
    return {
      // tinybench sorts its times. The runs are all alike, so it does not matter whose is whose.
      samples: outcomes.map((outcome, index) => ({
        id: idOf(index),
        number: index,
        ms: result.latency.samples?.[index] as number,
        firstTokenMs: [],
        firstTextMs: [],
        outcome,
      })),
      untimedFailures: [],
      windowMs: window.ms,
      cpuMs: (window.cpu.user + window.cpu.system) / 1000,
      peakRssMb: window.peakRss / 1e6,
      meanInFlight: 1,
    };
  },

  async profile(batch: Batch): Promise<CpuProfile> {
    const { Session } = await import("node:inspector/promises");
    const session = new Session(); // Within the process: it opens no port.
    session.connect();
    await session.post("Profiler.enable");
    await session.post("Profiler.setSamplingInterval", { interval: 250 });
    await session.post("Profiler.start");
    await repeat(batch);
    const { profile } = await session.post("Profiler.stop");
    session.disconnect();
    return profile;
  },
};

export type OverheadWorkerApi = typeof api;
serveParent(api);
