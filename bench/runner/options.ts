// The flags of a run, and what a worker and the gateway are given for them.

import type { Api, Endpoint } from "../../shared/model/endpoint.ts";
import { counted, figure } from "../core/numbers.ts";
import type { Results } from "../core/results.ts";
import { notify } from "../core/terminal.ts";
import type { Spent } from "../gateway/backends/spending.ts";
import type { CacheModel } from "../gateway/cache/models.ts";
import { cacheModelFor, needsBreakpoints } from "../gateway/cache/models.ts";
import { SIMULATED_MODEL } from "../gateway/profiles.ts";
import type { LoopName } from "../registry.ts";
import { namesToHide } from "../registry.ts";
import type { RecordedRun } from "../traffic/recording.ts";
import { agentSetupOf } from "./contestants/agent-setup.ts";
import { contestantOf } from "./contestants/contestant.ts";
import type { BackendSpec } from "./host/backends.ts";
import type { ModelOptions, ModelSource } from "./model-source.ts";
import type { Assignment } from "./processes.ts";
import type { Work } from "./worker/work.ts";

export { MAX_CONCURRENCY } from "../core/load.ts";

/** The flags of `run`. Where one is undefined, each suite has its own default. */
export interface SuiteOptions extends ModelOptions {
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
  /** Whether the load suite's headline is followed by replies that are not streamed. */
  readonly plain?: boolean;
  readonly quick: boolean;
  /** With false, processes are timed from their first run. By default, they warm up first. */
  readonly warmUp?: boolean;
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

/** The runs to play in turn, where the gateway answers from a recording of runs. */
export function recordedRuns(
  { source }: SuiteOptions,
  on: BackendSpec,
): readonly RecordedRun[] | undefined {
  return on.kind === "recorded" ? source.runs?.runs : undefined;
}

/** Some clients choose their protocol by the model's name, which a replay must not depend on. */
function modelOf({ source }: SuiteOptions): string {
  return source.conversations ? SIMULATED_MODEL : source.model;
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
  const { body, breakpoints = needsBreakpoints(cache) } = source.live?.endpoint ?? {};
  return { model: modelOf(options), api: options.api, body, breakpoints };
}

export function assignmentOf(options: SuiteOptions, loop: LoopName, work: Work): Assignment {
  const { motions, corpus } = options;
  const endpoint = endpointOf(options);
  const { file } = contestantOf(loop);
  return {
    loop,
    ...(file && { agent: agentSetupOf(file) }),
    work,
    endpoint,
    settings: {
      motions,
      corpus,
      hiddenNames: namesToHide(endpoint.model),
      enforcesRules: options.source.runs?.enforcesRules ?? options.source.kind === "live",
    },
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
