// The flags of a run, and what a worker and the gateway are given for them.

import type { Api, Endpoint } from "../../shared/model/endpoint.ts";
import { hashText } from "../../shared/random.ts";
import { counted, figure } from "../core/numbers.ts";
import type { Results } from "../core/results.ts";
import { notify } from "../core/terminal.ts";
import type { LiveSettings } from "../gateway/backends/live.ts";
import type { Spent } from "../gateway/backends/spending.ts";
import type { CacheModel, CacheName } from "../gateway/cache/models.ts";
import { cacheModelFor, needsBreakpoints } from "../gateway/cache/models.ts";
import { type ProfileName, SIMULATED_MODEL } from "../gateway/profiles.ts";
import type { LoopName } from "../registry.ts";
import { isAgentFile, namesToHide } from "../registry.ts";
import type { RecordedRun, Recording } from "../traffic/recording.ts";
import { agentSetupOf } from "./contestants/agent-setup.ts";
import type { BackendSpec } from "./host/gateway-host.ts";
import type { Assignment } from "./processes.ts";
import type { Work } from "./worker/work.ts";

/** What answers the model calls of a run. */
export type ModelSource =
  | { readonly kind: "simulated"; readonly model: string }
  | {
      readonly kind: "live";
      readonly model: string;
      readonly live: LiveSettings;
      /** Whether llama.cpp on this machine serves it. */
      readonly local?: boolean;
      /** A simulated cache that is shown each call too. */
      readonly shadow?: CacheName;
    }
  | { readonly kind: "recorded"; readonly model: string; readonly recording: Recording };

export const SIMULATED: ModelSource = { kind: "simulated", model: "simulator" };

export { MAX_CONCURRENCY } from "../core/load.ts";

/** The flags of `run`. Where one is undefined, each suite has its own default. */
export interface SuiteOptions {
  readonly source: ModelSource;
  /** The API that the loops speak. By default, chat completions. */
  readonly api?: Api;
  readonly loops?: readonly LoopName[];
  readonly concurrency?: readonly number[];
  /** How many runs start in a second, whatever became of the earlier ones. */
  readonly rate?: number;
  /** The user's time between the turns of a conversation. */
  readonly thinkMs?: number;
  /** The contestant that ratios are relative to. */
  readonly baseline?: LoopName;
  readonly profile?: ProfileName;
  readonly cache?: CacheName;
  readonly rounds?: number;
  readonly motions?: readonly string[];
  readonly corpus?: string;
  /** The user's workload file, as typed. */
  readonly workload?: string;
  /** The file or folder of calls to real providers, for the counts suite. */
  readonly exchanges?: string;
  /** Whose data those calls are. */
  readonly credit?: string;
  /** How many conversations of the recording to play. */
  readonly sample?: number;
  readonly stream: boolean;
  readonly quick: boolean;
  readonly seed: number;
  /** With false, processes are timed from their first run. By default, they warm up first. */
  readonly warmUp?: boolean;
  /** Only calls and tokens matter: the run has its full size, and needs no warm-up. */
  readonly countsOnly?: boolean;
  /** Whether even a quick run has every task, and enough calls for each figure. */
  readonly judged?: boolean;
  /** Whether progress goes unprinted, since the run is a part of a larger one. */
  readonly quiet?: boolean;
  /** Set by `--cpu-profile`: the folder of the results, where profiles go too. */
  readonly profilesDir?: string;
}

export type Measured = Pick<
  Results,
  "rows" | "parity" | "problem" | "unsupported" | "recording" | "agents" | "sample"
>;

/** What a call of a live model is taken to last, until one has been timed. */
export function guessedCallMs({ source }: SuiteOptions): number {
  return source.kind === "live" && source.local ? 15_000 : 1_000;
}

/** Warm-ups meet this model, which answers at once. */
export const INSTANT: BackendSpec = { kind: "simulated", profile: "instant", seed: 0 };

/** Each round has delays of its own, which every loop meets. */
export function backendOf(options: SuiteOptions, profile: string, round: number): BackendSpec {
  const { source, seed, cache } = options;
  if (source.kind === "live") return source;
  const roundSeed = hashText(`${seed} ${round}`);
  const simulator = { profile: profile as ProfileName, cache, seed: roundSeed };
  if (source.kind === "simulated") return { kind: "simulated", ...simulator };
  const recorded = { kind: "recorded", path: source.recording.path, ...simulator } as const;
  if (options.countsOnly) return { ...recorded, profile: "instant" };
  return profile === "recorded" ? { ...recorded, profile: "fast", paced: true } : recorded;
}

/** The runs to play in turn, where the gateway answers from a recording of runs. */
export function recordedRuns(
  { source }: SuiteOptions,
  on: BackendSpec,
): readonly RecordedRun[] | undefined {
  if (on.kind !== "recorded" || source.kind !== "recorded") return undefined;
  return source.recording.holds === "runs" ? source.recording.runs : undefined;
}

/** Whether replies come at their recorded pace. Rows then have the profile "recorded". */
export function keepsPace({ source, profile, countsOnly }: SuiteOptions): boolean {
  if (source.kind !== "recorded") return false;
  return (source.recording.holds === "runs" || source.recording.paced) && (countsOnly || !profile);
}

/** Some clients choose their protocol by the model's name, which a replay must not depend on. */
function modelOf({ source }: SuiteOptions): string {
  const replays = source.kind === "recorded" && source.recording.holds === "conversations";
  return replays ? SIMULATED_MODEL : source.model;
}

/** The simulator's cache, as the run's model meets it on OpenAI's protocols. */
export function cacheOf(options: SuiteOptions): CacheModel {
  return cacheModelFor({ model: modelOf(options), messages: [] }, "openai", options.cache);
}

/** The gateway supplies the rest. */
function endpointOf(
  options: SuiteOptions,
): Pick<Endpoint, "model" | "api" | "body" | "breakpoints"> {
  const { source } = options;
  const cache = source.kind === "simulated" ? cacheOf(options).name : options.cache;
  const { body, breakpoints = needsBreakpoints(cache) } =
    source.kind === "live" ? source.live.endpoint : {};
  return { model: modelOf(options), api: options.api, body, breakpoints };
}

export function assignmentOf(options: SuiteOptions, loop: LoopName, work: Work): Assignment {
  const { motions, corpus } = options;
  const endpoint = endpointOf(options);
  return {
    loop,
    ...(isAgentFile(loop) && { agent: agentSetupOf(loop) }),
    work,
    endpoint,
    settings: { motions, corpus, hiddenNames: namesToHide(endpoint.model) },
  };
}

/** Says nothing unless the run is live. */
export function notifyPlanned({ source }: SuiteOptions, calls: number): void {
  if (source.kind === "live") notify(`Planned: about ${figure(calls)} calls to ${source.model}.`);
}

/** Says nothing unless the run is live. */
export function notifySpent(spent: Spent | undefined): void {
  if (!spent) return;
  const cost = spent.cost === null ? "" : `, at a cost of ${figure(spent.cost, 4)}`;
  notify(`Charged to the cap so far: ${counted(spent.tokens, "token")}${cost}.`);
}
