import { debateSuite } from "./debate/index.ts";
import { faultsSuite } from "./faults/index.ts";
import { soakSuite } from "./soak/index.ts";
import type { Suite } from "./suite.ts";

/** In the order of the report. */
const BY_NAME = {
  debate: debateSuite,
  faults: faultsSuite,
  soak: soakSuite,
};

export type SuiteName = keyof typeof BY_NAME;

export const SUITES: Readonly<Record<SuiteName, Suite>> = BY_NAME;

export const SUITE_NAMES = Object.keys(SUITES) as SuiteName[];

/** Those that `run` can run. */
export const RUNNABLE_SUITES = SUITE_NAMES.filter((name) => SUITES[name].run);
