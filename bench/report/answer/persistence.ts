// What saved state does for each side, from the durability suite.

import { TOLERANCE } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { Where } from "../../core/rows.ts";
import { SIZES } from "../../suites/durability/plan.ts";
import type { Finding, Stored } from "./evidence.ts";
import { bytesText, capital, greater, HAND, nameOf, rowsIn, TUNED } from "./evidence.ts";

const suite = "durability";

/** Each step is on the disk before the next begins, which is the same promise on both sides. */
function savingRows(stored: Stored, loop: string, where: Where): Row[] {
  return rowsIn(stored, suite, loop, where).filter(
    ({ params: { store, fsync, durability = "sync" } }) =>
      store !== "none" && fsync !== false && durability === "sync",
  );
}

/** The loop's row for its store in a local file. */
export function localRow(
  stored: Stored,
  loop: string,
  where: Where = { part: "crash" },
): Row | undefined {
  return savingRows(stored, loop, where).find(
    ({ params }) => params.store !== "postgres" && !params.deltaMessages,
  );
}

export function databaseRow(stored: Stored, loop: string): Row | undefined {
  return savingRows(stored, loop, { part: "crash", store: "postgres" })[0];
}

export function outOf({ metrics }: Row, count: MetricName, trials: MetricName): string {
  return `${figure(metrics[count])} of ${figure(metrics[trials])}`;
}

interface Guarantee extends Pick<Finding, "topic" | "gain"> {
  readonly where: Where;
  readonly counts: readonly MetricName[];
  readonly trials: MetricName;
}

/** A guarantee is kept every time or it is not kept. */
function guarantee(
  stored: Stored,
  { where, counts, trials, ...words }: Guarantee,
  sentence: (hand: Row, tuned: Row) => string,
): Finding[] {
  const [hand, tuned] = [localRow(stored, HAND, where), localRow(stored, TUNED, where)];
  if (!hand?.metrics[trials] || !tuned?.metrics[trials]) return [];
  const kept = ({ metrics }: Row): number =>
    Number(counts.every((count) => metrics[count] === metrics[trials]));
  const lead = kept(hand) || kept(tuned) ? greater(kept(hand), kept(tuned)) : "open";
  return [{ suite, lead, ...words, text: sentence(hand, tuned) }];
}

export function crashFindings(stored: Stored): Finding[] {
  return guarantee(
    stored,
    {
      topic: "surviving a crash",
      gain: "runs that survive a crash",
      where: { part: "crash" },
      counts: ["finished"],
      trials: "kills",
    },
    (hand, tuned) =>
      `On one machine, ${outOf(hand, "finished", "kills")} killed runs finish from the hand-written journal, ` +
      `and ${outOf(tuned, "finished", "kills")} from LangGraph's SQLite checkpointer.`,
  );
}

export function approvalFindings(stored: Stored): Finding[] {
  const obeyed = ({ metrics: { approved, rejected, verdicts } }: Row): string =>
    `${figure((approved ?? 0) + (rejected ?? 0))} of ${figure(2 * (verdicts ?? 0))}`;
  const counts = ["approved", "rejected"] as const;
  return guarantee(
    stored,
    { topic: "waiting for a person", where: { part: "approval" }, counts, trials: "verdicts" },
    (hand, tuned) =>
      `A paused run obeys ${obeyed(hand)} verdicts from another process by hand, and ${obeyed(tuned)} on LangGraph.`,
  );
}

export function raceFindings(stored: Stored): Finding[] {
  const where = { part: "race", lease: false };
  return guarantee(
    stored,
    { topic: "state after a double resume", where, counts: ["readableAfter"], trials: "races" },
    (hand, tuned) =>
      `When two processes resume one run with no lock, LangGraph's state is still right in ${outOf(tuned, "readableAfter", "races")} ` +
      `races, and the journal in ${outOf(hand, "readableAfter", "races")}.` +
      (hand.metrics.exactlyOnce || tuned.metrics.exactlyOnce
        ? ""
        : " Neither keeps the tool from running twice."),
  );
}

/** Only state in a database can be taken up by another machine. */
export function databaseFindings(stored: Stored): Finding[] {
  const works = (loop: string): boolean => {
    const { kills, finished } = databaseRow(stored, loop)?.metrics ?? {};
    return Boolean(kills) && finished === kills;
  };
  const bothRan = [HAND, TUNED].every((loop) => localRow(stored, loop));
  if (!bothRan || ![HAND, TUNED].some(works)) return [];
  const sentences = [TUNED, HAND].map((loop) => {
    const row = databaseRow(stored, loop);
    return row
      ? `${capital(nameOf(loop))} saves to PostgreSQL, which other machines can reach: ${outOf(row, "finished", "kills")} killed runs finish.`
      : `${capital(nameOf(loop))} saves only to a local file.`;
  });
  const lead = greater(Number(works(HAND)), Number(works(TUNED)));
  return [
    {
      suite,
      lead,
      topic: "state in a shared database",
      gain: "saved state that machines share",
      text: sentences.join(" "),
    },
  ];
}

/** A row with no forks is of a loop that was asked for one, and cannot fork. */
export function forkRow(stored: Stored, loop: string): Row | undefined {
  return localRow(stored, loop, { part: "fork" });
}

export function forkFindings(stored: Stored): Finding[] {
  const [hand, tuned] = [HAND, TUNED].map((loop) => forkRow(stored, loop));
  if (!hand || !tuned) return [];
  const works = ({ metrics: { forks, forked } }: Row): number =>
    Number(Boolean(forks) && forked === forks);
  const text = [tuned, hand]
    .map((row) =>
      row.metrics.forks
        ? `On ${nameOf(row.loop)}, ${outOf(row, "forked", "forks")} forks of a saved run finish from their step, repeat no call and leave the original unchanged.`
        : `${capital(nameOf(row.loop))} cannot fork.`,
    )
    .join(" ");
  const lead = works(hand) || works(tuned) ? greater(works(hand), works(tuned)) : "open";
  return [{ suite, lead, topic: "forks", gain: "forking a saved run", text }];
}

export function bytesAt(row: Row | undefined, steps: number): number {
  return row?.metrics[`bytesAt${steps}Steps`] ?? 0;
}

/** The shortest measured run that has at least `wanted` steps, or else the longest. */
export function measuredSteps(stored: Stored, wanted = Infinity): number | undefined {
  const sizes = SIZES.filter((steps) =>
    [HAND, TUNED].some((loop) => bytesAt(localRow(stored, loop), steps)),
  );
  return sizes.find((steps) => steps >= wanted) ?? sizes.at(-1);
}

export function storageFindings(stored: Stored, wanted?: number): Finding[] {
  const steps = measuredSteps(stored, wanted) ?? 0;
  const [hand = 0, tuned = 0] = [HAND, TUNED].map((loop) => bytesAt(localRow(stored, loop), steps));
  if (!hand || !tuned) return [];
  const delta = bytesAt(
    savingRows(stored, TUNED, { part: "crash", deltaMessages: true })[0],
    steps,
  );
  const best = Math.min(tuned, delta || tuned);
  const close = Math.max(hand / best, best / hand) <= 1 + TOLERANCE;
  const text =
    `Saving each of ${figure(steps)} steps takes ${bytesText(hand)} in the journal and ${bytesText(tuned)} in LangGraph's SQLite checkpointer` +
    (delta ? `, or ${bytesText(delta)} with its experimental deltas.` : ".");
  return [
    {
      suite,
      lead: close ? "tie" : greater(best, hand),
      topic: "storage",
      gain: "smaller saved state",
      text,
    },
  ];
}
