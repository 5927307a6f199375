// The process that is soaked: one loop and the debate.
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import { serveParent } from "../../core/child.ts";
import { liveHeapBytes } from "../../core/heap.ts";
import { loadLoop, loadWorkload } from "../../registry.ts";
import type { WorkerSetup } from "../../runner/work.ts";
import { type Batch, runBatch, type Tally } from "./batch.ts";

let runOne: (job: Job) => Promise<Outcome>;
let lanes: AbortSignal[];

const api = {
  async setUp(
    { loop, endpoint, workload, settings }: WorkerSetup,
    concurrency: number,
  ): Promise<void> {
    const createLoop = await loadLoop(loop);
    runOne = (await loadWorkload(workload))(createLoop(endpoint), settings);
    lanes = Array.from({ length: concurrency }, () => new AbortController().signal);
  },

  runBatch: (batch: Batch): Promise<Tally> => runBatch(runOne, lanes, batch),

  liveHeapBytes,
};

export type SoakWorkerApi = typeof api;
serveParent(api);
