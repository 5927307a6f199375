// What saved state does for each side, from the durability suite.

import { TOLERANCE } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { capital, figure } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import type { Where } from "../../core/rows.ts";
import { SIZES } from "../suites/durability/plan.ts";
import type { Finding, Stored } from "./evidence.ts";
import { bytesText, greater, HAND, nameOf, rowsIn, STOCK, TUNED } from "./evidence.ts";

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

/** The rows of LangGraph that were measured. The first decides a finding. */
function langGraphRows(rowOf: (loop: string) => Row | undefined): Row[] {
  return [STOCK, TUNED].flatMap((loop) => rowOf(loop) ?? []);
}

/** Such as "9 of 9 on stock LangGraph". Tuned LangGraph follows in brackets only where it differs. */
function onLangGraph(rows: readonly Row[], text: (row: Row) => string): string {
  const [first, second] = rows.map((row) => ({ loop: row.loop, text: text(row) }));
  const beside = second && second.text !== first?.text;
  const other = beside ? ` (${second.text} on ${nameOf(second.loop)})` : "";
  return `${first?.text} on ${nameOf(first?.loop ?? TUNED)}${other}`;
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
  sentence: (hand: Row, graphs: Row[]) => string,
): Finding[] {
  const hand = localRow(stored, HAND, where);
  const graphs = langGraphRows((loop) => localRow(stored, loop, where));
  const [graph] = graphs;
  if (!hand || !graph?.metrics[trials]) return [];
  const kept = ({ metrics }: Row): number =>
    Number(Boolean(metrics[trials]) && counts.every((count) => metrics[count] === metrics[trials]));
  const lead = kept(hand) || kept(graph) ? greater(kept(hand), kept(graph)) : "open";
  return [{ suite, lead, ...words, text: sentence(hand, graphs) }];
}

function finished(row: Row): string {
  return outOf(row, "finished", "kills");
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
    (hand, graphs) =>
      `After their process is killed, ${finished(hand)} runs finish from a local file on ${nameOf(HAND)}, ` +
      `and ${onLangGraph(graphs, finished)}.`,
  );
}

export function approvalFindings(stored: Stored): Finding[] {
  const obeyed = ({ metrics: { approved, rejected, verdicts } }: Row): string =>
    `${figure((approved ?? 0) + (rejected ?? 0))} of ${figure(2 * (verdicts ?? 0))}`;
  const counts = ["approved", "rejected"] as const;
  return guarantee(
    stored,
    { topic: "waiting for a person", where: { part: "approval" }, counts, trials: "verdicts" },
    (hand, graphs) =>
      `A paused run obeys ${obeyed(hand)} verdicts from another process by hand, and ${onLangGraph(graphs, obeyed)}.`,
  );
}

export function raceFindings(stored: Stored): Finding[] {
  const where = { part: "race", lease: false };
  const right = (row: Row): string => outOf(row, "readableAfter", "races");
  return guarantee(
    stored,
    { topic: "resuming a run twice", where, counts: ["readableAfter"], trials: "races" },
    (hand, graphs) =>
      `When two processes resume one run with no lock, the state is still right in ${onLangGraph(graphs, (row) => `${right(row)} races`)}, ` +
      `and in ${right(hand)} on ${nameOf(HAND)}.` +
      ([hand, ...graphs].every(({ metrics }) => metrics.exactlyOnce !== metrics.races)
        ? " Neither keeps the tool from running twice."
        : ""),
  );
}

/** Only state in a database can be taken up by another machine. */
export function databaseFindings(stored: Stored): Finding[] {
  const works = (row?: Row): number =>
    Number(Boolean(row?.metrics.kills) && row?.metrics.finished === row?.metrics.kills);
  const hand = databaseRow(stored, HAND);
  const graphs = langGraphRows((loop) => databaseRow(stored, loop));
  const [local] = langGraphRows((loop) => localRow(stored, loop));
  if (!localRow(stored, HAND) || !local || !(works(hand) || works(graphs[0]))) return [];
  const shared = "saves to PostgreSQL, which other machines can reach";
  const sentences = [
    graphs.length > 0
      ? `LangGraph ${shared}: ${onLangGraph(graphs, (row) => `${finished(row)} killed runs finish`)}.`
      : `${capital(nameOf(local.loop))} saves only to a local file.`,
    hand
      ? `${capital(nameOf(HAND))} ${shared}: ${finished(hand)} killed runs finish.`
      : `${capital(nameOf(HAND))} saves only to a local file.`,
  ];
  return [
    {
      suite,
      lead: greater(works(hand), works(graphs[0])),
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
  const right = (row: Row): string => outOf(row, "forked", "forks");
  return guarantee(
    stored,
    {
      topic: "forks",
      gain: "forks of a saved run",
      where: { part: "fork" },
      counts: ["forked"],
      trials: "forks",
    },
    (hand, graphs) =>
      `A fork continues a saved run from an earlier step. ${onLangGraph(graphs, (row) => `${right(row)} forks`)} finish, repeat no call and leave the original unchanged. ` +
      (hand.metrics.forks
        ? `On ${nameOf(HAND)}, ${right(hand)} do.`
        : `${capital(nameOf(HAND))} cannot fork.`),
  );
}

export function bytesAt(row: Row | undefined, steps: number): number {
  return row?.metrics[`bytesAt${steps}Steps`] ?? 0;
}

/** The shortest measured run that has at least `wanted` steps, or else the longest. */
export function measuredSteps(stored: Stored, wanted = Infinity): number | undefined {
  const sizes = SIZES.filter((steps) =>
    [HAND, STOCK, TUNED].some((loop) => bytesAt(localRow(stored, loop), steps)),
  );
  return sizes.find((steps) => steps >= wanted) ?? sizes.at(-1);
}

export function storageFindings(stored: Stored, wanted?: number): Finding[] {
  const steps = measuredSteps(stored, wanted) ?? 0;
  const hand = bytesAt(localRow(stored, HAND), steps);
  const graphs = langGraphRows((loop) => localRow(stored, loop));
  const sizes = graphs.map((row) => bytesAt(row, steps));
  if (!hand || !sizes[0]) return [];
  const delta = bytesAt(
    savingRows(stored, TUNED, { part: "crash", deltaMessages: true })[0],
    steps,
  );
  const best = Math.min(...[...sizes, delta].filter(Boolean));
  const close = Math.max(hand / best, best / hand) <= 1 + TOLERANCE;
  const text =
    `Saving each of ${figure(steps)} steps takes ${bytesText(hand)} in the journal, ` +
    `and in the SQLite checkpointer ${onLangGraph(graphs, (row) => bytesText(bytesAt(row, steps)))}.` +
    (delta ? ` Experimental deltas bring ${nameOf(TUNED)} to ${bytesText(delta)}.` : "");
  return [
    {
      suite,
      lead: close ? "tie" : greater(best, hand),
      topic: "storage",
      gain: "smaller saved state",
      brief:
        `A run of ${figure(steps)} steps saves ${bytesText(hand)} on ${nameOf(HAND)} and ${onLangGraph(graphs.slice(0, 1), () => bytesText(sizes[0] ?? 0))}.` +
        (best < sizes[0]
          ? ` The leanest set-up of LangGraph that saves every step takes ${bytesText(best)}.`
          : ""),
      text,
    },
  ];
}
