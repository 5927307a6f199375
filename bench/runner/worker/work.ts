// How a loop and its work get from the parent process into a worker.

import { registerHooks } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Loop } from "../../../shared/agent/loop.ts";
import type { Endpoint } from "../../../shared/model/endpoint.ts";
import type { WorkloadSettings } from "../../../shared/workloads/workload.ts";
import type { LoopName, WorkloadName } from "../../registry.ts";
import type { ScriptSource } from "../../traffic/play.ts";
import type { AgentSetup } from "../contestants/agent-setup.ts";
import type { OwnWork } from "../contestants/workload-file.ts";

/** A workload of ours, a user's work, or the URL of a module that exports `prepare`. */
export type Work = WorkloadName | OwnWork | URL;

/** What a work module's `prepare` is given in the worker. It returns the function for one job. */
export interface WorkContext<Settings = WorkloadSettings, Parent = object> {
  newLoop(changes?: Partial<Endpoint>): Loop;
  readonly endpoint: Endpoint;
  readonly settings: Settings;
  /** The functions that the assignment offers. */
  readonly parent: Parent;
}

export type RunJob = (job: { readonly id: string }) => Promise<unknown>;

export interface WorkerSetup {
  /** It is absent where the instrument itself is measured. */
  readonly loop?: LoopName;
  /** With an agent, the worker loads no loop, and plays the work's conversations to that. */
  readonly agent?: AgentSetup;
  /** Another checkout, from which to take the loop and the workload. */
  readonly root?: string;
  readonly endpoint: Endpoint;
  readonly work: SentWork;
  readonly settings?: unknown;
  /** It runs as part of the set-up, whose time is then that of a cold start. */
  readonly firstJob?: { readonly id: string };
  /** Whether the worker fills `tracedImports`. */
  readonly tracesImports?: boolean;
}

/** A function cannot cross between processes, so the parent offers the conversations by name. */
export type SentWork =
  | WorkloadName
  | { readonly module: string }
  | (Omit<OwnWork, "conversations"> & { conversations: boolean });

export interface OfferedWork {
  conversation: ScriptSource;
}

/** The files that each file has imported in this process. */
export const tracedImports = new Map<string, Set<string>>();

export async function prepareWork(setup: WorkerSetup, parent: OfferedWork): Promise<RunJob> {
  const { loop, root, endpoint, work, settings } = setup;
  if (setup.tracesImports) traceImports();
  const registry: typeof import("../../registry.ts") = await (root
    ? import(pathToFileURL(join(root, "bench/registry.ts")).href)
    : import("../../registry.ts"));
  if (typeof work === "object" && "module" in work) {
    const module = loop && (await registry.loadModule(loop, endpoint.baseUrl));
    const newLoop = (changes: object): unknown => module?.createLoop({ ...endpoint, ...changes });
    return (await import(work.module)).prepare({ newLoop, endpoint, settings, parent });
  }
  const createLoop =
    loop === "floor"
      ? (await registry.loadModule(loop)).createLoop
      : await registry.loadLoop(loop as LoopName, endpoint.baseUrl);
  const agents = createLoop(endpoint);
  if (typeof work === "string") {
    return (await registry.loadWorkload(work, loop))(
      agents,
      settings as WorkloadSettings,
    ) as RunJob;
  }
  if (work.file) {
    const { leadingTo } = await import("../contestants/environment.ts");
    Object.assign(process.env, leadingTo(endpoint.baseUrl)); // A tool may call a model too.
  }
  const { prepareOwn } = await import("../contestants/workload-file.ts");
  const conversations: ScriptSource = (number) => parent.conversation(number);
  return (await prepareOwn(agents, {
    ...work,
    conversations: work.conversations ? conversations : undefined,
  })) as RunJob;
}

function traceImports(): void {
  registerHooks({
    resolve(specifier, context, next) {
      const resolved = next(specifier, context);
      if (context.parentURL?.startsWith("file:") && resolved.url.startsWith("file:")) {
        const file = fileURLToPath(context.parentURL);
        tracedImports.set(
          file,
          (tracedImports.get(file) ?? new Set()).add(fileURLToPath(resolved.url)),
        );
      }
      return resolved;
    },
  });
}
