// The answer to the project's question: in short for the report and the README, and in full for the evidence page.
import { bulletList, markdownText } from "../../core/markdown.ts";
import { counted, figure } from "../../core/numbers.ts";
import { markdownTable } from "../../core/table.ts";
import { bundleBlocks, type Chart } from "./bundle.ts";
import { capacityBlocks, capacityCaption } from "./capacity.ts";
import { claimBlocks, verdictBlocks } from "./claims.ts";
import { comparedIn } from "./compared.ts";
import { LOOPS, type Stored, soundRun } from "./evidence.ts";
import { findingsOf, findingTable, measureTable, winnerTable } from "./findings.ts";
import { headlineTable } from "./headline.ts";
import { allFindings, countRules, latencyRules, tokenRule } from "./rules.ts";
import { answerSentences } from "./sentences.ts";
import { VERDICT_RULE } from "./speed.ts";
import { mainTable } from "./table.ts";

const HEADLINE = /(<!-- headline -->).*?(<!-- \/headline -->)/s;
const CLAIMS = "Common claims, tested";

/** A part without blocks is left out. */
function partsOf(parts: Record<string, readonly string[] | false | undefined>): string[] {
  return Object.entries(parts).flatMap(([title, blocks]) =>
    blocks && blocks.length > 0 ? [`## ${title}`, ...blocks] : [],
  );
}

/** Gives the report's first page. `evidence` is the path of the evidence page. */
export function answerBlocks(stored: Stored, chart: Chart, evidence: string): string[] {
  const compared = comparedIn(stored);
  const sentences = answerSentences(stored).map((text, at) => `${at + 1}. ${markdownText(text)}`);
  const settled = allFindings(stored, "highest").filter(({ lead }) => lead !== "open");
  const headline = headlineTable(stored);
  const table = mainTable(stored);
  const picture = chart("break-even");
  return partsOf({
    "What was compared": compared && [
      markdownText(compared.work),
      bulletList(compared.loops.map(markdownText)),
      markdownText(compared.model),
    ],
    "The answer": sentences.length > 0 && [sentences.join("\n")],
    "The main figures": headline && [markdownTable(headline)],
    "When users begin to wait": picture.length > 0 && [...picture, capacityCaption(evidence)],
    "Latency, tokens and cache hits under load": table && [markdownTable(table)],
    "Which to choose": settled.length > 0 && [markdownTable(winnerTable(settled))],
    [CLAIMS]: verdictBlocks(stored, evidence),
  });
}

/** Gives all that the first page rests on, and all that it has no room for. */
export function evidenceBlocks(stored: Stored, chart: Chart): string[] {
  const findings = allFindings(stored, "every");
  return partsOf({
    "Every finding": findings.length > 0 && [
      `Stock LangGraph stands for its side wherever it was measured. A ratio is its figure over the hand-written loop's, round by round, with the 95% interval in brackets. ${VERDICT_RULE}`,
      markdownTable(findingTable(findings)),
    ],
    Capacity: capacityBlocks(stored),
    "The four things that a framework bundles": bundleBlocks(stored, chart),
    [CLAIMS]: claimBlocks(stored),
  });
}

/** Without a measured capacity, the README's table has the lines for which every loop of the debate has a figure. */
function headlineBlocks(stored: Stored): string[] {
  const table = headlineTable(stored);
  if (table) return [markdownTable(table), String(comparedIn(stored)?.model)];
  const debate = soundRun(stored, "debate");
  const loops = LOOPS.filter((name) => debate?.rows.some(({ loop }) => loop === name));
  const measures = [
    ...findingsOf(
      ...latencyRules(stored, "highest").filter(({ suite }) => suite !== "workload"),
      tokenRule(stored),
    ),
    countRules(stored).agentCode,
  ].filter(({ read }) => loops.every(read));
  if (!debate || loops.length === 0 || measures.length === 0)
    return ["The stored results hold no headline figure."];
  const calls = figure(debate.rows[0]?.metrics.modelCalls);
  const conditions = `A debate takes ${calls} model calls, and we measured on ${counted(debate.provenance.cores, "core")}. ${comparedIn(stored)?.model}`;
  return [markdownTable(measureTable(measures, loops)), conditions];
}

/** A README without the two marks is returned as it is. */
export function withHeadline(readme: string, stored: Stored): string {
  return readme.replace(HEADLINE, (_, open, close) => {
    const text = [open, ...headlineBlocks(stored), close].join("\n\n");
    return readme.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  });
}
