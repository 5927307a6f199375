import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { WorkloadSettings } from "../../shared/workloads/workload.ts";
import { type Child, startChild } from "../core/child.ts";
import { Failure } from "../core/failure.ts";
import type { WireTotals } from "../gateway/ledger.ts";
import {
  isBuiltIn,
  isLoopFile,
  type LoopName,
  namesToHide,
  type WorkloadName,
} from "../registry.ts";
import type { Conditions, GatewayApi, GatewayWindow } from "./gateway-process.ts";
import { inTime, unlessHung, type Watched } from "./hangs.ts";
import type { LoadPlan, LoadResult, WindowListener } from "./load.ts";
import { sendWork } from "./work.ts";
import type { WorkerApi } from "./worker.ts";
import type { OwnWork } from "./workload-file.ts";

export type GatewayProcess = Child<GatewayApi>;

/** One loop under one load: what the worker timed, and what the gateway counted. */
export interface Trial extends LoadResult {
  readonly wire: WireTotals;
  readonly gateway: GatewayWindow;
}

export type RunTrial = (conditions: Conditions, plan: LoadPlan) => Promise<Trial>;

export interface Contestant {
  readonly loop: LoopName;
  /** Another checkout, from which to take the loop and the workload. */
  readonly root?: string;
  /** The gateway supplies the rest. */
  readonly endpoint: Pick<Endpoint, "model" | "body" | "breakpoints">;
  readonly workload: WorkloadName | OwnWork;
  readonly settings: Omit<WorkloadSettings, "hiddenNames">;
}

/** Starts the gateway's process for the length of `use`, and always stops it. */
export async function withGateway<T>(use: (gateway: GatewayProcess) => Promise<T>): Promise<T> {
  const child = startChild<GatewayApi>(
    "the gateway",
    new URL("./gateway-process.ts", import.meta.url),
  );
  try {
    return await use(child);
  } finally {
    await child.stop();
  }
}

/** Like `withWorker`, for a suite that has a worker of its own. */
export async function withOwnWorker<Api extends object, T>(
  { died: gatewayDied }: GatewayProcess,
  { loop, file, offered }: { loop: LoopName; file: URL; offered?: object },
  use: (worker: Child<Api>["api"]) => Promise<T>,
): Promise<T> {
  const worker = startChild<Api>(`the ${loop} worker`, file, offered);
  try {
    return await Promise.race([use(worker.api), gatewayDied]);
  } finally {
    await worker.stop();
  }
}

/** Starts a fresh worker process for one loop, for the length of `use`, and always stops it. */
export async function withWorker<T>(
  { api: gateway, died: gatewayDied }: GatewayProcess,
  { loop, root, endpoint: { model, body, breakpoints }, workload, settings }: Contestant,
  use: (runTrial: RunTrial) => Promise<T>,
): Promise<T> {
  let window: Promise<GatewayWindow> | undefined;
  const listener: WindowListener = {
    windowOpened: () => void gateway.openWindow().catch(() => {}),
    windowClosed(): void {
      window = gateway.closeWindow();
      window.catch(() => {}); // It is awaited after the trial.
    },
  };
  const { sent, offered } = sendWork(workload);
  const worker = startChild<WorkerApi>(
    `the ${loop} worker`,
    new URL("./worker.ts", import.meta.url),
    { ...listener, ...offered },
  );
  const inWorker = <R>(call: Promise<R>): Promise<R> =>
    call.catch((error: Error) => {
      if (error instanceof Failure) throw error;
      const named = /^the (workload|loop) file /.test(error.message);
      throw new Failure(named ? error.message : `the ${loop} worker failed: ${error.message}`);
    });

  try {
    const endpoint = { baseUrl: await gateway.baseUrl(), model, body, breakpoints };
    const hiddenNames = namesToHide(model);
    const suspects = suspectsOf(loop, workload);
    const setUp = inWorker(
      worker.api.setUp({
        loop,
        root,
        endpoint,
        workload: sent,
        settings: { ...settings, hiddenNames },
      }),
    );
    await (suspects ? inTime(setUp, suspects.worker, "setting it up") : setUp);
    const watched = suspects && {
      suspects,
      inFlight: () => worker.api.inFlight(),
      calling: () => gateway.calling(),
    };
    return await use(async (conditions, plan) => {
      await gateway.begin(conditions, Boolean(watched));
      const driven = Promise.race([inWorker(worker.api.drive(plan)), gatewayDied]);
      const load = await (watched ? unlessHung(driven, watched) : driven);
      const fault = await gateway.scriptFault();
      if (fault) throw new Failure(fault);
      const wire = await gateway.totals(load.samples.map(({ id }) => id));
      return { ...load, wire, gateway: await (window as Promise<GatewayWindow>) };
    });
  } finally {
    await worker.stop();
  }
}

/** Undefined where all the code is ours, and is not watched. */
function suspectsOf(
  loop: LoopName,
  workload: Contestant["workload"],
): Watched["suspects"] | undefined {
  const file =
    typeof workload !== "string" && workload.file && `the workload file ${workload.file}`;
  const guest = !isBuiltIn(loop) && `the ${isLoopFile(loop) ? "loop file" : "peer"} ${loop}`;
  const worker = guest || file;
  return worker ? { worker, gateway: file || "the gateway" } : undefined;
}
