// What a user's workload file exports. docs/own-workload.md is the manual.
import type { Limits } from "../agent/limits.ts";
import type { AgentSpec, Loop } from "../agent/loop.ts";
import type { Script } from "../agent/script.ts";
import type { Job, Outcome } from "./workload.ts";

interface Scripted {
  /** The simulator's model. A live run and a recording need none. */
  readonly script?: Script;
}

/** One agent. A run gives it one of the prompts. */
export interface AgentWorkload extends AgentSpec, Scripted {
  /** A recording of conversations brings its own. */
  readonly prompts?: readonly string[];
  readonly limits?: Partial<Limits>;
}

/** Any number of agents and turns. The keys of a job's agent runs must start with "<job.id>/". */
export interface CustomWorkload extends Scripted {
  /** How many different jobs there are, which `job.number` chooses among. Default: 1. */
  readonly tasks?: number;
  /** Sets up the agents once, and gives the function for one run. */
  prepare(loop: Loop): (job: Job) => Promise<Outcome>;
}

export type OwnWorkload = AgentWorkload | CustomWorkload;

/** Gives a workload file's default export its types. */
export function defineWorkload(workload: OwnWorkload): OwnWorkload {
  return workload;
}
