// Loops and workloads by name. Imports are lazy, so that a worker loads only what it measures.
import type { CreateLoop } from "../shared/agent/loop.ts";
import type { Workload } from "../shared/workloads/workload.ts";

const LOOPS = {
  handwritten: () => import("../loops/handwritten/index.ts"),
  langgraph: () => import("../loops/langgraph/index.ts"),
  "langgraph-default": () => import("../loops/variants/langgraph-default.ts"),
} satisfies Record<string, () => Promise<{ createLoop: CreateLoop }>>;

const WORKLOADS = {
  debate: () => import("../shared/debate/workload.ts"),
} satisfies Record<string, () => Promise<{ workload: Workload }>>;

export type LoopName = keyof typeof LOOPS;
export type WorkloadName = keyof typeof WORKLOADS;

export const LOOP_NAMES = Object.keys(LOOPS) as LoopName[];

export async function loadLoop(name: LoopName): Promise<CreateLoop> {
  // These would make the libraries trace to outside hosts, or send another account's headers.
  for (const variable of Object.keys(process.env)) {
    if (/^(LANGSMITH|LANGCHAIN|OPENAI)_|^LC_OUTPUT_VERSION$/.test(variable))
      delete process.env[variable];
  }
  return (await LOOPS[name]()).createLoop;
}

export async function loadWorkload(name: WorkloadName): Promise<Workload> {
  return (await WORKLOADS[name]()).workload;
}
