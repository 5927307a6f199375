// The process that is measured: the gateway as `loop-bench gateway` runs it, on the simulator.

import { serveParent } from "../../core/child.ts";
import { liveHeapBytes } from "../../core/heap.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import { CACHE_MODELS, type CacheName } from "../../gateway/cache/models.ts";
import type { Statement } from "../../gateway/diagnosis/account.ts";
import { type Standalone, startStandalone } from "../../gateway/diagnosis/standalone.ts";

let gateway: Standalone;

const api = {
  async start(cache: CacheName): Promise<string> {
    const backend = simulator({ profile: "instant", seed: 0, cache });
    const { prices } = CACHE_MODELS[cache];
    gateway = await startStandalone({
      backend,
      port: 0,
      model: "simulator",
      cache,
      simulated: true,
      prices,
    });
    return gateway.baseUrl;
  },

  statement: (): Statement => gateway.statement(),

  cpuMs(): number {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },

  liveHeapBytes,
};

export type LoadWorkerApi = typeof api;
serveParent(api);
