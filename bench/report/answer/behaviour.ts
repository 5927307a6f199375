// What the loops send, and how they meet faults. These are counts, so they have no intervals.

import { MARGIN, TOLERANCE } from "../../core/comparison.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { faultOf } from "../../suites/faults/view.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  capital,
  DEFAULT,
  greater,
  HAND,
  isLive,
  mainWork,
  nameOf,
  rowsIn,
  TUNED,
} from "./evidence.ts";
import { comparisons } from "./speed.ts";

export function tokensText({ metrics }: Row): string {
  const cached = metrics.cacheHitRate == null ? "" : `, ${percent(metrics.cacheHitRate)} cached`;
  return `${figure(metrics.inputTokens)}${cached}`;
}

export function tokenFindings(stored: Stored): Finding[] {
  const { suite, unit } = mainWork(stored);
  const { base, other, doubt } = comparisons(stored, suite, "inputTokens").at(-1) ?? {};
  const [ours, theirs] = [base?.metrics.inputTokens, other?.metrics.inputTokens];
  if (!base || !other || !ours || !theirs) return [];
  const why = isLive(stored, suite) ? "a live model gave the loops different work" : doubt;
  const close = Math.max(ours / theirs, theirs / ours) <= 1 + TOLERANCE;
  const text =
    tokensText(base) === tokensText(other)
      ? `A ${unit}'s input tokens are the same by hand and on ${nameOf(other.loop)}: ${tokensText(base)}`
      : `A ${unit}'s input tokens are ${close ? `within ${MARGIN}: ` : ""}${tokensText(base)} by hand, and ${tokensText(other)} on ${nameOf(other.loop)}`;
  return [
    {
      suite,
      lead: why ? "open" : close ? "tie" : greater(theirs, ours),
      topic: "tokens",
      gain: "fewer tokens",
      text: `${text}${why ? `, but ${why}` : ""}.`,
    },
  ];
}

/** Such faults count in every total, though no loop can recover from them. */
export function fatalNote(stored: Stored): string | undefined {
  const fatal = rowsIn(stored, "faults", HAND).filter((row) => faultOf(row)?.fatal).length;
  return fatal > 0 ? `No loop can recover from ${figure(fatal)} of the faults.` : undefined;
}

export function faultFindings(stored: Stored): Finding[] {
  const hand = rowsIn(stored, "faults", HAND);
  return [TUNED, DEFAULT].flatMap((loop) => {
    const other = rowsIn(stored, "faults", loop);
    if (hand.length === 0 || other.length !== hand.length) return [];
    const [ours, theirs] = [total(hand, "recovered"), total(other, "recovered")];
    const why =
      loop === TUNED
        ? "Both run this project's error policy."
        : "Our policy was written for these faults. LangChain's retry and tool-error middleware is not measured.";
    return {
      suite: "faults",
      lead: greater(ours, theirs),
      topic: `faults (against ${nameOf(loop)})`,
      gain: loop === TUNED ? "recovery from more faults" : undefined,
      text: `${capital(nameOf(loop))} recovers from ${figure(theirs)} of ${counted(hand.length, "injected fault")}, and the hand-written loop from ${figure(ours)}. ${why}`,
    };
  });
}
