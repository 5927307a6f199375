// The answer, for someone with two minutes.

import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { bulletList, markdownCode } from "../../core/markdown.ts";
import { listed } from "../../core/numbers.ts";
import { faultFindings, tokenFindings } from "./behaviour.ts";
import { breakEvenBlocks, breakEvenSentence, capacityFindings } from "./break-even.ts";
import {
  command,
  type Finding,
  HAND,
  langGraphIn,
  mainWork,
  rowsIn,
  type Stored,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { headlineBlocks } from "./headline.ts";
import { agentLineFindings, graphLineFindings } from "./lines.ts";
import { peerBlocks } from "./peers.ts";
import {
  crashFindings,
  databaseFindings,
  forkFindings,
  raceFindings,
  storageFindings,
} from "./persistence.ts";
import { comparisons, cpuComparison, cpuFinding, latencyFinding } from "./speed.ts";
import { versionBlocks } from "./versions.ts";

/** The suites that the answer draws on, and what each adds to it. */
const ADDS = {
  debate: "latency",
  overhead: "the cost of a call",
  load: "capacity",
  faults: "faults",
  durability: "saved state",
  source: "lines of code",
};

const GROUPS = [
  { lead: HAND, title: "When the hand-written loop wins", opening: "Write your own loop for" },
  { lead: TUNED, title: "When LangGraph wins", opening: "Choose LangGraph for" },
  { lead: "tie", title: "When it does not matter", opening: "Either will do for" },
] as const;

function findingsOf(stored: Stored): Finding[] {
  const cpu = cpuComparison(stored);
  return [
    ...comparisons(stored, "load", "p95Ms", { profile: "chat", load: "closed" }).map(
      latencyFinding,
    ),
    ...comparisons(stored, "debate", "p95Ms").map(latencyFinding),
    ...turnFindings(stored),
    ...(cpu ? [cpuFinding(stored, cpu)] : []),
    ...capacityFindings(stored),
    ...[
      tokenFindings,
      faultFindings,
      agentLineFindings,
      graphLineFindings,
      crashFindings,
      databaseFindings,
      forkFindings,
      raceFindings,
      storageFindings,
    ].flatMap((find) => find(stored)),
  ];
}

/** Beside the debate's, the busiest load of each model is enough, and the opening leaves it out. */
function turnFindings(stored: Stored): Finding[] {
  const all = comparisons(stored, "workload", "turnP95Ms");
  if (mainWork(stored).suite === "workload") return all.map(latencyFinding);
  const busiest = new Map(all.map((one) => [one.base.params.profile, one]));
  return [...busiest.values()].map((one) => ({ ...latencyFinding(one), minor: true }));
}

export function firstScreen(stored: Stored, chart: readonly string[]): string[] {
  const findings = findingsOf(stored);
  return [
    "## The answer",
    ...breakEvenSentence(stored),
    ...summary(findings),
    ...gaps(stored),
    ...headlineBlocks(stored),
    ...breakEvenBlocks(stored),
    ...chart,
    ...(findings.length > 0 ? groups(findings, missingSuites(stored).length > 0) : []),
    ...versionBlocks(stored),
    ...peerBlocks(stored),
  ];
}

function summary(findings: readonly Finding[]): string[] {
  if (findings.length === 0) return ["These results hold no comparison that the answer can use."];
  const sentences = GROUPS.flatMap(({ lead, opening }) => {
    const words = findings
      .filter((finding) => finding.lead === lead && !finding.minor)
      .flatMap(({ topic, gain }) => (lead === "tie" ? topic : (gain ?? [])));
    const list = listed(words, lead === "tie" ? "conjunction" : "disjunction");
    return words.length > 0 ? [`**${opening}** ${list}.`] : [];
  });
  return [bulletList(sentences) || "These results show neither a win nor a tie."];
}

function groups(findings: readonly Finding[], partial: boolean): string[] {
  const texts = (lead: Finding["lead"]): string[] =>
    findings.filter((finding) => finding.lead === lead).map(({ text }) => text);
  const open = texts("open");
  return [
    ...GROUPS.flatMap(({ lead, title }) => [
      `### ${title}`,
      bulletList(texts(lead)) ||
        `Nothing in these results shows it.${partial ? " What they leave out may." : ""}`,
    ]),
    ...(open.length > 0 ? ["### Not settled", bulletList(open)] : []),
    "A ratio is LangGraph's figure over the hand-written loop's, round by round, with its 95% interval. " +
      `A timing is a win if the whole interval shows a gap of over ${MARGIN}, and a tie if it rules one out. Either needs ${STEADY_ROUNDS} rounds. ` +
      "More `--rounds` narrow it. For your own case, run `loop-bench advise`.",
  ];
}

function missingSuites(stored: Stored): [suite: string, adds: string][] {
  return Object.entries(ADDS).filter(([suite]) =>
    [HAND, langGraphIn(stored, suite)].some((loop) => rowsIn(stored, suite, loop).length === 0),
  );
}

function gaps(stored: Stored): string[] {
  const failed = stored.filter(({ problem }) => problem).map(({ suite }) => markdownCode(suite));
  const hasLatency = comparisons(stored, "workload", "turnP95Ms").length > 0;
  const missing = missingSuites(stored).filter(
    ([suite]) => !(hasLatency && ["debate", "overhead"].includes(suite)),
  );
  const suites = missing.map(([suite]) => suite).join(",");
  return [
    failed.length > 0 && `**Nothing is concluded from a run that failed:** ${listed(failed)}.`,
    missing.length > 0 &&
      `**This is a part of the answer.** The hand-written loop and LangGraph are not compared on ${listed(missing.map(([, adds]) => adds))}. ` +
        `To add that, run ${command(suites)}, with \`--out\` set to the folder of these results.`,
  ].filter((block) => block !== false);
}

/** The answer, as plain text. */
export function answerSentences(stored: Stored): string[] {
  const blocks = [...breakEvenSentence(stored), ...summary(findingsOf(stored))];
  return blocks.flatMap((block) => block.replace(/\*\*|^- /gm, "").split("\n"));
}

/** What was compared, as plain text. */
export function comparedSentences(stored: Stored): string[] {
  const loops = soundRun(stored, mainWork(stored).suite)?.rows.map(({ loop }) => loop) ?? [];
  return loops.length > 0 ? [`We compared ${listed(loops)}.`] : [];
}
