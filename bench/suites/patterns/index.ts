import { namesOf } from "../../core/metrics.ts";
import { refuseGraphless } from "../../registry.ts";
import { formOf, noRecordings, type Suite } from "../suite.ts";
import { figuresOf } from "./rows.ts";
import { patternsSection, patternsSummary } from "./section.ts";

export const patternsSuite: Suite = {
  question: "What does a graph engine cost, and what do several agents cost against one?",
  params: ["pattern", "profile", "concurrency", "stream"],
  metrics: namesOf(figuresOf([]).metrics),
  check(options): void {
    refuseGraphless(options.loops);
    noRecordings("patterns")(options);
  },
  needs: (options) => [...formOf(options), "graphs"],
  run: async (options) => (await import("./run.ts")).runPatterns(options),
  summary: patternsSummary,
  section: patternsSection,
};
