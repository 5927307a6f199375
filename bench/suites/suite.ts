import type { Ability } from "../../shared/agent/abilities.ts";
import { InputError } from "../../shared/input-error.ts";
import type { MetricName } from "../core/metrics.ts";
import type { Results } from "../core/results.ts";
import type { Block, Section } from "../core/section.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";

/** The form of reply that the flags ask for. */
export function formOf({ stream }: SuiteOptions): Ability[] {
  return [stream ? "stream" : "plain"];
}

/** A suite with these needs takes both forms of reply, unless it is told to stream. */
export function bothForms({ stream }: SuiteOptions): Ability[] {
  return stream ? ["stream"] : ["plain", "stream"];
}

/** A suite is one question, the way to measure it, and the way to show the answer. */
export interface Suite {
  readonly name: string;
  /** This plain sentence opens the suite's section. */
  readonly question: string;
  /** What to type for results, where `loop-bench run --suite NAME` is not enough. */
  readonly command?: string;
  /** The names in its rows. With them, the gate refuses a mistyped budget before it measures. */
  readonly params?: readonly string[];
  readonly metrics?: readonly MetricName[];
  /** Whether it runs on the Responses API. The others choose their own clients, or test chat completions. */
  readonly speaksResponses?: boolean;
  /** Whether an agent file can be among its contestants. */
  readonly takesAgents?: boolean;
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

/** The `check` of a suite that cannot use a provider or a recording. */
export function simulatedOnly(suite: string): (options: SuiteOptions) => void {
  return ({ source }) => {
    if (source.kind === "simulated") return;
    throw new InputError(
      `the ${suite} suite runs only on the simulator. Leave out --live, --local, --base-url and --recording, or choose another --suite.`,
    );
  };
}

/** The `check` of a suite that takes a live model, but can neither record it nor play it back. */
export function noRecordings(suite: string): (options: SuiteOptions) => void {
  return ({ source }) => {
    if (source.kind === "simulated" || (source.live && !source.live.record)) return;
    throw new InputError(
      `recordings are for the debate, workload and load suites, and not for ${suite}. Leave out --record and --recording, or choose another --suite.`,
    );
  };
}
