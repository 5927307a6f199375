import { InputError } from "../../../shared/input-error.ts";
import { GRADE_METRICS, namesOf, RUN_METRICS, WIRE_METRICS } from "../../core/metrics.ts";
import { formOf, noRecordings, type Suite } from "../suite.ts";
import { SCRIPTED, shoppingSection, shoppingTable } from "./section.ts";

export const shoppingSuite: Suite = {
  question:
    "On an open-ended request, is the recommendation right, and does the agent know when to stop?",
  params: ["stopInstruction", "descriptions", "guard", "maxSteps", "stream"],
  metrics: namesOf(RUN_METRICS, GRADE_METRICS, WIRE_METRICS),
  check(options): void {
    noRecordings("shopping")(options);
    if (options.loops?.includes("langgraph-default")) {
      throw new InputError(
        "langgraph-default has no hook before a tool, which the shopping suite's guard needs. Leave it out of --loops.",
      );
    }
  },
  needs: (options) => [...formOf(options), "beforeTool"],
  run: async (options) => (await import("./run.ts")).runShopping(options),
  summary: (results) => [
    shoppingTable(results),
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: shoppingSection,
};
