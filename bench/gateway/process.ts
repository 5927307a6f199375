// The gateway as a process of its own, so that its work is never counted as a loop's.
import { serveParent } from "../runner/child.ts";
import { percentile } from "../stats/summary.ts";
import type { Ledger, WireTotals } from "./ledger.ts";
import { type Difference, firstPromptDifference } from "./parity.ts";
import { Gateway } from "./server.ts";
import { type SimulatorSettings, simulator } from "./simulator.ts";

/** The state of the instrument while a measurement ran. */
export interface GatewayWindow {
  readonly calls: number;
  /** Of one core. */
  readonly cpuShare: number;
  readonly lateP95Ms: number | null;
}

const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
const kept = new Map<string, Ledger>();
let readWindow: (() => GatewayWindow) | undefined;

const api = {
  baseUrl: (): string => gateway.baseUrl,

  /** Starts a trial with an empty ledger and a cold cache. */
  begin(settings: SimulatorSettings): void {
    gateway.reset(simulator(settings));
  },

  openWindow(): void {
    const startedAt = performance.now();
    const cpuBefore = process.cpuUsage();
    const latenessMs: number[] = [];
    let calls = 0;
    gateway.onServed = (served) => {
      calls++;
      if (served.latenessMs !== undefined) latenessMs.push(served.latenessMs);
    };
    readWindow = () => {
      const { user, system } = process.cpuUsage(cpuBefore);
      const cpuShare = (user + system) / 1000 / (performance.now() - startedAt);
      return { calls, cpuShare, lateP95Ms: percentile(latenessMs, 95) };
    };
  },

  closeWindow(): GatewayWindow {
    if (!readWindow) throw new Error("no window is open");
    gateway.onServed = undefined;
    return readWindow();
  },

  totals: (runIds: string[]): WireTotals => gateway.ledger.totals(runIds),

  /** Keeps this trial's prompts under a label, for `compareWith`. */
  keep(label: string): void {
    kept.set(label, gateway.ledger);
  },

  /** The kept prompts are the first side of the difference, and this trial's the second. */
  compareWith(label: string, runIds: string[]): Difference | undefined {
    return firstPromptDifference(kept.get(label) as Ledger, gateway.ledger, runIds);
  },

  forgetKept: (): void => kept.clear(),
};

export type GatewayApi = typeof api;
serveParent(api);
