export type { Results } from "../bench/core/results.ts";
export type { SuiteName } from "../bench/suites/index.ts";
export { type RunSuiteOptions, runSuite } from "../bench/suites/run.ts";
