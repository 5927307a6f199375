import { cacheSuite } from "./cache/index.ts";
import { codingSuite } from "./coding.ts";
import { contextSuite } from "./context/index.ts";
import { countsSuite } from "./counts/index.ts";
import { debateSuite } from "./debate/index.ts";
import { durabilitySuite } from "./durability/index.ts";
import { faultsSuite } from "./faults/index.ts";
import { gateSuite } from "./gate/index.ts";
import { gatewaySuite } from "./gateway/index.ts";
import { gatewayCpuSuite } from "./gateway-cpu/index.ts";
import { gatewayLoadSuite } from "./gateway-load/index.ts";
import { liveDebateSuite } from "./live/debate.ts";
import { liveQualitySuite } from "./live/quality.ts";
import { liveTriageSuite } from "./live/triage.ts";
import { loadSuite } from "./load/index.ts";
import { loopCpuSuite } from "./loop-cpu/index.ts";
import { overheadSuite } from "./overhead/index.ts";
import { patternsSuite } from "./patterns/index.ts";
import { peersSuite } from "./peers/index.ts";
import { qualitySuite } from "./quality/index.ts";
import { shoppingSuite } from "./shopping.ts";
import { soakSuite } from "./soak/index.ts";
import { sourceSuite } from "./source.ts";
import type { Suite } from "./suite.ts";
import { trafficSuite } from "./traffic/index.ts";
import { triageSuite } from "./triage/index.ts";
import { versionsSuite } from "./versions/index.ts";
import { workloadSuite } from "./workload/index.ts";

/** The report shows the suites in this order. */
const BY_NAME = {
  debate: debateSuite,
  workload: workloadSuite,
  coding: codingSuite,
  overhead: overheadSuite,
  "loop-cpu": loopCpuSuite,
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
  "gateway-load": gatewayLoadSuite,
  "gateway-cpu": gatewayCpuSuite,
  traffic: trafficSuite,
  gate: gateSuite,
};

export type SuiteName = keyof typeof BY_NAME;

export const SUITES: Readonly<Record<SuiteName, Suite>> = BY_NAME;

export const SUITE_NAMES = Object.keys(SUITES) as SuiteName[];

/** These are the suites that the command `run` can run. */
export const RUNNABLE_SUITES = SUITE_NAMES.filter((name) => SUITES[name].run);
