// The gateway as a process of its own, so that its work is never counted as a loop's.
import { serveParent } from "../runner/child.ts";
import { percentile } from "../stats/summary.ts";
import { bestReadTokens } from "./cache/best.ts";
import { type FaultCounts, type FaultSettings, FaultyProvider } from "./faults.ts";
import type { Ledger, WireTotals } from "./ledger.ts";
import { LiveProvider, type LiveSettings } from "./live.ts";
import { type Difference, firstPromptDifference } from "./parity.ts";
import { type Recording, recordedProvider, recordReplies } from "./recording.ts";
import { type Backend, Gateway } from "./server.ts";
import { type SimulatorSettings, simulator } from "./simulator.ts";
import type { Spent } from "./spending.ts";

/** The state of the instrument while a measurement ran. */
export interface GatewayWindow {
  readonly calls: number;
  /** Of one core. */
  readonly cpuShare: number;
  readonly lateP95Ms: number | null;
}

/** What answers in one trial. */
export type Conditions =
  | ({ readonly kind: "simulated" } & SimulatorSettings)
  | { readonly kind: "live"; readonly live: LiveSettings }
  | { readonly kind: "recorded"; readonly recording: Recording };

const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
const kept = new Map<string, Ledger>();
let readWindow: (() => GatewayWindow) | undefined;
/** Outlives the trials, since its cap holds for them all. */
let provider: LiveProvider | undefined;
let faulty: FaultyProvider | undefined;

function backendFor(conditions: Conditions): Backend {
  if (conditions.kind === "simulated") return simulator(conditions);
  if (conditions.kind === "recorded") return recordedProvider(conditions.recording);
  const { live } = conditions;
  provider ??= new LiveProvider(live);
  return provider.backend(live.record ? recordReplies(live.record) : undefined);
}

const api = {
  baseUrl: (): string => gateway.baseUrl,

  /** Starts a trial with an empty ledger and, on the simulator, a cold cache. */
  begin(conditions: Conditions): void {
    gateway.reset(backendFor(conditions));
  },

  /** Starts such a trial on a simulator that injects faults. */
  beginFaults(settings: FaultSettings): void {
    faulty = new FaultyProvider(settings);
    gateway.reset(faulty.backend);
  },

  faultCounts: (): FaultCounts => faulty?.counts ?? { requests: 0, injected: {} },

  openMs: (conversation: string): number | null => faulty?.openMs(conversation) ?? null,

  /** Undefined until a live trial has begun. */
  spent: (): Spent | undefined => provider?.spending.spent,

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

  bestReadTokens: (waves: string[][]): number[] => bestReadTokens(gateway.ledger, waves),

  /** Keeps this trial's prompts under a label, for `compare`. */
  keep(label: string): void {
    kept.set(label, gateway.ledger);
  },

  compare(a: string, b: string, runIds: string[]): Difference | undefined {
    return firstPromptDifference(kept.get(a) as Ledger, kept.get(b) as Ledger, runIds);
  },

  forgetKept: (): void => kept.clear(),
};

export type GatewayApi = typeof api;
serveParent(api);
