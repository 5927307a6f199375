import { GRADE_METRICS, namesOf, RUN_METRICS, WIRE_METRICS } from "../../core/metrics.ts";
import type { Suite } from "../suite.ts";
import { noRecordings } from "../suite.ts";
import { triageSection, triageSummary } from "./section.ts";

export const triageSuite: Suite = {
  question:
    "Who should choose the next step, a script or the model, and does the framework matter to that?",
  params: ["set", "class", "stream"],
  metrics: namesOf(RUN_METRICS, GRADE_METRICS, WIRE_METRICS),
  check: noRecordings("triage"),
  // Loaded late, since the tokenizer would slow the start of every command.
  run: async (options) => (await import("./run.ts")).runTriage(options),
  summary: triageSummary,
  section: triageSection,
};
