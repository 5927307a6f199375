import { cacheSuite } from "../study/suites/cache/index.ts";
import { codingSuite } from "../study/suites/coding.ts";
import { contextSuite } from "../study/suites/context/index.ts";
import { countsSuite } from "../study/suites/counts/index.ts";
import { debateSuite } from "../study/suites/debate/index.ts";
import { durabilitySuite } from "../study/suites/durability/index.ts";
import { faultsSuite } from "../study/suites/faults/index.ts";
import { liveDebateSuite } from "../study/suites/live/debate.ts";
import { liveQualitySuite } from "../study/suites/live/quality.ts";
import { liveTriageSuite } from "../study/suites/live/triage.ts";
import { overheadSuite } from "../study/suites/overhead/index.ts";
import { patternsSuite } from "../study/suites/patterns/index.ts";
import { peersSuite } from "../study/suites/peers/index.ts";
import { qualitySuite } from "../study/suites/quality/index.ts";
import { shoppingSuite } from "../study/suites/shopping.ts";
import { soakSuite } from "../study/suites/soak/index.ts";
import { sourceSuite } from "../study/suites/source/index.ts";
import { triageSuite } from "../study/suites/triage/index.ts";
import { versionsSuite } from "../study/suites/versions/index.ts";
import { gatewaySuite } from "./gateway/index.ts";
import { loadSuite } from "./load/index.ts";
import type { Suite } from "./suite.ts";
import { workloadSuite } from "./workload/index.ts";

/** The report shows the suites in this order. */
const BY_NAME = {
  debate: debateSuite,
  workload: workloadSuite,
  coding: codingSuite,
  overhead: overheadSuite,
  load: loadSuite,
  peers: peersSuite,
  versions: versionsSuite,
  cache: cacheSuite,
  counts: countsSuite,
  context: contextSuite,
  triage: triageSuite,
  faults: faultsSuite,
  soak: soakSuite,
  durability: durabilitySuite,
  patterns: patternsSuite,
  shopping: shoppingSuite,
  quality: qualitySuite,
  "live-debate": liveDebateSuite,
  "live-quality": liveQualitySuite,
  "live-triage": liveTriageSuite,
  source: sourceSuite,
  gateway: gatewaySuite,
};

export type SuiteName = keyof typeof BY_NAME;

export const SUITES: Readonly<Record<SuiteName, Suite>> = BY_NAME;

export const SUITE_NAMES = Object.keys(SUITES) as SuiteName[];

/** These are the suites that the command `run` can run. */
export const RUNNABLE_SUITES = SUITE_NAMES.filter((name) => SUITES[name].run);
