// How a loop and its work get from the parent process into a measured one.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { Job, Outcome, WorkloadSettings } from "../../shared/workloads/workload.ts";
import type { LoopName, WorkloadName } from "../registry.ts";
import type { ScriptSource } from "../traffic/play.ts";
import type { OwnWork } from "./workload-file.ts";

export interface WorkerSetup<Work = WorkloadName> {
  readonly loop: LoopName;
  readonly root?: string;
  readonly endpoint: Endpoint;
  readonly workload: Work;
  readonly settings: WorkloadSettings;
}

/** Work as data. A function cannot cross between processes, so the parent offers it by name. */
export type SentWork = WorkloadName | (Omit<OwnWork, "conversations"> & { conversations: boolean });

export interface OfferedWork {
  conversation: ScriptSource;
}

export function sendWork(work: WorkloadName | OwnWork): {
  sent: SentWork;
  offered: Partial<OfferedWork>;
} {
  if (typeof work === "string") return { sent: work, offered: {} };
  const { conversations } = work;
  return {
    sent: { ...work, conversations: Boolean(conversations) },
    offered: { conversation: conversations },
  };
}

/** Runs in the measured process. Gives the function for one run. */
export async function prepareWork(
  { loop, root, endpoint, workload, settings }: WorkerSetup<SentWork>,
  parent: OfferedWork,
): Promise<(job: Job) => Promise<Outcome>> {
  const { loadLoop, loadWorkload }: typeof import("../registry.ts") = await (root
    ? import(pathToFileURL(join(root, "bench/registry.ts")).href)
    : import("../registry.ts"));
  const createLoop = await loadLoop(loop);
  if (typeof workload === "string") {
    return (await loadWorkload(workload, loop))(createLoop(endpoint), settings);
  }
  const { prepareOwn } = await import("./workload-file.ts");
  const conversations: ScriptSource = (number) => parent.conversation(number);
  return prepareOwn(createLoop(endpoint), {
    ...workload,
    conversations: workload.conversations ? conversations : undefined,
  });
}
