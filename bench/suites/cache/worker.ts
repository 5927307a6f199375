// One loop, which plays waves of runs. Nothing is timed, so one process serves every cell.
import { workload as debates } from "../../../shared/debate/workload.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import { prepareConversations } from "../../../shared/workloads/conversation.ts";
import type { Outcome, WorkloadSettings } from "../../../shared/workloads/workload.ts";
import { serveParent } from "../../core/child.ts";
import { type LoopName, loadLoop } from "../../registry.ts";
import type { Traffic } from "./plan.ts";

export interface Wave extends Traffic {
  readonly loop: LoopName;
  readonly endpoint: Endpoint;
  readonly settings: WorkloadSettings;
  /** One run for each. All start at the same moment. */
  readonly ids: readonly string[];
  readonly stream: boolean;
}

const api = {
  async play(wave: Wave): Promise<Outcome[]> {
    const { endpoint, breakpoints, stream } = wave;
    const loop = (await loadLoop(wave.loop))({ ...endpoint, breakpoints });
    try {
      const runOne =
        wave.workload === "debate"
          ? debates(loop, wave.settings)
          : prepareConversations(loop, wave.mistake);
      return await Promise.all(wave.ids.map((id, number) => runOne({ id, number, stream })));
    } finally {
      await loop.close();
    }
  },
};

export type CacheWorkerApi = typeof api;
serveParent(api);
