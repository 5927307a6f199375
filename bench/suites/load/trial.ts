// One load on one service process, watched in all three processes.
import { BUNDLED_MOTIONS } from "../../../shared/debate/motions.ts";
import { Failure } from "../../failure.ts";
import { needsBreakpoints } from "../../gateway/cache/models.ts";
import type { GatewayWindow } from "../../gateway/process.ts";
import type { SimulatorSettings } from "../../gateway/simulator.ts";
import type { LoopName } from "../../registry.ts";
import type { WindowListener } from "../../runner/load.ts";
import { finished } from "../../runner/metrics.ts";
import { type GatewayProcess, type Trial, withOwnWorker } from "../../runner/processes.ts";
import type { SuiteOptions } from "../suite.ts";
import { driveClosed } from "./closed.ts";
import { modelTimeMs } from "./model-time.ts";
import { driveOpen } from "./open.ts";
import type { Load } from "./plan.ts";
import type { ServiceApi, ServiceWindow } from "./worker.ts";

export interface ServedTrial extends Trial, ServiceWindow {
  readonly generatorCpuShare: number;
  /** Only an open load has a schedule to be late for. */
  readonly generatorLateP95Ms?: number | null;
  /** For each debate, the sum of the delays that the simulator had planned for its calls. */
  readonly modelMs: ReadonlyMap<string, number>;
}

export type RunLoad = (load: Load, model: SimulatorSettings) => Promise<ServedTrial>;

/** Timers may fire a millisecond early, which is 2% of a call on the `fast` profile. */
const EARLY_SHARE = 0.03;

/** Starts a fresh service process for one loop, for the length of `use`. */
export function withService<T>(
  gateway: GatewayProcess,
  { loop, stream, options }: { loop: LoopName; stream: boolean; options: SuiteOptions },
  use: (runLoad: RunLoad) => Promise<T>,
): Promise<T> {
  const { source, corpus, seed, cache, motions = BUNDLED_MOTIONS } = options;
  const file = new URL("./worker.ts", import.meta.url);
  return withOwnWorker<ServiceApi, T>(gateway, { loop, file }, async (service) => {
    const endpoint = {
      baseUrl: await gateway.api.baseUrl(),
      model: source.model,
      breakpoints: needsBreakpoints(cache),
    };
    const url = await service.start(loop, endpoint, corpus);

    return use(async (load, model) => {
      await gateway.api.begin({ kind: "simulated", cache, ...model });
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
      const traffic = { ...load, url, idPrefix, motions, stream };
      const tallied = await (traffic.kind === "open"
        ? driveOpen(traffic, listener)
        : driveClosed(traffic, listener));
      const [serviceWindow, gatewayWindow] = await windows.promise;
      const conversations = Map.groupBy(await service.endTrial(), ([key]) => key.split("/")[0]);
      const ids = tallied.samples.map(({ id }) => id);
      const modelMs = new Map<string, number>();
      for (const id of ids) {
        const totals = await gateway.api.totals([id]);
        modelMs.set(id, modelTimeMs(conversations.get(id) ?? [], totals, model));
      }
      const wire = await gateway.api.totals(ids);
      return checked({ ...tallied, ...serviceWindow, gateway: gatewayWindow, wire, modelMs });
    });
  });
}

/** Every verdict rests on the model times, so a debate that contradicts its own ends the run. */
function checked(trial: ServedTrial): ServedTrial {
  const early = finished(trial).find(
    ({ id, ms }) => !(ms >= (trial.modelMs.get(id) ?? Number.NaN) * (1 - EARLY_SHARE)),
  );
  if (!early) return trial;
  throw new Failure(
    `debate ${early.id} ended before its model's delays were over, so they were reckoned wrongly. Nothing was stored.`,
  );
}
