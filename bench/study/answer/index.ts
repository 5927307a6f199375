// The answer to the project's question: in short for the report and the README, and in full for the evidence page.
import { bulletList, markdownText } from "../../core/markdown.ts";
import { markdownTable } from "../../core/table.ts";
import { breakEvenBlocks, breakEvenCaption } from "./break-even.ts";
import { bundleBlocks, type Chart } from "./bundle.ts";
import { claimBlocks, verdictBlocks } from "./claims.ts";
import { comparedIn } from "./compared.ts";
import type { Stored } from "./evidence.ts";
import { findingBlocks, winnerBlocks } from "./findings.ts";
import { headlineBlocks, sideBySideBlocks } from "./headline.ts";
import { peerBlocks } from "./peers.ts";
import { answerSentences } from "./sentences.ts";
import { mainTable } from "./table.ts";
import { versionBlocks } from "./versions.ts";

const HEADLINE = /(<!-- headline -->).*?(<!-- \/headline -->)/s;

function titled(title: string, blocks: readonly string[]): string[] {
  return blocks.length > 0 ? [`## ${title}`, ...blocks] : [];
}

/** The first page. A part with no results is left out. `evidence` is the path of the evidence page. */
export function answerBlocks(stored: Stored, chart: Chart, evidence: string): string[] {
  const compared = comparedIn(stored);
  const sentences = answerSentences(stored).map(markdownText);
  const table = mainTable(stored);
  const picture = chart("break-even");
  return [
    ...titled(
      "What was compared",
      compared
        ? [
            markdownText(compared.work),
            bulletList(compared.loops.map(markdownText)),
            markdownText(compared.model),
          ]
        : [],
    ),
    ...titled(
      "The answer",
      sentences.length > 0 ? [sentences.map((text, at) => `${at + 1}. ${text}`).join("\n")] : [],
    ),
    ...titled("Latency, tokens and cache hits under load", table ? [markdownTable(table)] : []),
    ...titled(
      "When users begin to wait",
      picture.length > 0 ? [...picture, breakEvenCaption(stored, evidence)] : [],
    ),
    ...winnerBlocks(stored),
    ...verdictBlocks(stored, evidence),
  ];
}

/** All that the first page rests on, and all that it has no room for. */
export function evidenceBlocks(stored: Stored, chart: Chart): string[] {
  return [
    ...titled("The loops side by side", sideBySideBlocks(stored)),
    ...breakEvenBlocks(stored),
    ...findingBlocks(stored),
    ...titled("Other versions of LangGraph", versionBlocks(stored)),
    ...titled("Other frameworks", peerBlocks(stored)),
    ...bundleBlocks(stored, chart),
    ...claimBlocks(stored),
  ];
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
