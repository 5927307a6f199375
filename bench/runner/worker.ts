// The process that is measured: one loop, one workload, and nothing else.
import { flushCompileCache } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { Job, Outcome, WorkloadSettings } from "../../shared/workloads/workload.ts";
import type { LoopName, WorkloadName } from "../registry.ts";
import { serveParent } from "./child.ts";
import { driveLoad, type LoadPlan, type LoadResult, type WindowListener } from "./load.ts";
import type { OwnWork } from "./workload-file.ts";

export interface WorkerSetup<Work = WorkloadName> {
  readonly loop: LoopName;
  readonly root?: string;
  readonly endpoint: Endpoint;
  readonly workload: Work;
  readonly settings: WorkloadSettings;
}

let runOne: (job: Job) => Promise<Outcome>;
const inFlight = new Set<string>();

function tracked(job: Job): Promise<Outcome> {
  inFlight.add(job.id);
  return runOne(job).finally(() => inFlight.delete(job.id));
}

const api = {
  async setUp({
    loop,
    root,
    endpoint,
    workload,
    settings,
  }: WorkerSetup<WorkloadName | OwnWork>): Promise<void> {
    const { loadLoop, loadWorkload }: typeof import("../registry.ts") = await (root
      ? import(pathToFileURL(join(root, "bench/registry.ts")).href)
      : import("../registry.ts"));
    const createLoop = await loadLoop(loop);
    runOne =
      typeof workload === "string"
        ? (await loadWorkload(workload, loop))(createLoop(endpoint), settings)
        : await (await import("./workload-file.ts")).prepareOwn(createLoop(endpoint), workload);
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
const parent = serveParent<WindowListener>(api);
