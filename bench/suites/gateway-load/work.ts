// What the worker runs: the gateway as `loop-bench gateway` starts it, on the simulator.

import { liveHeapBytes } from "../../core/heap.ts";
import { sum } from "../../core/statistics.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { CacheName } from "../../gateway/cache/models.ts";
import { CACHE_MODELS } from "../../gateway/cache/models.ts";
import { SIMULATED_MODEL } from "../../gateway/profiles.ts";
import { startStandalone } from "../../gateway/standalone.ts";
import type { WorkContext } from "../../runner/work.ts";

export interface GatewayState {
  readonly baseUrl: string;
  readonly avoidableMisses: number;
  readonly liveHeapMb: number | null;
}

export async function prepare({
  settings: cache,
}: WorkContext<CacheName>): Promise<(job: { id: "address" | "state" }) => Promise<GatewayState>> {
  const backend = simulator({ profile: "instant", seed: 0, cache });
  const { prices } = CACHE_MODELS[cache];
  const gateway = await startStandalone({
    backend,
    port: 0,
    model: SIMULATED_MODEL,
    cache,
    simulated: true,
    prices,
  });
  return async ({ id }) => ({
    baseUrl: gateway.baseUrl,
    avoidableMisses: sum(gateway.statement().causes.map(({ count }) => count)),
    liveHeapMb: id === "state" ? (await liveHeapBytes()) / 1e6 : null,
  });
}
