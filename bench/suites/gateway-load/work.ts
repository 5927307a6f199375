// What the worker runs: the gateway as `loop-bench gateway` starts it, on the simulator or forwarding.

import { liveHeapBytes } from "../../core/heap.ts";
import { sum } from "../../core/statistics.ts";
import { LiveProvider } from "../../gateway/backends/live.ts";
import { simulator } from "../../gateway/backends/simulator.ts";
import type { CacheName } from "../../gateway/cache/models.ts";
import { type Standalone, startStandalone } from "../../gateway/standalone.ts";
import type { WorkContext } from "../../runner/work.ts";

export type GatewaySettings = { readonly forwardTo: string } | { readonly cache?: CacheName };

export interface GatewayState {
  readonly baseUrl: string;
  readonly avoidableMisses: number;
  readonly failedCalls: number;
  readonly liveHeapMb: number | null;
}

function startForwarding(baseUrl: string): Promise<Standalone> {
  const provider = new LiveProvider({ endpoint: { baseUrl }, cap: {}, passesKeys: true });
  return startStandalone({ backend: provider.backend(), passOn: provider.passOn });
}

function startSimulating(cache: CacheName | undefined): Promise<Standalone> {
  return startStandalone({ backend: simulator({ profile: "instant", seed: 0, cache }), cache });
}

export async function prepare({
  settings,
}: WorkContext<GatewaySettings>): Promise<
  (job: { id: "address" | "state" }) => Promise<GatewayState>
> {
  const gateway = await ("forwardTo" in settings
    ? startForwarding(settings.forwardTo)
    : startSimulating(settings.cache));
  return async ({ id }) => {
    const { causes, failedCalls } = gateway.statement();
    return {
      baseUrl: gateway.baseUrl,
      avoidableMisses: sum(causes.map(({ count }) => count)),
      failedCalls,
      liveHeapMb: id === "state" ? (await liveHeapBytes()) / 1e6 : null,
    };
  };
}
