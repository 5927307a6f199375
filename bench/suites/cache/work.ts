// What the worker runs. The runs of one burst start together, and share a fresh loop.

import type { Loop } from "../../../shared/agent/loop.ts";
import { workload as debates } from "../../../shared/debate/workload.ts";
import { prepareConversations } from "../../../shared/workloads/conversation.ts";
import type { Job, Outcome } from "../../../shared/workloads/workload.ts";
import type { WorkContext } from "../../runner/work.ts";
import type { Traffic } from "./plan.ts";

export interface BurstJob extends Traffic, Job {
  readonly burst: number;
}

export function prepare({ newLoop, settings }: WorkContext): (job: BurstJob) => Promise<Outcome> {
  let current: { burst: number; loop: Loop; runOne: (job: Job) => Promise<Outcome> } | undefined;
  return ({ burst, workload, mistake, breakpoints, ...job }) => {
    if (current?.burst !== burst) {
      void current?.loop.close();
      const loop = newLoop({ breakpoints });
      current = {
        burst,
        loop,
        runOne:
          workload === "debate" ? debates(loop, settings) : prepareConversations(loop, mistake),
      };
    }
    return current.runOne(job);
  };
}
