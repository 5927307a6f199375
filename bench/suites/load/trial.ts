// One load on one service process, watched in all three processes.
import { BUNDLED_MOTIONS } from "../../../shared/debate/motions.ts";
import { Failure } from "../../core/failure.ts";
import type { WireTotals } from "../../gateway/ledger.ts";
import { type LoopName, namesToHide } from "../../registry.ts";
import type { Conditions, GatewayWindow } from "../../runner/gateway-process.ts";
import type { WindowListener } from "../../runner/load.ts";
import { finished } from "../../runner/metrics.ts";
import type { SuiteOptions } from "../../runner/options.ts";
import { endpointOf, recordedRuns } from "../../runner/options.ts";
import {
  type Contestant,
  type GatewayProcess,
  type Trial,
  withOwnWorker,
} from "../../runner/processes.ts";
import { sendWork } from "../../runner/work.ts";
import { driveClosed } from "./closed.ts";
import { driveOpen } from "./open.ts";
import type { Load } from "./plan.ts";
import type { ServiceApi, ServiceWindow } from "./worker.ts";

export interface ServedTrial extends Trial, ServiceWindow {
  readonly generatorCpuShare: number;
  /** Only an open load has a schedule to be late for. */
  readonly generatorLateP95Ms?: number | null;
  /** What the gateway counted and planned for each timed run. */
  readonly byRun: ReadonlyMap<string, WireTotals>;
}

export type RunLoad = (load: Load, conditions: Conditions) => Promise<ServedTrial>;

export interface ServiceSetup {
  readonly loop: LoopName;
  readonly stream: boolean;
  readonly options: SuiteOptions;
  /** What the service runs in place of its own debates. */
  readonly workload?: Contestant["workload"];
}

/** Timers may fire a millisecond early, which is 2% of a call on the `fast` profile. */
const EARLY_SHARE = 0.03;

/** Starts a fresh service process for one loop, for the length of `use`. */
export function withService<T>(
  gateway: GatewayProcess,
  { loop, stream, options, workload }: ServiceSetup,
  use: (runLoad: RunLoad) => Promise<T>,
): Promise<T> {
  const { corpus, seed, motions = BUNDLED_MOTIONS } = options;
  const file = new URL("./worker.ts", import.meta.url);
  const { sent, offered } = workload ? sendWork(workload) : {};
  return withOwnWorker<ServiceApi, T>(gateway, { loop, file, offered }, async (service) => {
    const endpoint = { ...endpointOf(options), baseUrl: await gateway.api.baseUrl() };
    const settings = { motions, corpus, hiddenNames: namesToHide(endpoint.model) };
    const url = await service.start({ loop, endpoint, settings, workload: sent });

    return use(async (load, conditions) => {
      await gateway.api.begin(conditions);
      await service.playRuns(recordedRuns(options, conditions));
      const windows = Promise.withResolvers<[ServiceWindow, GatewayWindow]>();
      windows.promise.catch(() => {}); // It is awaited after the load.
      const listener: WindowListener = {
        windowOpened: () =>
          void Promise.all([service.openWindow(), gateway.api.openWindow()]).catch(windows.reject),
        windowClosed: () =>
          void Promise.all([service.closeWindow(), gateway.api.closeWindow()]).then(
            windows.resolve,
            windows.reject,
          ),
      };
      const idPrefix = `s${seed}${load.kind}${load.concurrency}`;
      // With one motion, a request's casting is its serial number, by which other work is chosen.
      const traffic = { ...load, url, idPrefix, motions: workload ? ["None"] : motions, stream };
      const tallied = await (traffic.kind === "open"
        ? driveOpen(traffic, listener)
        : driveClosed(traffic, listener));
      const [serviceWindow, gatewayWindow] = await windows.promise;
      await service.drained();
      const ids = tallied.samples.map(({ id }) => id);
      const byRun = new Map<string, WireTotals>();
      for (const id of ids) byRun.set(id, await gateway.api.totals([id]));
      const wire = await gateway.api.totals(ids);
      return checked({ ...tallied, ...serviceWindow, gateway: gatewayWindow, wire, byRun });
    });
  });
}

/** Every verdict rests on the model times, which add up only where calls come one after another. */
function checked(trial: ServedTrial): ServedTrial {
  const early = finished(trial).find(
    ({ id, ms }) => !(ms >= (trial.byRun.get(id)?.plannedMs ?? Number.NaN) * (1 - EARLY_SHARE)),
  );
  if (!early) return trial;
  throw new Failure(
    `run ${early.id} took less time than its model calls together, so they overlap. The load suite needs calls that come one after another: use the workload suite. Nothing was stored.`,
  );
}
