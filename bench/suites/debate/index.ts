import { namesOf } from "../../core/metrics.ts";
import { summarise } from "../../runner/figures.ts";
import type { Suite } from "../suite.ts";
import { runDebates } from "./run.ts";
import { debateSection } from "./section.ts";
import { summaryTable } from "./tables.ts";

export const debateSuite: Suite = {
  question: "How much slower is the same debate on one loop than on another, as more run at once?",
  params: ["profile", "concurrency", "stream"],
  metrics: namesOf(summarise([]).metrics),
  run: runDebates,
  summary: ({ rows }) => [summaryTable(rows)],
  section: debateSection,
};
