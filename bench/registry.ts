// Loops and workloads by name. Imports are lazy, so that a worker loads only what it measures.
import type { CreateLoop } from "../shared/agent/loop.ts";
import { InputError } from "../shared/input-error.ts";
import type { Workload } from "../shared/workloads/workload.ts";

const LOOPS = {
  handwritten: () => import("../loops/handwritten/index.ts"),
  langgraph: () => import("../loops/langgraph/index.ts"),
  "langgraph-default": () => import("../loops/variants/langgraph-default.ts"),
  "langgraph-checkpoint": () => import("../loops/variants/langgraph-checkpoint.ts"),
  "handwritten-fetch": () => import("../loops/variants/fetch.ts"),
  "handwritten-sdk": () => import("../loops/variants/sdk.ts"),
  "handwritten-chatopenai": () => import("../loops/variants/chatopenai.ts"),
  floor: () => import("../loops/variants/floor.ts"),
} satisfies Record<string, () => Promise<{ createLoop: CreateLoop }>>;

const WORKLOADS = {
  debate: () => import("../shared/debate/workload.ts"),
} satisfies Record<string, () => Promise<{ workload: Workload }>>;

export type LoopName = keyof typeof LOOPS;
export type WorkloadName = keyof typeof WORKLOADS;

export const LOOP_NAMES = Object.keys(LOOPS) as LoopName[];

/** The loops that can hold a conversation. */
export const AGENT_NAMES = LOOP_NAMES.filter((name) => name !== "floor");

/** What a blind judge must not see. */
export function namesToHide(model: string): string[] {
  return [model, ...AGENT_NAMES];
}

export function refuseFloor(names: readonly LoopName[] = []): void {
  if (!names.includes("floor")) return;
  throw new InputError(
    "floor reads no replies, so only the overhead suite can run it. Choose another loop, or use run --suite overhead.",
  );
}

export async function loadLoop(name: LoopName): Promise<CreateLoop> {
  refuseFloor([name]);
  return loadRung(name);
}

/** Any loop, or the floor. */
export async function loadRung(name: LoopName): Promise<CreateLoop> {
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
