import { bothForms, type Suite, simulatedOnly } from "../suite.ts";
import { KEPT, runOverhead } from "./run.ts";
import { overheadSection } from "./section.ts";
import { summaryTable } from "./tables.ts";
import { targetTable } from "./targets.ts";

export const overheadSuite: Suite = {
  question:
    "What does one model call cost in CPU time, from a bare HTTP request up to a checkpointer?",
  params: ["profile", "stream", "steps"],
  metrics: [...KEPT, "coldStartMs"],
  check: simulatedOnly("overhead"),
  needs: bothForms,
  run: runOverhead,
  summary: ({ rows }) => [summaryTable(rows), targetTable(rows)],
  section: overheadSection,
};
