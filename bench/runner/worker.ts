// The process that is measured: one loop, one workload, and nothing else.
import { flushCompileCache } from "node:module";
import type { Job, Outcome } from "../../shared/workloads/workload.ts";
import { serveParent } from "../core/child.ts";
import { driveLoad, type LoadPlan, type LoadResult, type WindowListener } from "./load.ts";
import { type OfferedWork, prepareWork, type SentWork, type WorkerSetup } from "./work.ts";

let runOne: (job: Job) => Promise<Outcome>;
const inFlight = new Set<string>();

function tracked(job: Job): Promise<Outcome> {
  inFlight.add(job.id);
  return runOne(job).finally(() => inFlight.delete(job.id));
}

const api = {
  async setUp(setup: WorkerSetup<SentWork>): Promise<void> {
    runOne = await prepareWork(setup, parent);
    flushCompileCache();
  },

  inFlight: (): string[] => [...inFlight],

  drive(plan: LoadPlan): Promise<LoadResult> {
    return driveLoad(tracked, plan, {
      windowOpened: () => void parent.windowOpened.asEvent(),
      windowClosed: () => void parent.windowClosed.asEvent(),
    });
  },
};

export type WorkerApi = typeof api;
const parent = serveParent<WindowListener & OfferedWork>(api);
