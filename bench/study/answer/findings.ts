// Every conclusion that the results support, grouped by the side that wins.

import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { bulletList } from "../../core/markdown.ts";
import { capital } from "../../core/numbers.ts";
import { faultFindings, tokenFindings } from "./behaviour.ts";
import { capacityFindings } from "./break-even.ts";
import { type Finding, HAND, modelOf, type Stored, TUNED } from "./evidence.ts";
import { agentLineFindings, graphLineFindings } from "./lines.ts";
import {
  crashFindings,
  databaseFindings,
  forkFindings,
  raceFindings,
  storageFindings,
} from "./persistence.ts";
import { comparisons, cpuComparison, cpuFinding, latencyFinding } from "./speed.ts";

const GROUPS = [
  { lead: HAND, title: "When the hand-written loop wins" },
  { lead: TUNED, title: "When LangGraph wins" },
  { lead: "tie", title: "When it does not matter" },
  { lead: "open", title: "Not settled" },
] as const;

export const VERDICT_RULE =
  `A side wins on time only if the whole 95% interval shows a gap of over ${MARGIN}, and it is a tie if the interval rules such a gap out. ` +
  `Either verdict needs ${STEADY_ROUNDS} rounds.`;

/** The findings on all but speed and tokens. */
export function abilityFindings(stored: Stored): Finding[] {
  return [
    faultFindings,
    agentLineFindings,
    graphLineFindings,
    crashFindings,
    databaseFindings,
    forkFindings,
    raceFindings,
    storageFindings,
  ].flatMap((find) => find(stored));
}

function findingsOf(stored: Stored): Finding[] {
  const cpu = cpuComparison(stored);
  const latencies = [
    comparisons(stored, "load", "p95Ms", { profile: "chat", load: "closed" }),
    comparisons(stored, "debate", "p95Ms"),
    comparisons(stored, "workload", "turnP95Ms"),
  ].flatMap((all) => {
    const rising = all.toSorted(
      (a, b) => Number(a.base.params.concurrency) - Number(b.base.params.concurrency),
    );
    const busiest = [...new Map(rising.map((one) => [modelOf(one.base), one])).values()];
    return all.map((one) => ({ ...latencyFinding(one), minor: !busiest.includes(one) }));
  });
  return [
    ...latencies,
    ...(cpu ? [cpuFinding(stored, cpu)] : []),
    ...capacityFindings(stored),
    ...tokenFindings(stored),
    ...abilityFindings(stored),
  ];
}

function groups(findings: readonly Finding[], item: (finding: Finding) => string): string[] {
  return GROUPS.flatMap(({ lead, title }) => {
    const items = findings.filter((finding) => finding.lead === lead).map(item);
    return items.length > 0 ? [`### ${title}`, bulletList(items)] : [];
  });
}

/** For the first page: the settled findings in short, with only the busiest load of each model. */
export function winnerBlocks(stored: Stored): string[] {
  const settled = findingsOf(stored).filter(({ lead, minor }) => lead !== "open" && !minor);
  const blocks = groups(
    settled,
    ({ topic, text, brief = text }) => `**${capital(topic)}.** ${brief}`,
  );
  return blocks.length > 0 ? ["## Which to choose", ...blocks] : [];
}

export function findingBlocks(stored: Stored): string[] {
  const blocks = groups(findingsOf(stored), ({ text }) => text);
  if (blocks.length === 0) return [];
  return [
    "## Every finding",
    `A ratio is LangGraph's figure divided by the hand-written loop's, round by round, with its 95% interval in brackets. ${VERDICT_RULE} More \`--rounds\` narrow the interval.`,
    ...blocks,
  ];
}
