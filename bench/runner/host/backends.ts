// Makes what answers in each trial, and keeps what outlives one.

import type { Script } from "../../../shared/agent/script.ts";
import { errorText } from "../../../shared/text/strings.ts";
import { Failure, workloadParty } from "../../core/failure.ts";
import { Refusal } from "../../core/http.ts";
import { LiveProvider, type LiveSettings } from "../../gateway/backends/live.ts";
import { runsProvider } from "../../gateway/backends/recorded-runs.ts";
import { Recorder } from "../../gateway/backends/recorder.ts";
import { Replay } from "../../gateway/backends/replay.ts";
import { type SimulatorSettings, simulator } from "../../gateway/backends/simulator.ts";
import type { CacheName } from "../../gateway/cache/models.ts";
import { ShadowCache } from "../../gateway/cache/shadow.ts";
import type { Backend } from "../../gateway/call.ts";
import type { Ledger } from "../../gateway/ledger.ts";
import { replayedOutside } from "../../gateway/outside/replay.ts";
import { Plays } from "../../gateway/plays.ts";
import type { Trial } from "../../gateway/server.ts";
import { type RunRecording, readRecording } from "../../traffic/recording.ts";

/** What answers in one trial. */
export type BackendSpec =
  | ({ readonly kind: "simulated" } & SimulatorSettings)
  | { readonly kind: "live"; readonly live: LiveSettings; readonly shadow?: CacheName }
  | ({ readonly kind: "recorded"; readonly path: string } & SimulatorSettings)
  /** The module exports `createProvider(settings)`, whose result is an `Answering`. */
  | { readonly kind: "module"; readonly url: string; readonly settings: unknown };

export interface Answering extends Pick<Trial, "plays" | "outside"> {
  readonly backend: Backend;
}

/** What the plan of a run needs to know of a workload file. */
export interface WorkloadFacts {
  readonly scripted: boolean;
  readonly tasks: number;
  /** Unknown for a workload that sets up its own agents. */
  readonly tools?: readonly string[];
}

export class Backends {
  /** The provider outlives the trials, since its cap holds for them all. */
  provider: LiveProvider | undefined;
  recorder: Recorder | undefined;
  shadow: ShadowCache | undefined;
  fromModule: Answering | undefined;
  /** A user's script may read the run's id, so its replies cannot be prepared. */
  hasUsersScript = false;
  scriptFault: string | undefined;
  /** A recording is read once, however many trials play it. */
  #loaded: { path: string; played: Replay | RunRecording } | undefined;
  /** A workload file's script answers in place of ours. */
  #scripts: Script[] | undefined;

  get variables(): readonly string[] {
    return this.#loaded?.played instanceof Replay ? this.#loaded.played.variables : [];
  }

  async answering(spec: BackendSpec, ledger: Ledger): Promise<Answering> {
    const scripts = this.#scripts;
    if (spec.kind === "simulated") return { backend: simulator({ scripts, ...spec }) };
    if (spec.kind === "module") {
      this.fromModule = (await import(spec.url)).createProvider(spec.settings) as Answering;
      return this.fromModule;
    }
    if (spec.kind === "recorded") {
      const replay = this.playable(spec.path);
      if (!(replay instanceof Replay)) return { backend: runsProvider(replay, spec) };
      const plays = new Plays(replay, ledger);
      const outside = replayedOutside(
        replay,
        plays,
        spec.profile === "instant" ? Infinity : (spec.speed ?? 1),
      );
      return { backend: simulator({ scripts, ...spec, replay }), plays, outside };
    }
    this.provider ??= new LiveProvider(spec.live);
    if (spec.live.record) this.recorder ??= new Recorder(spec.live.record);
    if (spec.shadow) this.shadow ??= new ShadowCache(spec.shadow);
    const backend = this.provider.backend((call, heard) => {
      this.recorder?.addToRun(call, heard);
      this.shadow?.add(call, heard);
    }, this.recorder !== undefined);
    return { backend };
  }

  playable(path: string): Replay | RunRecording {
    if (this.#loaded?.path !== path) {
      const recording = readRecording(path, () => {}); // The command has read it, and given notice.
      this.#loaded = {
        path,
        played: recording.holds === "runs" ? recording : new Replay(recording),
      };
    }
    return this.#loaded.played;
  }

  /** From now on, the simulator answers by this file's script. */
  async useWorkload(file: string): Promise<WorkloadFacts> {
    const { CODING, guardedScript, loadWorkloadFile } = await import(
      "../contestants/workload-file.ts"
    );
    const workload = await loadWorkloadFile(file).catch((error: unknown) => {
      throw new Failure(errorText(error), workloadParty(file));
    });
    // A live run warms up on the simulator. It must not call real tools with invented arguments.
    const script = guardedScript(file, workload.script ?? (() => ({ text: "Warming up." })));
    this.#scripts = [
      (request) => {
        try {
          return script(request);
        } catch (error) {
          this.scriptFault ??= errorText(error);
          throw new Refusal(400, "script_failed", this.scriptFault);
        }
      },
    ];
    this.hasUsersScript = file !== CODING;
    const scripted = workload.script !== undefined;
    if ("prepare" in workload) return { scripted, tasks: workload.tasks ?? 1 };
    const tools = workload.tools.map(({ name }) => name);
    return { scripted, tasks: workload.prompts?.length ?? 0, tools };
  }
}
