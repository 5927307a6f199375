// Every suite by name, of the tool and of the study. Imports are lazy, so a command loads only what it uses.
import { InputError } from "../shared/input-error.ts";
import type { Suite } from "./suites/suite.ts";

/** The report shows the suites in this order. */
const LOADERS = {
  debate: async () => (await import("./study/suites/debate/index.ts")).debateSuite,
  workload: async () => (await import("./suites/workload/index.ts")).workloadSuite,
  coding: async () => (await import("./study/suites/coding.ts")).codingSuite,
  overhead: async () => (await import("./study/suites/overhead/index.ts")).overheadSuite,
  load: async () => (await import("./suites/load/index.ts")).loadSuite,
  peers: async () => (await import("./study/suites/peers/index.ts")).peersSuite,
  versions: async () => (await import("./study/suites/versions/index.ts")).versionsSuite,
  cache: async () => (await import("./study/suites/cache/index.ts")).cacheSuite,
  counts: async () => (await import("./study/suites/counts/index.ts")).countsSuite,
  context: async () => (await import("./study/suites/context/index.ts")).contextSuite,
  triage: async () => (await import("./study/suites/triage/index.ts")).triageSuite,
  faults: async () => (await import("./study/suites/faults/index.ts")).faultsSuite,
  soak: async () => (await import("./study/suites/soak/index.ts")).soakSuite,
  durability: async () => (await import("./study/suites/durability/index.ts")).durabilitySuite,
  patterns: async () => (await import("./study/suites/patterns/index.ts")).patternsSuite,
  shopping: async () => (await import("./study/suites/shopping.ts")).shoppingSuite,
  quality: async () => (await import("./study/suites/quality/index.ts")).qualitySuite,
  "live-debate": async () => (await import("./study/suites/live/debate.ts")).liveDebateSuite,
  "live-quality": async () => (await import("./study/suites/live/quality.ts")).liveQualitySuite,
  "live-triage": async () => (await import("./study/suites/live/triage.ts")).liveTriageSuite,
  source: async () => (await import("./study/suites/source/index.ts")).sourceSuite,
  gateway: async () => (await import("./suites/gateway/index.ts")).gatewaySuite,
} satisfies Record<string, () => Promise<Suite>>;

export type SuiteName = keyof typeof LOADERS;

export const SUITE_NAMES = Object.keys(LOADERS) as SuiteName[];

/** The `gateway` command makes the results of its suite. `run` can run every other one. */
export const RUNNABLE_SUITES = SUITE_NAMES.filter((name) => name !== "gateway");

export function isSuite(name: string): name is SuiteName {
  return Object.hasOwn(LOADERS, name);
}

/** Rejects with an `InputError` for a name that no suite has. */
export async function loadSuite(name: string): Promise<Suite> {
  if (isSuite(name)) return LOADERS[name]();
  throw new InputError(`there is no suite "${name}". Choose from: ${RUNNABLE_SUITES.join(", ")}.`);
}
