// The instant simulator, with some of its replies spoiled.
import { NO_USAGE } from "../../../../shared/agent/usage.ts";
import { pick, seededRandom } from "../../../../shared/random.ts";
import { complete, simulator } from "../../../gateway/backends/simulator.ts";
import type { Backend, Call } from "../../../gateway/call.ts";
import { play } from "../../../gateway/playback.ts";
import type { Completion } from "../../../gateway/protocols/protocol.ts";
import type { BackendSpec } from "../../../runner/host/backends.ts";
import type { GatewayHandle } from "../../../runner/processes.ts";
import { FAULTS, type Fault, type FaultName } from "./catalogue.ts";

export interface FaultSettings {
  readonly seed: number;
  /**
   * The share of requests that meet a fault drawn by the seed. Without it, a conversation that has
   * the name of a fault meets that fault.
   */
  readonly share?: number;
}

export interface FaultCounts {
  readonly requests: number;
  readonly injected: Readonly<Partial<Record<FaultName, number>>>;
}

/** What can be drawn: faults that suit any workload, and take no time of their own. */
const ON_ANY_REPLY: readonly FaultName[] = [
  "http-500",
  "http-502-html",
  "http-429-bare",
  "http-429-no-credit",
  "http-200-error",
  "http-hang-up",
  "http-body-cut",
];
const ON_STREAMS: readonly FaultName[] = [
  "stream-ends-early",
  "stream-error-event",
  "stream-garbled-event",
];
const ON_TOOL_CALLS: readonly FaultName[] = [
  "tool-unknown",
  "arguments-off-schema",
  "arguments-not-json",
  "arguments-cut-off",
];

/** What the gateway is told, so that it loads this module. */
export function faultyBackend(settings: FaultSettings): BackendSpec {
  return { kind: "module", url: import.meta.url, settings };
}

export function createProvider(settings: FaultSettings): FaultyProvider {
  return new FaultyProvider(settings);
}

export function faultCountsIn(gateway: GatewayHandle): Promise<FaultCounts> {
  return gateway.api.ask("counts") as Promise<FaultCounts>;
}

export class FaultyProvider {
  readonly #settings: FaultSettings;
  readonly #clean: Backend;
  readonly #open = new Set<Call>();
  readonly #injected: Partial<Record<FaultName, number>> = {};
  #requests = 0;

  constructor(settings: FaultSettings) {
    this.#settings = settings;
    this.#clean = simulator({ profile: "instant", seed: settings.seed });
  }

  counts(): FaultCounts {
    return { requests: this.#requests, injected: this.#injected };
  }

  /** The age of a conversation's oldest request that is still open, or null if none is. */
  openMs(conversation: string): number | null {
    const oldest = [...this.#open].find((call) => call.conversation === conversation);
    return oldest ? performance.now() - oldest.receivedAt : null;
  }

  readonly backend: Backend = async (call, response) => {
    this.#requests++;
    this.#open.add(call);
    try {
      const strike = this.#strikeOn(call);
      if (!strike) return await this.#clean(call, response);
      const { name, completion } = strike;
      this.#injected[name] = (this.#injected[name] ?? 0) + 1;
      const spoiled = FAULTS[name].wire?.spoil(completion, call);
      if (typeof spoiled === "object") await play(spoiled, call.receivedAt, response);
      else response.destroy();
      return { usage: NO_USAGE };
    } finally {
      this.#open.delete(call);
    }
  };

  #strikeOn(call: Call): { name: FaultName; completion: Completion } | undefined {
    const { seed, share } = this.#settings;
    if (share === undefined) {
      const name = call.conversation as FaultName;
      const due = (FAULTS[name] as Fault | undefined)?.wire?.when(call);
      return due ? { name, completion: complete(call, 0) } : undefined;
    }
    const random = seededRandom(`${seed} ${call.conversation} ${call.number} ${call.attempt}`);
    if (random() >= share) return undefined;
    const completion = complete(call, 0);
    const fitting = [
      ...ON_ANY_REPLY,
      ...(call.request.stream ? ON_STREAMS : []),
      ...(completion.calls.length > 0 ? ON_TOOL_CALLS : []),
    ];
    return { name: pick(fitting, random), completion };
  }
}
