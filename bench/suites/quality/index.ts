import { namesOf, RATE_METRICS, RUN_METRICS, WIRE_METRICS } from "../../core/metrics.ts";
import type { Suite } from "../suite.ts";
import { noRecordings } from "../suite.ts";
import { controlsFinding, modelTable, qualitySection, SCRIPTED } from "./section.ts";

export const qualitySuite: Suite = {
  question: "Does the debate's design work: do its anchors hold, and is its judge fair and blind?",
  params: ["measure", "anchors", "control", "stream"],
  metrics: namesOf(RUN_METRICS, RATE_METRICS, WIRE_METRICS),
  check: noRecordings("quality"),
  run: async (options) => (await import("./run.ts")).runQuality(options),
  summary: (results) => [
    modelTable(results),
    "What is ungradable counts in the rate as the bad outcome.",
    controlsFinding(results.rows),
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: qualitySection,
};
