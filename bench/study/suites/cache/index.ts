import type { Suite } from "../../../suites/suite.ts";
import { simulatedOnly } from "../../../suites/suite.ts";
import { runCache } from "./run.ts";
import { cacheSection, headlineTable, isCheck } from "./view.ts";
import "./metrics.ts";

export const cacheSuite: Suite = {
  name: "cache",
  question: "Where do input tokens go under each kind of prompt cache, and what do they cost?",
  check: simulatedOnly("cache"),
  run: runCache,
  summary: ({ rows }) => [
    headlineTable(rows.filter((row) => !isCheck(row))),
    "One conversation from a cold cache. Cost is in units of one uncached input token.",
  ],
  section: cacheSection,
};
