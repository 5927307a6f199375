// The answer in plain text: how long users wait, what the loops send, and how many of them one process serves.

import { capital, timeText } from "../../core/numbers.ts";
import { loadText } from "../../core/rows.ts";
import { againstText, CPU, differenceText, P95 } from "../../core/wording.ts";
import { capacitySentence } from "./capacity.ts";
import { HAND, mainWork, modelMs, modelWords, plainName, type Stored } from "./evidence.ts";
import { findingsOf } from "./findings.ts";
import { sharedRows, waitRule } from "./headline.ts";
import { tokenRule } from "./rules.ts";
import { comparisons, cpuComparison, latencyComparisons } from "./speed.ts";
import { loadsOf } from "./table.ts";

export function answerSentences(stored: Stored): string[] {
  const cpu = cpuComparison(stored);
  return [
    headlineWait(stored) ?? waitSentence(stored),
    tokenSentence(stored),
    capacitySentence(stored) ?? (cpu && capital(againstText(cpu, [CPU], plainName))),
  ].filter((sentence) => sentence !== undefined);
}

function headlineWait(stored: Stored): string | undefined {
  const [wait] = findingsOf(waitRule(stored));
  const [row] = sharedRows(stored);
  if (wait?.lead !== "tie" || !row) return undefined;
  return `With ${row.params.concurrency} debates at once, users wait about equally long on ${plainName(HAND)} and on ${plainName(wait.rival)}.`;
}

/** The sentence speaks of the table's slowest model, which is nearest to real use, at its highest load. */
function waitSentence(stored: Stored): string | undefined {
  const { suite, unit } = mainWork(stored);
  const all =
    suite === "debate" ? latencyComparisons(stored) : comparisons(stored, suite, "turnP95Ms");
  const shown = loadsOf(stored)
    .flat()
    .flatMap((row) => all.filter(({ base }) => base === row));
  const [first] = shown;
  const chosen = first && shown.findLast(({ base }) => modelMs(base) === modelMs(first.base));
  if (!chosen) return undefined;
  const { base, other, metric, ratio, lead, doubt } = chosen;
  const load = loadText(base.params).replace(
    " ",
    ` ${unit}${base.params.concurrency === 1 ? "" : "s"} `,
  );
  const verdict =
    lead === "open"
      ? `no loop wins, since ${doubt ?? "the rounds vary too much"}`
      : `users wait ${lead === "tie" ? "about equally long on both loops" : `less on ${plainName(lead === HAND ? HAND : other.loop)}`}`;
  const found = ratio && lead !== "open" ? `${differenceText(ratio, P95)}:` : "a p95 of";
  const [ours, theirs] = [base, other].map(({ metrics }) => timeText(metrics[metric]));
  return `With ${load} on ${modelWords(base)}, ${verdict}. ${capital(plainName(other.loop))} has ${found} ${theirs}, against ${ours} on ${plainName(HAND)}.`;
}

function tokenSentence(stored: Stored): string | undefined {
  const [tokens] = findingsOf(tokenRule(stored));
  if (!tokens || tokens.lead === "open") return undefined;
  if (tokens.lead === "tie") return "Both loops send about as many tokens.";
  return `${capital(plainName(tokens.lead === HAND ? HAND : tokens.rival))} sends fewer tokens.`;
}
