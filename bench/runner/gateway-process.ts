// The gateway as a process of its own, so that its work is never counted as a loop's.
import type { Script } from "../../shared/agent/script.ts";
import { errorText } from "../../shared/text/strings.ts";
import { serveParent } from "../core/child.ts";
import { Refusal } from "../core/http.ts";
import { percentile } from "../core/statistics.ts";
import {
  type FaultCounts,
  type FaultSettings,
  FaultyProvider,
} from "../gateway/backends/faults.ts";
import { LiveProvider, type LiveSettings } from "../gateway/backends/live.ts";
import { runsProvider } from "../gateway/backends/recorded-runs.ts";
import { Recorder } from "../gateway/backends/recorder.ts";
import { Replay } from "../gateway/backends/replay.ts";
import { type SimulatorSettings, simulator } from "../gateway/backends/simulator.ts";
import type { Spent } from "../gateway/backends/spending.ts";
import { bestReadTokens } from "../gateway/cache/best.ts";
import type { Ledger, WireTotals } from "../gateway/ledger.ts";
import { type Difference, firstPromptDifference } from "../gateway/parity.ts";
import { type Backend, Gateway } from "../gateway/server.ts";
import { type RecordedRun, type RunRecording, readRecording } from "../traffic/recording.ts";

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
  | ({ readonly kind: "recorded"; readonly path: string } & SimulatorSettings);

/** What the plan of a run needs to know of a workload file. */
export interface WorkloadFacts {
  readonly scripted: boolean;
  readonly tasks: number;
  /** Unknown for a workload that sets up its own agents. */
  readonly tools?: readonly string[];
}

const gateway = await Gateway.start(simulator({ profile: "instant", seed: 0 }));
const kept = new Map<string, Ledger>();
let readWindow: (() => GatewayWindow) | undefined;
/** Outlives the trials, since its cap holds for them all. */
let provider: LiveProvider | undefined;
let recorder: Recorder | undefined;
/** A recording is read once, however many trials play it. */
let loaded: { path: string; played: Replay | RunRecording } | undefined;
let faulty: FaultyProvider | undefined;
/** A workload file's, in place of ours. */
let scripts: Script[] | undefined;
let scriptFault: string | undefined;
/** The open calls of each run. A run stays here until `calling` has told of it. */
const openCalls = new Map<string, number>();

function watched(backend: Backend): Backend {
  return (call, response) => {
    const run = call.conversation.split("/", 1)[0] as string;
    const add = (calls: number): unknown => openCalls.set(run, (openCalls.get(run) ?? 0) + calls);
    add(1);
    return backend(call, response).finally(() => add(-1));
  };
}

function backendFor(conditions: Conditions): Backend {
  if (conditions.kind === "simulated") return simulator({ scripts, ...conditions });
  if (conditions.kind === "recorded") {
    const played = playable(conditions.path);
    return played instanceof Replay
      ? simulator({ scripts, ...conditions, replay: played })
      : runsProvider(played, !conditions.paced);
  }
  const { live } = conditions;
  provider ??= new LiveProvider(live);
  if (live.record) recorder ??= new Recorder(live.record);
  return provider.backend(recorder?.addToRun);
}

function playable(path: string): Replay | RunRecording {
  if (loaded?.path !== path) {
    const recording = readRecording(path);
    loaded = { path, played: recording.holds === "runs" ? recording : new Replay(recording) };
  }
  return loaded.played;
}

const api = {
  baseUrl: (): string => gateway.baseUrl,

  /** Starts a trial with an empty ledger and, on the simulator, a cold cache. */
  begin(conditions: Conditions, watch = false): void {
    const backend = backendFor(conditions);
    gateway.reset(watch ? watched(backend) : backend);
  },

  /** In watched trials, the runs that have had a call open since this was last asked. */
  calling(): string[] {
    const runs = [...openCalls.keys()];
    for (const run of runs) if (openCalls.get(run) === 0) openCalls.delete(run);
    return runs;
  },

  /** From now on, the simulator answers by this file's script. */
  async useWorkload(file: string): Promise<WorkloadFacts> {
    const { guardedScript, loadWorkloadFile } = await import("./workload-file.ts");
    const workload = await loadWorkloadFile(file);
    // A live run warms up on the simulator. It must not call real tools with invented arguments.
    const script = guardedScript(file, workload.script ?? (() => ({ text: "Warming up." })));
    scripts = [
      (request) => {
        try {
          return script(request);
        } catch (error) {
          scriptFault ??= errorText(error);
          throw new Refusal(400, "script_failed", scriptFault);
        }
      },
    ];
    const scripted = workload.script !== undefined;
    if ("prepare" in workload) return { scripted, tasks: workload.tasks ?? 1 };
    const tools = workload.tools.map(({ name }) => name);
    return { scripted, tasks: workload.prompts?.length ?? 0, tools };
  },

  scriptFault: (): string | undefined => scriptFault,

  /** Starts such a trial on a simulator that injects faults. */
  beginFaults(settings: FaultSettings): void {
    faulty = new FaultyProvider(settings);
    gateway.reset(faulty.backend);
  },

  faultCounts: (): FaultCounts => faulty?.counts ?? { requests: 0, injected: {} },

  openMs: (conversation: string): number | null => faulty?.openMs(conversation) ?? null,

  /** Marks runs of a live trial as finished. Gives what went wrong with the recording, if anything. */
  recordRuns(runs: readonly RecordedRun[]): string | undefined {
    for (const run of runs) recorder?.endRun(run);
    return recorder?.problem();
  },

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
