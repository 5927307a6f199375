// `bestHitRate` is that of a perfect cache, which has no minimum, expiry or delay. Where llama.cpp is installed,
// the suite checks that the simulator finds the same prefixes, which says nothing of a hosted provider's rules.
import type { Suite } from "../../../suites/suite.ts";
import { simulatedOnly } from "../../../suites/suite.ts";
import { tokensChart } from "../../charts/tokens.ts";
import { runCache } from "./run.ts";
import { cacheSection, headlineTable, isCheck } from "./view.ts";
import "./metrics.ts";

export const cacheSuite: Suite = {
  name: "cache",
  charts: { tokens: tokensChart },
  question: "Where do input tokens go under each kind of prompt cache, and what do they cost?",
  check: simulatedOnly("cache"),
  run: runCache,
  summary: ({ rows }) => [
    headlineTable(rows.filter((row) => !isCheck(row))),
    "One conversation from a cold cache. Cost is in units of one uncached input token.",
  ],
  section: cacheSection,
};
