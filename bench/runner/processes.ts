import type { Endpoint } from "../../shared/model/endpoint.ts";
import type { WorkloadSettings } from "../../shared/workloads/workload.ts";
import { Failure } from "../failure.ts";
import type { WireTotals } from "../gateway/ledger.ts";
import type { Conditions, GatewayApi, GatewayWindow } from "../gateway/process.ts";
import { type LoopName, namesToHide, type WorkloadName } from "../registry.ts";
import { type Child, startChild } from "./child.ts";
import type { LoadPlan, LoadResult, WindowListener } from "./load.ts";
import type { WorkerApi } from "./worker.ts";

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
  readonly workload: WorkloadName;
  readonly settings: Omit<WorkloadSettings, "hiddenNames">;
}

/** Starts the gateway's process for the length of `use`, and always stops it. */
export async function withGateway<T>(use: (gateway: GatewayProcess) => Promise<T>): Promise<T> {
  const child = startChild<GatewayApi>(
    "the gateway",
    new URL("../gateway/process.ts", import.meta.url),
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
  { loop, file }: { loop: LoopName; file: URL },
  use: (worker: Child<Api>["api"]) => Promise<T>,
): Promise<T> {
  const worker = startChild<Api>(`the ${loop} worker`, file);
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
  const worker = startChild<WorkerApi>(
    `the ${loop} worker`,
    new URL("./worker.ts", import.meta.url),
    listener,
  );
  const inWorker = <R>(call: Promise<R>): Promise<R> =>
    call.catch((error: Error) => {
      throw error instanceof Failure
        ? error
        : new Failure(`the ${loop} worker failed: ${error.message}`);
    });

  try {
    const endpoint = { baseUrl: await gateway.baseUrl(), model, body, breakpoints };
    const hiddenNames = namesToHide(model);
    await inWorker(
      worker.api.setUp({ loop, root, endpoint, workload, settings: { ...settings, hiddenNames } }),
    );
    return await use(async (conditions, plan) => {
      await gateway.begin(conditions);
      const load = await Promise.race([inWorker(worker.api.drive(plan)), gatewayDied]);
      const wire = await gateway.totals(load.samples.map(({ id }) => id));
      return { ...load, wire, gateway: await (window as Promise<GatewayWindow>) };
    });
  } finally {
    await worker.stop();
  }
}
