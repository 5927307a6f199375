import { GRADES } from "../../../shared/workloads/triage/grade.ts";
import type { Suite } from "../suite.ts";
import { noRecordings } from "../suite.ts";
import { WIRE_METRICS } from "../wire-metrics.ts";
import { triageSection, triageSummary } from "./section.ts";

export const triageSuite: Suite = {
  question:
    "Who should choose the next step, a script or the model, and does the framework matter to that?",
  params: ["set", "class", "stream"],
  metrics: ["runs", ...GRADES, "failures", "toolCalls", ...WIRE_METRICS],
  check: noRecordings("triage"),
  // Loaded late, since the tokenizer would slow the start of every command.
  run: async (options) => (await import("./run.ts")).runTriage(options),
  summary: triageSummary,
  section: triageSection,
};
