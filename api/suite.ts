export type { Results } from "../bench/results/format.ts";
export { type RunSuiteOptions, runSuite } from "../bench/run-suite.ts";
export type { SuiteName } from "../bench/suites/index.ts";
