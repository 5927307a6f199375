import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { runFaults } from "./run.ts";
import { faultsSection, totalsTable } from "./section.ts";

export const faultsSuite: Suite = {
  question: "What does each loop do when a tool, the provider or the model misbehaves?",
  check: simulatedOnly("faults"),
  run: runFaults,
  summary: ({ rows }) => [totalsTable(rows)],
  section: faultsSection,
};
