import { bothForms, type Suite, simulatedOnly } from "../suite.ts";
import { runSoak } from "./run.ts";
import { endingsTable, growthTable, soakSection } from "./section.ts";

export const soakSuite: Suite = {
  question:
    "Over many debates under faults, does each end with a named reason, and does the heap stay flat?",
  check: simulatedOnly("soak"),
  needs: bothForms,
  run: runSoak,
  summary: ({ rows }) => [endingsTable(rows), growthTable(rows)],
  section: soakSection,
};
