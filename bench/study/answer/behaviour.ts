// What the loops send, and how they meet faults. These are counts, so they have no intervals.

import { MARGIN, TOLERANCE } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { capital, figure, listed, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { total } from "../../core/rows.ts";
import { faultOf, recoveryOf } from "../suites/faults/view.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  DEFAULT,
  greater,
  HAND,
  isLive,
  mainWork,
  nameOf,
  rowsIn,
  STOCK,
  soundRun,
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
      brief: `A ${unit} takes ${figure(ours)} input tokens on ${nameOf(HAND)} and ${figure(theirs)} on ${nameOf(other.loop)}.`,
      text: `${text}${why ? `, but ${why}` : ""}.${promptGap(stored, suite, other.loop, theirs / ours)}`,
    },
  ];
}

/** A live model changes the prompts by itself, so a difference then says nothing of the loop. */
function promptGap(stored: Stored, suite: string, loop: string, ratio: number): string {
  const differs = soundRun(stored, suite)?.parity.some(
    ({ loops, firstDifference }) => firstDifference && loops.includes(HAND) && loops.includes(loop),
  );
  if (isLive(stored, suite) || (!differs && ratio === 1)) return "";
  const gap = `${percent(Math.abs(ratio - 1), 1)} ${ratio > 1 ? "more" : "fewer"}`;
  return ` ${capital(nameOf(loop))} does not send the same prompts${ratio === 1 ? ", though they are as long" : `, and they hold ${gap} tokens`}.`;
}

/** Such as "30 of 33", which is of the faults that can be recovered from. */
export function faultsText(stored: Stored, loop: string): string | undefined {
  return recoveryText(rowsIn(stored, "faults", loop));
}

export function recoveryText(rows: readonly Row[]): string | undefined {
  const { recovered, recoverable } = recoveryOf(rows);
  return recoverable > 0 ? `${figure(recovered)} of ${figure(recoverable)}` : undefined;
}

export function fatalNote(stored: Stored): string | undefined {
  const fatal = rowsIn(stored, "faults", HAND).filter((row) => faultOf(row)?.fatal).length;
  return fatal > 0
    ? `Faults are counted of those that can be recovered from, which leaves out ${figure(fatal)}.`
    : undefined;
}

const POLICIES: Readonly<Record<string, string>> = {
  [STOCK]: "has LangChain's middleware and a guard",
  [TUNED]: "runs the hand-written loop's error policy",
  [DEFAULT]: "has no middleware",
};

/** A loss by the default decides nothing, since middleware is the usual remedy for it. */
export function faultFindings(stored: Stored): Finding[] {
  const rowsOf = (loop: string): Row[] => rowsIn(stored, "faults", loop);
  const hand = recoveryOf(rowsOf(HAND));
  const loops = Object.keys(POLICIES).filter(
    (loop) => recoveryOf(rowsOf(loop)).recoverable === hand.recoverable,
  );
  const [first] = loops;
  if (!first || hand.recoverable === 0) return [];
  const sentences = loops.map(
    (loop) =>
      `${capital(nameOf(loop))} ${POLICIES[loop]}, and recovers from ${figure(recoveryOf(rowsOf(loop)).recovered)}${missesOf(rowsOf(loop))}.`,
  );
  return [
    {
      suite: "faults",
      lead:
        first === DEFAULT ? "open" : greater(hand.recovered, recoveryOf(rowsOf(first)).recovered),
      topic: `recovery from faults`,
      gain: `recovery from more faults than ${nameOf(first)}`,
      brief:
        `Of ${figure(hand.recoverable)} faults of a provider, a tool or the model, ${nameOf(HAND)} recovers from ${figure(hand.recovered)} ` +
        `and ${nameOf(first)} from ${figure(recoveryOf(rowsOf(first)).recovered)}. We wrote our error handling with these faults in view.`,
      text: [
        `The hand-written loop recovers from ${faultsText(stored, HAND)} recoverable faults${missesOf(rowsOf(HAND))}.`,
        ...sentences,
        `Our policy ${first === STOCK ? "and the guard were" : "was"} written with these faults in view.`,
      ].join(" "),
    },
  ];
}

/** More than these are left to the faults suite's own table. */
const NAMED_MISSES = 4;

function missesOf(rows: readonly Row[]): string {
  const missed = rows.filter((row) => !row.metrics.recovered && !faultOf(row)?.fatal);
  const names = missed.map(({ params }) => markdownCode(String(params.fault)));
  const wrong = total(rows, "silentlyWrong");
  const notes = [
    names.length > 0 && names.length <= NAMED_MISSES && `not from ${listed(names, "disjunction")}`,
    wrong > 0 && `silently wrong in ${figure(wrong)}`,
  ].filter(Boolean);
  return notes.length > 0 ? ` (${notes.join("; ")})` : "";
}
