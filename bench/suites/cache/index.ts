import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { isCheck } from "./agreement.ts";
import { runCache } from "./run.ts";
import { cacheSection } from "./section.ts";
import { headlineTable } from "./tables.ts";

export const cacheSuite: Suite = {
  question: "Where do input tokens go under each kind of prompt cache, and what do they cost?",
  check: simulatedOnly("cache"),
  run: runCache,
  summary: ({ rows }) => [
    headlineTable(rows.filter((row) => !isCheck(row))),
    "One conversation from a cold cache. Cost is in units of one uncached input token.",
  ],
  section: cacheSection,
};
