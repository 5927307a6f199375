import { hasDriver, requireDriver } from "../../../../shared/state/optional.ts";
import { namesOf } from "../../../core/metrics.ts";
import { terminalLine } from "../../../core/terminal.ts";
import { kindOf } from "../../../registry.ts";
import { formOf, type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { DURABILITY_METRICS } from "./metrics.ts";
import { refuseUnplanned, SIZES } from "./plan.ts";
import {
  costTable,
  durabilitySection,
  findings,
  forkTable,
  killTable,
  raceTable,
  sizeTable,
} from "./view.ts";

export const durabilitySuite: Suite = {
  name: "durability",
  question:
    "What does saved state buy when a process dies or a person must approve, and what does it cost?",
  params: ["part", "store", "durability", "deltaMessages", "fsync", "lease", "steps", "stream"],
  metrics: [
    ...namesOf(DURABILITY_METRICS),
    ...SIZES.map((steps) => `bytesAt${steps}Steps` as const),
  ],
  check(options): void {
    simulatedOnly("durability")(options);
    refuseUnplanned(options.loops?.filter((loop) => kindOf(loop) === "builtIn")); // A guest is first asked if it can resume.
    if (options.loops?.some((loop) => loop.startsWith("langgraph")) ?? true)
      requireDriver("sqlite");
  },
  leftOut: () =>
    hasDriver("sqlite")
      ? undefined
      : "SQLite's driver is not installed: `--suite durability` says how",
  needs: (options) => [...formOf(options), "resume"],
  run: async (options) => (await import("./run.ts")).runDurability(options),
  summary: (results) => [
    ...[killTable, costTable, sizeTable, raceTable, forkTable].map((table) => table(results.rows)),
    ...findings(results).map(terminalLine),
  ],
  section: durabilitySection,
};
