import type { Ability } from "../../shared/agent/abilities.ts";
import type { CacheName } from "../gateway/cache/models.ts";
import type { LiveSettings } from "../gateway/live.ts";
import type { ProfileName } from "../gateway/profiles.ts";
import type { LoopName } from "../registry.ts";
import type { Block, Section } from "../report/section.ts";
import type { Results } from "../results/format.ts";
import type { Recording } from "../traffic/recording.ts";

/** What answers the model calls of a run. */
export type ModelSource =
  | { readonly kind: "simulated"; readonly model: string }
  | { readonly kind: "live"; readonly model: string; readonly live: LiveSettings }
  | { readonly kind: "recorded"; readonly model: string; readonly recording: Recording };

export const SIMULATED: ModelSource = { kind: "simulated", model: "simulator" };

export const MAX_CONCURRENCY = 2_000;

/** The flags of `run`. Where one is undefined, each suite has its own default. */
export interface SuiteOptions {
  readonly source: ModelSource;
  readonly loops?: readonly LoopName[];
  readonly concurrency?: readonly number[];
  readonly profile?: ProfileName;
  readonly cache?: CacheName;
  readonly rounds?: number;
  readonly motions?: readonly string[];
  readonly corpus?: string;
  /** The user's workload file, as typed. */
  readonly workload?: string;
  /** How many conversations of the recording to play. */
  readonly sample?: number;
  readonly stream: boolean;
  readonly quick: boolean;
  readonly seed: number;
  /** Only calls and tokens matter: the run has its full size, and needs no warm-up. */
  readonly countsOnly?: boolean;
  /** Set by `--cpu-profile`: the folder of the results, where profiles go too. */
  readonly profilesDir?: string;
}

export type Measured = Pick<Results, "rows" | "parity" | "problem" | "unsupported" | "recording">;

/** The form of reply that the flags ask for. */
export function formOf({ stream }: SuiteOptions): Ability[] {
  return [stream ? "stream" : "plain"];
}

/** For a suite that takes both forms, unless it is told to stream. */
export function bothForms({ stream }: SuiteOptions): Ability[] {
  return stream ? ["stream"] : ["plain", "stream"];
}

/** One question, how to measure it, and how to show the answer. */
export interface Suite {
  /** One plain sentence, which opens its section. */
  readonly question: string;
  /** What to type for results, where `loop-bench run --suite NAME` is not enough. */
  readonly command?: string;
  /** The names in its rows. With them, the gate refuses a mistyped budget before it measures. */
  readonly params?: readonly string[];
  readonly metrics?: readonly string[];
  /** Throws an `InputError` for options that the suite cannot honour. Called before any suite runs. */
  check?(options: SuiteOptions): void;
  /** A loop that lacks one of these is left out, as "not supported". By default, `formOf`. */
  needs?(options: SuiteOptions): readonly Ability[];
  /** Why `--suite all` leaves it out, as words that follow "since": "it takes an hour". */
  leftOut?(options: SuiteOptions): string | undefined;
  /** Throws a `Failure` when there is nothing fit to store. Absent where another command measures. */
  run?(options: SuiteOptions): Promise<Measured>;
  /** A short table for the terminal, and any plain lines that explain it. */
  summary(results: Results): Block[];
  /** The suite's part of the report. A pure function of the results. */
  section(results: Results): Section;
}
