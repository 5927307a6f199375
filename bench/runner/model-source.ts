// What answers the model calls of a run: the simulator, a live model or a recording.

import { hashText } from "../../shared/random.ts";
import type { Provenance } from "../core/results.ts";
import type { LiveSettings } from "../gateway/backends/live.ts";
import type { SimulatorSettings } from "../gateway/backends/simulator.ts";
import type { CacheName } from "../gateway/cache/models.ts";
import { type ProfileName, SIMULATED_MODEL } from "../gateway/profiles.ts";
import type { ConversationRecording, Recording, RunRecording } from "../traffic/recording.ts";
import type { BackendSpec } from "./host/backends.ts";

/** The flags that bear on how a source answers. */
export interface ModelOptions {
  readonly profile?: ProfileName;
  readonly cache?: CacheName;
  readonly seed: number;
  /** Only calls and tokens matter: the run has its full size, and needs no warm-up. */
  readonly countsOnly?: boolean;
}

export interface LiveModel extends LiveSettings {
  /** Whether llama.cpp on this machine serves it. */
  readonly isLocal?: boolean;
  /** A simulated cache that is shown each call too. */
  readonly shadow?: CacheName;
}

export interface ModelSource {
  readonly kind: Provenance["source"];
  readonly model: string;
  readonly live?: LiveModel;
  /** A recording holds one of these two. */
  readonly conversations?: ConversationRecording;
  readonly runs?: RunRecording;
  /** The profile of its rows where it sets its own pace, which no latency profile then does. */
  paceOf(options: ModelOptions): "live" | "recorded" | undefined;
  /** What answers in one round. */
  backendOf(options: ModelOptions, profile: string, round: number): BackendSpec;
}

export const SIMULATED = simulatedSource(SIMULATED_MODEL);

/** Warm-ups meet this model, which answers at once. It has the run's cache, since they rehearse its replies. */
export function instantModel({ cache }: Pick<ModelOptions, "cache"> = {}): BackendSpec {
  return { kind: "simulated", profile: "instant", seed: 0, cache };
}

export function simulatedSource(model: string): ModelSource {
  return {
    kind: "simulated",
    model,
    paceOf: () => undefined,
    backendOf: (...round) => ({ kind: "simulated", ...simulatorIn(...round) }),
  };
}

export function liveSource(live: LiveModel): ModelSource {
  return {
    kind: "live",
    model: live.endpoint.model,
    live,
    paceOf: () => "live",
    backendOf: () => ({ kind: "live", live, shadow: live.shadow }),
  };
}

export function recordedSource(recording: Recording): ModelSource {
  const hasPace = recording.holds === "runs" || recording.paced;
  return {
    kind: "recorded",
    model: recording.model,
    ...(recording.holds === "runs" ? { runs: recording } : { conversations: recording }),
    paceOf: ({ profile, countsOnly }) =>
      hasPace && (countsOnly || !profile) ? "recorded" : undefined,
    backendOf(options, profile, round): BackendSpec {
      const { path } = recording;
      const played = { kind: "recorded", path, ...simulatorIn(options, profile, round) } as const;
      if (options.countsOnly) return { ...played, profile: "instant" };
      return profile === "recorded" ? { ...played, profile: "fast", paced: true } : played;
    },
  };
}

/** What a call of a live model is taken to last, until one has been timed. */
export function guessedCallMs({ isLocal }: LiveModel): number {
  return isLocal ? 15_000 : 1_000;
}

/** Each round has delays of its own, which every loop meets. */
function simulatorIn(
  { seed, cache }: ModelOptions,
  profile: string,
  round: number,
): SimulatorSettings {
  return { profile: profile as ProfileName, cache, seed: hashText(`${seed} ${round}`) };
}
