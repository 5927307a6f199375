// Kills are SIGKILL at seeded points. They leave the page cache intact, so no power cut is tested. The stores run
// in step, so a quick one waits inside each tool call and is killed there more often than it would be alone. The
// crash rate at which saving pays assumes 500 ms calls and at most one crash in a run, and puts no price on tokens
// or repeated effects. A database server's CPU is not counted.
import { hasDriver, requireDriver } from "../../../../shared/state/optional.ts";
import { namesOf } from "../../../core/metrics.ts";
import { terminalLine } from "../../../core/terminal.ts";
import { kindOf } from "../../../registry.ts";
import { formOf, type Suite, simulatedOnly } from "../../../suites/suite.ts";
import { storageChart } from "../../charts/storage.ts";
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
  charts: { storage: storageChart },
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
