import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { measureLatency } from "./latency.ts";
import { measureResources } from "./resources.ts";
import { section, summary } from "./section.ts";

export const gatewayLoadSuite: Suite = {
  question:
    "How much time does the stand-alone gateway add to a call, does its memory level off, and is its CPU linear in the size of a request?",
  leftOut: () => "it measures the gateway, and not a loop",
  check: simulatedOnly("gateway-load"),
  run: async (options) => ({
    parity: [],
    rows: [...(await measureResources(options)), ...(await measureLatency(options))],
  }),
  summary,
  section,
};
