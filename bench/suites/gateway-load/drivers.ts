// The processes under load: a gateway on the simulator, or a forwarding one and its upstream.

import type { CacheName } from "../../gateway/cache/models.ts";
import type { ProfileName } from "../../gateway/profiles.ts";
import type { Contestant } from "../../runner/experiment.ts";
import { type Assignment, type Driver, Worker, workerDriver } from "../../runner/processes.ts";
import type { GatewaySettings, GatewayState } from "./work.ts";

export const GATEWAY: Contestant = { name: "gateway" };

export function simulatorDriver<Load, Result>(
  cache: CacheName | undefined,
  run: (gateway: Worker, load: Load) => Promise<Result>,
): Driver<Contestant, Load, Result> {
  return workerDriver(undefined, () => gatewayWith({ cache }), run);
}

export function forwardingDriver<Load, Result>(
  profile: ProfileName,
  run: (gateway: Worker, load: Load, upstream: Worker) => Promise<Result>,
): Driver<Contestant, Load, Result> {
  return () => {
    const work = new URL("./upstream.ts", import.meta.url);
    const upstream = new Worker(undefined, { name: "the upstream", work, settings: profile });
    let gateway: Worker | undefined;
    return {
      async setUp(): Promise<void> {
        await upstream.setUp();
        gateway = new Worker(undefined, gatewayWith({ forwardTo: await addressOf(upstream) }));
        await gateway.setUp();
      },
      run: (load) => run(gateway as Worker, load, upstream),
      stop: () => Promise.all([gateway?.stop(), upstream.stop()]),
    };
  };
}

export async function addressOf(worker: Worker): Promise<string> {
  return (await ask(worker, "address")).baseUrl;
}

export async function ask(worker: Worker, id: "address" | "state"): Promise<GatewayState> {
  return (await worker.play<GatewayState>([{ id }]))[0] as GatewayState;
}

function gatewayWith(settings: GatewaySettings): Assignment {
  return { name: "the gateway", work: new URL("./work.ts", import.meta.url), settings };
}
