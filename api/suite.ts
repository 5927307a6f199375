import { loadSuite, type SuiteName } from "../bench/catalogue.ts";
import type { Results as Stored } from "../bench/core/results.ts";
import { loopNamed } from "../bench/registry.ts";
import { SIMULATED } from "../bench/runner/model-source.ts";
import type { SuiteOptions } from "../bench/runner/options.ts";
import { checkOptions, resultsOf } from "../bench/suites/run.ts";

export type { SuiteName };

/** The flags of `run` of the same names. A loop is a name or the path of a file. */
export interface RunSuiteOptions
  extends Partial<
    Pick<
      SuiteOptions,
      | "api"
      | "concurrency"
      | "profile"
      | "cache"
      | "rounds"
      | "motions"
      | "corpus"
      | "workload"
      | "exchanges"
      | "credit"
      | "stream"
      | "quick"
      | "seed"
    >
  > {
  readonly loops?: readonly string[];
}

/** A program may ask a row for a metric by any name. */
type Metrics = Record<string, number | null>;

type Row = Omit<Stored["rows"][number], "metrics" | "rounds"> & {
  metrics: Metrics;
  rounds?: { metrics: Metrics; samplesMs: number[] }[];
};

export type Results = Omit<Stored, "rows"> & { rows: Row[] };

/** Runs a suite on the simulator, and stores nothing. A run that failed in part has a `problem`. */
export async function runSuite(name: SuiteName, given: RunSuiteOptions = {}): Promise<Results> {
  const suite = await loadSuite(name);
  const { stream = false, quick = false, seed = 1 } = given;
  const loops = given.loops && [...new Set(given.loops.map(loopNamed))];
  const options = { ...given, source: SIMULATED, loops, stream, quick, seed };
  checkOptions(suite, options);
  return (await resultsOf(suite, options, `runSuite("${name}")`)) as Results;
}
