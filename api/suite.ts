import type { Results as Stored } from "../bench/core/results.ts";
import type { SuiteName } from "../bench/suites/index.ts";
import { type RunSuiteOptions, runSuite as run } from "../bench/suites/run.ts";

export type { RunSuiteOptions, SuiteName };

/** A program may ask a row for a metric by any name. */
type Metrics = Record<string, number | null>;

type Row = Omit<Stored["rows"][number], "metrics" | "rounds"> & {
  metrics: Metrics;
  rounds?: { metrics: Metrics; samplesMs: number[] }[];
};

export type Results = Omit<Stored, "rows"> & { rows: Row[] };

/** Runs a suite on the simulator, and stores nothing. A run that failed in part has a `problem`. */
export const runSuite = run as (name: SuiteName, options?: RunSuiteOptions) => Promise<Results>;
