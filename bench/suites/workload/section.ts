import type { Pair } from "../../core/comparison.ts";
import { pairsOf, ratioOf } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { ratioText } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import type { Block, Section } from "../../core/section.ts";
import {
  instrumentTable,
  latencyTable,
  legendFor,
  summaryTable,
  tokenTable,
} from "../debate/tables.ts";
import { conditions, parityFinding } from "../sentences.ts";
import { conversationsSection, conversationsSummary } from "./conversations.ts";

const LIMITS = {
  simulated:
    "The file's script dictates the calls and tokens, which are no evidence about a real model.",
  live: "The model answers each loop differently, so the loops did not do the same work.",
  recorded:
    "Token counts and cache hits are the provider's, from the time of the recording. They do not follow what a loop sends now.",
};

export function workloadSummary(results: Results): Block[] {
  return results.recording ? conversationsSummary(results) : [summaryTable(results.rows)];
}

export function workloadSection(results: Results): Section {
  if (results.recording) return conversationsSection(results);
  const { rows, parity, provenance } = results;
  const same = provenance.source === "live" ? "reached the same transcript" : undefined;
  return {
    setting: `The work is that of ${markdownCode(String(rows[0]?.params.workload))}. Latency is that of a whole run, and tokens are means per run. ${conditions(results)}`,
    findings: parity.flatMap((pair) => [
      ...pairsOf(rows, pair).map(finding),
      parityFinding(pair, "timed run", same),
    ]),
    table: { ...summaryTable(rows), notes: legendFor(rows, 95) },
    details: [
      { title: "Latency", blocks: [{ ...latencyTable(rows), notes: legendFor(rows, 99) }] },
      { title: "Tokens and cache hits", blocks: [tokenTable(rows)] },
      { title: "The instrument", blocks: [instrumentTable(rows)] },
    ],
    limits: [
      LIMITS[provenance.source],
      "Time, CPU and memory include the workload's own tools, on every loop.",
      "A ratio is taken round by round, and has its 95% interval. One that spans 1 shows no difference.",
    ],
  };
}

function finding(pair: Pair): string {
  const { base, other } = pair;
  const where = `On ${markdownCode(String(base.params.profile))} with ${Number(base.params.concurrency)} at once`;
  const [p95, cpu] = (["p95Ms", "cpuMsPerCall"] as const).map((name) =>
    ratioText(ratioOf(pair, name)),
  );
  return `${where}, ${markdownCode(other.loop)} over ${markdownCode(base.loop)} is ${p95} in p95, and ${cpu} in CPU per call.`;
}
