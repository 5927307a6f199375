// Puts load on a loop or an agent over HTTP. The worker, the gateway and the generator each measure themselves.

import { BUNDLED_MOTIONS } from "../../../../shared/debate/motions.ts";
import type { Resources } from "../../../core/resources.ts";
import type { Totals } from "../../../gateway/totals.ts";
import { kindOf } from "../../../registry.ts";
import type { Participant } from "../../experiment.ts";
import type { BackendSpec } from "../../host/backends.ts";
import type { SuiteOptions } from "../../options.ts";
import { assignmentOf, recordedRuns } from "../../options.ts";
import type { Driver, GatewayHandle, Timing } from "../../processes.ts";
import { Worker } from "../../processes.ts";
import type { StatePlace } from "../../state-place.ts";
import type { WindowListener } from "../../worker/lanes.ts";
import type { Playing } from "../../worker/serve.ts";
import type { Work } from "../../worker/work.ts";
import { driveClosed, driveOpen } from "./generators.ts";
import type { Tallied, Traffic } from "./request-log.ts";

export interface ServiceLoad
  extends Pick<Traffic, "idPrefix" | "stream" | "runs" | "rampMs" | "timeoutMs"> {
  readonly backend: BackendSpec;
  readonly concurrency: number;
  /** With a rate the load is open, and `concurrency` is the closed level from which the rate was taken. */
  readonly arrivalsPerSec?: number;
  readonly thinkMs?: number;
  /** Whether the last runs of a closed load's ramp-up are the timed ones. An agent's never are. */
  readonly timesRamp?: boolean;
}

export interface ServedTiming extends Timing {
  readonly generatorCpuShare: number;
  /** Only an open load has a schedule to be late for. */
  readonly generatorLateP95Ms?: number | null;
  /** What the gateway counted and planned for each timed run. */
  readonly byRun: ReadonlyMap<string, Totals>;
}

export interface Server extends Required<Participant> {
  /** Where the service saves each step of its debates. */
  readonly saving?: StatePlace;
}

/** Without `work`, the service holds its own debates. */
export function serviceDriver(
  gateway: GatewayHandle,
  options: SuiteOptions,
  work?: Work,
): Driver<Server, ServiceLoad, ServedTiming> {
  // With one motion, a request's casting is its serial number, by which other work is chosen.
  const motions = work ? ["None"] : (options.motions ?? BUNDLED_MOTIONS);
  return ({ loop, saving }) => {
    const served = work ?? new URL("../../worker/serve.ts", import.meta.url);
    const { settings, ...assignment } = assignmentOf(options, loop, served);
    const worker = new Worker(gateway, {
      ...assignment,
      settings: { ...Object(settings), saving },
    });
    let url = "";
    return {
      async setUp(): Promise<void> {
        await worker.setUp();
        if (kindOf(loop) !== "agent") url = await worker.api.serve(!work);
      },
      async run({ backend, ...load }): Promise<ServedTiming> {
        await gateway.api.beginRehearsed(backend);
        const timing = await worker.time(
          kindOf(loop) === "agent"
            ? play(worker, load)
            : generate(worker, { ...load, url, motions }, recordedRuns(options, backend)),
        );
        const byRun = new Map<string, Totals>();
        for (const { id } of timing.samples) byRun.set(id, await gateway.api.totals([id]));
        return { ...timing, byRun };
      },
      stop: () => worker.stop(),
    };
  };
}

/** An agent is a service already, and its worker sends it each turn. */
function play(worker: Worker, load: Omit<ServiceLoad, "backend">): Promise<Tallied & Resources> {
  const driven = worker.api.drive({ ...load, firstNumber: 0, staggerMs: load.rampMs });
  return driven as Promise<Tallied & Resources>;
}

async function generate(
  worker: Worker,
  traffic: Traffic & Omit<ServiceLoad, "backend">,
  runs: Playing["runs"],
): Promise<Tallied & Resources> {
  await worker.api.playAs({ runs, thinkMs: traffic.thinkMs });
  const window = Promise.withResolvers<Resources>();
  window.promise.catch(() => {}); // It is awaited after the load.
  const listener: WindowListener = {
    windowOpened(): void {
      worker.api.openWindow().catch(window.reject);
      worker.listener.windowOpened();
    },
    windowClosed(): void {
      window.resolve(worker.api.closeWindow());
      worker.listener.windowClosed();
    },
  };
  const { arrivalsPerSec } = traffic;
  const tallied = await (arrivalsPerSec
    ? driveOpen({ ...traffic, arrivalsPerSec }, listener)
    : driveClosed(traffic, listener));
  const resources = await window.promise;
  await worker.api.drained();
  return { ...tallied, ...resources };
}
