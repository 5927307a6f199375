// The process that is measured: one loop, one workload, and nothing else.
import { flushCompileCache } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { Job, Outcome, WorkloadSettings } from "../../shared/workloads/workload.ts";
import type { LoopName, WorkloadName } from "../registry.ts";
import { ROOT } from "../root.ts";
import { serveParent } from "./child.ts";
import { driveLoad, type LoadPlan, type LoadResult, type WindowListener } from "./load.ts";

export interface WorkerSetup {
  readonly loop: LoopName;
  readonly root?: string;
  readonly endpoint: Endpoint;
  readonly workload: WorkloadName;
  readonly settings: WorkloadSettings;
}

let runOne: (job: Job) => Promise<Outcome>;

const api = {
  async setUp({ loop, root = ROOT, endpoint, workload, settings }: WorkerSetup): Promise<void> {
    const registry = pathToFileURL(join(root, "bench/registry.ts")).href;
    const { loadLoop, loadWorkload }: typeof import("../registry.ts") = await import(registry);
    const createLoop = await loadLoop(loop);
    runOne = (await loadWorkload(workload, loop))(createLoop(endpoint), settings);
    flushCompileCache();
  },

  drive(plan: LoadPlan): Promise<LoadResult> {
    return driveLoad(runOne, plan, {
      windowOpened: () => void parent.windowOpened.asEvent(),
      windowClosed: () => void parent.windowClosed.asEvent(),
    });
  },
};

export type WorkerApi = typeof api;
const parent = serveParent<WindowListener>(api);
