// The answer in at most three sentences of plain text: waiting, capacity, and all else.

import { STEADY_ROUNDS } from "../../core/comparison.ts";
import { capital, listed, timeText } from "../../core/numbers.ts";
import { loadText } from "../../core/rows.ts";
import { tokenFindings } from "./behaviour.ts";
import { breakEvenSentence } from "./break-even.ts";
import { HAND, mainWork, modelMs, modelWords, plainName, type Stored, TUNED } from "./evidence.ts";
import { abilityFindings } from "./findings.ts";
import { comparisons, cpuComparison, cpuText, latencyComparisons } from "./speed.ts";
import { loadsOf } from "./table.ts";

export function answerSentences(stored: Stored): string[] {
  return [
    waitSentence(stored),
    breakEvenSentence(stored) ?? cpuSentence(stored),
    abilitySentence(stored),
  ].filter((sentence) => sentence !== undefined);
}

/** It speaks of the table's slowest model, which is nearest to real use, at its highest load. */
function waitSentence(stored: Stored): string | undefined {
  const { suite, unit } = mainWork(stored);
  const metric = suite === "debate" ? "p95Ms" : "turnP95Ms";
  const all = suite === "debate" ? latencyComparisons(stored) : comparisons(stored, suite, metric);
  const shown = loadsOf(stored)
    .flat()
    .flatMap((row) => all.filter(({ base }) => base === row));
  const [first] = shown;
  const chosen = first && shown.findLast(({ base }) => modelMs(base) === modelMs(first.base));
  if (!chosen) return undefined;
  const { base, other, lead, doubt } = chosen;
  const [hand, graph] = [plainName(HAND), plainName(other.loop)];
  const [ours, theirs] = [base, other].map(({ metrics }) => timeText(metrics[metric]));
  const p95 = `p95 of a ${suite === "debate" ? unit : "turn"}`;
  const verdict = {
    tie: `users wait about equally long on ${hand} and on ${graph} (${p95}: ${ours} and ${theirs})`,
    [HAND]: `users wait less on ${hand} than on ${graph} (${p95}: ${ours} against ${theirs})`,
    [TUNED]: `users wait less on ${graph} than on ${hand} (${p95}: ${theirs} against ${ours})`,
    open: `the ${p95} was ${ours} on ${hand} and ${theirs} on ${graph}, which names no winner, since ${doubt ?? "the rounds vary too much"}`,
  }[lead];
  const tokens = {
    tie: "both send about as many tokens",
    [HAND]: `${hand} sends fewer tokens`,
    [TUNED]: `${graph} sends fewer tokens`,
    open: undefined,
  }[lead === "open" ? "open" : (tokenFindings(stored)[0]?.lead ?? "open")];
  const load = loadText(base.params).replace(
    " ",
    ` ${unit}${base.params.concurrency === 1 ? "" : "s"} `,
  );
  return `With ${load} on ${modelWords(base)}, ${verdict}${tokens ? `, and ${tokens}` : ""}.`;
}

function cpuSentence(stored: Stored): string | undefined {
  const { base, other } = cpuComparison(stored) ?? {};
  if (!base?.metrics.cpuMsPerCall || !other?.metrics.cpuMsPerCall) return undefined;
  const rough = (base.rounds?.length ?? 0) < STEADY_ROUNDS ? "As a rough guide, a" : "A";
  return `${rough} model call took ${cpuText(base)} of CPU on ${plainName(HAND)} and ${cpuText(other)} on ${plainName(other.loop)}.`;
}

function abilitySentence(stored: Stored): string | undefined {
  const findings = abilityFindings(stored);
  const clauses = [
    [TUNED, "LangGraph"],
    [HAND, plainName(HAND)],
  ].flatMap(([side, name]) => {
    const gains = findings.flatMap(({ lead, gain }) => (lead === side && gain) || []);
    return gains.length > 0 ? `${name} gives you ${listed(gains)}` : [];
  });
  return clauses.length > 0 ? capital(`apart from speed, ${clauses.join(", while ")}.`) : undefined;
}
