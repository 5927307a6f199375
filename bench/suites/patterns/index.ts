// The same graphs on each engine: what does the engine cost, and what do more agents cost?
import { InputError } from "../../../shared/input-error.ts";
import { refuseGraphless } from "../../registry.ts";
import type { Suite } from "../suite.ts";
import { METRICS } from "./rows.ts";
import { patternsSection, patternsSummary } from "./section.ts";

export const patternsSuite: Suite = {
  params: ["pattern", "profile", "concurrency", "stream"],
  metrics: METRICS,
  check({ source, loops }): void {
    refuseGraphless(loops);
    if (source.kind === "recorded" || (source.kind === "live" && source.live.record)) {
      throw new InputError(
        "recordings hold debates, and not the patterns suite's runs. Leave out --record and --recording, or choose another --suite.",
      );
    }
  },
  run: async (options) => (await import("./run.ts")).runPatterns(options),
  summary: patternsSummary,
  section: patternsSection,
};
