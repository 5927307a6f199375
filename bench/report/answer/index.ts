// The part of the report that answers the question, and the README's copy of its table.

export { answerSentences, comparedSentences } from "./first-screen.ts";
export { mainTable } from "./headline.ts";

import { bundleBlocks, type Chart } from "./bundle.ts";
import { claimBlocks } from "./claims.ts";
import type { Stored } from "./evidence.ts";
import { firstScreen } from "./first-screen.ts";
import { headlineBlocks } from "./headline.ts";

const HEADLINE = /(<!-- headline -->).*?(<!-- \/headline -->)/s;

export function answerBlocks(stored: Stored, chart: Chart): string[] {
  const answer = firstScreen(stored, chart("latency"));
  return [...answer, ...bundleBlocks(stored, chart), ...claimBlocks(stored)];
}

/** A README without the two marks is returned as it is. */
export function withHeadline(readme: string, stored: Stored): string {
  const blocks = headlineBlocks(stored);
  const body = blocks.length > 0 ? blocks : ["The stored results hold no headline figure."];
  return readme.replace(HEADLINE, (_, open, close) => {
    const text = [open, ...body, close].join("\n\n");
    return readme.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  });
}
