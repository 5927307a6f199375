// The process that is measured. It holds one loop and its work, and loads nothing that they do not need.

import { flushCompileCache } from "node:module";
import type { Ability } from "../../shared/agent/abilities.ts";
import { serveParent } from "../core/child.ts";
import type { Resources } from "../core/resources.ts";
import { measureResources } from "../core/resources.ts";
import type { LoopName } from "../registry.ts";
import type { RecordedRun } from "../traffic/recording.ts";
import type { LoadPlan, LoadResult, WindowListener } from "./drivers/lanes.ts";
import { driveLoad } from "./drivers/lanes.ts";
import type { Repeated, RepeatLoad } from "./drivers/repeat.ts";
import { checkAnswer, repeat } from "./drivers/repeat.ts";
import type { Served } from "./drivers/service/serve.ts";
import type { OfferedWork, RunJob, WorkerSetup } from "./work.ts";
import { prepareWork } from "./work.ts";

let runJob: RunJob;
let closeWindow: () => Resources;
let service: Served;
const inFlight = new Set<string>();

function tracked<Result>(job: { readonly id: string }): Promise<Result> {
  const run = job.id.split("/", 1)[0] as string;
  inFlight.add(run);
  return runJob(job).finally(() => inFlight.delete(run)) as Promise<Result>;
}

const listener: WindowListener = {
  windowOpened: () => void parent.windowOpened.asEvent(),
  windowClosed: () => void parent.windowClosed.asEvent(),
};

const api = {
  async abilities(loop: LoopName): Promise<readonly Ability[] | undefined> {
    return (await (await import("../registry.ts")).loadModule(loop)).abilities;
  },

  /** Gives the time from the start of the process until it was ready. */
  async setUp(setup: WorkerSetup): Promise<number> {
    runJob = await prepareWork(setup, parent);
    if (setup.firstJob) checkAnswer(await tracked(setup.firstJob));
    const readyMs = performance.now();
    flushCompileCache();
    return readyMs;
  },

  inFlight: (): string[] => [...inFlight],

  /** Runs the jobs all at once, and times nothing. */
  play: (jobs: readonly { id: string }[]): Promise<unknown[]> => Promise.all(jobs.map(tracked)),

  drive: (plan: LoadPlan): Promise<LoadResult> => driveLoad(tracked, plan, listener),

  repeat: (load: RepeatLoad): Promise<Repeated> => repeat(tracked, load, listener),

  /** Offers the work over HTTP, and gives the URL. */
  async serve(isDebate: boolean): Promise<string> {
    service = await (await import("./drivers/service/serve.ts")).serve(tracked, isDebate);
    flushCompileCache();
    return service.url;
  },

  playRuns: (runs: readonly RecordedRun[] | undefined): void => service.playRuns(runs),

  drained: (): Promise<void> => service.drained(),

  openWindow(): void {
    closeWindow = measureResources();
  },

  closeWindow: (): Resources => closeWindow(),
};

export type WorkerApi = typeof api;

const parent = serveParent<WindowListener & OfferedWork>(api);
