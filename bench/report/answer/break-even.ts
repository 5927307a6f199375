// The main result: how many conversations one process serves before its users wait longer.

import { modeOf } from "../../core/columns.ts";
import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { bulletList } from "../../core/markdown.ts";
import { figure, listed, NO_FIGURE, percent, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { isSaturated, where } from "../../core/rows.ts";
import { markdownTable, tableOf } from "../../core/table.ts";
import { meanCallMs, PROFILES, type Profile, type ProfileName } from "../../gateway/profiles.ts";
import { strainedPart } from "../../suites/load/capacity.ts";
import { type Capacity, capacitiesIn, checkText } from "../../suites/load/check.ts";
import { breakEven, costRow, PREDICTION_ERROR, roughly } from "../../suites/load/prediction.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  capital,
  columnTitle,
  HAND,
  inOrder,
  mainWork,
  modelOf,
  nameOf,
  soundRun,
  speedOf,
  TUNED,
} from "./evidence.ts";

/** The CPU time of a call for each loop, in one kind of work and one form of reply. */
export interface Costs {
  readonly suite: string;
  readonly stream: boolean;
  readonly rows: readonly Row[];
}

/** The model speed that the answer is given for. */
const USUAL: ProfileName = "chat";
export const LOW = "+";
export const LOW_NOTE = `A figure with "${LOW}" is from a process with time to spare, where a call costs more, so the true point is higher.`;

export function costsOf(suite: string, rows: readonly Row[], stream: boolean): Costs | undefined {
  const byLoop = Map.groupBy(where(rows, { stream, steps: undefined }), ({ loop }) => loop);
  const found = [...byLoop.values()].flatMap((own) => costRow(own) ?? []);
  return found.length > 0 ? { suite, stream, rows: inOrder(found, ({ loop }) => loop) } : undefined;
}

/** From the load suite, which keeps a process full, or else from the busiest runs of the main work. */
export function costsIn(stored: Stored, stream: boolean): Costs | undefined {
  return ["load", mainWork(stored).suite]
    .map((suite) => costsOf(suite, soundRun(stored, suite)?.rows ?? [], stream))
    .find(Boolean);
}

/** A call costs more in a process with time to spare, so a prediction from one is too low. */
export function wasFull(cost: Row): boolean {
  return cost.params.load === "saturated" || isSaturated(cost);
}

/** The quick profiles stream in fewer chunks than a real model does, so a prediction from one is too high. */
export function isCoarse({ params }: Row): boolean {
  const profile: Profile | undefined = PROFILES[params.profile as ProfileName];
  return Boolean(params.stream && profile && !profile.tokensPerDelta);
}

export const COARSE_NOTE =
  "The streams of the quick profiles have fewer chunks than real ones, so they cost less CPU. For a real model's chunks, measure with `--profile chat` or `--profile coding`.";

/** Whether the true point is higher than the prediction. */
export function isLow(cost: Row): boolean {
  return !wasFull(cost) && !isCoarse(cost);
}

function loadAt({ metrics }: Row, profile: ProfileName): number {
  return breakEven(Number(metrics.cpuMsPerCall), meanCallMs(profile));
}

function loadText(cost: Row, profile: ProfileName, low = LOW): string {
  return roughly(loadAt(cost, profile)) + (isLow(cost) ? low : "");
}

function roundsOf({ rows }: Costs): number {
  return Math.min(...rows.map(({ rounds = [] }) => rounds.length));
}

/** The sentence that opens the answer. It is left out with too few rounds. */
export function breakEvenSentence(stored: Stored): string[] {
  const steady = [false, true]
    .flatMap((stream) => costsIn(stored, stream) ?? [])
    .filter((costs) => roundsOf(costs) >= STEADY_ROUNDS && !costs.rows.some(isCoarse));
  if (steady.length === 0) return [];
  const lowest = Math.min(...steady.flatMap(({ rows }) => rows.map((cost) => loadAt(cost, USUAL))));
  const sentences = steady.map(({ stream, rows }) => {
    const each = rows.map((cost) => `${loadText(cost, USUAL, " or more")} on ${nameOf(cost.loop)}`);
    return `With ${modeOf(stream)} replies, we predict it at about ${listed(each)}.`;
  });
  return [
    `**On a chat model that takes ${speedOf(PROFILES[USUAL].medianMs)} a call, no loop here runs short of CPU below about ${roughly(lowest)} conversations at once in one process.** ` +
      `A loop's break-even point is the load at which its users begin to wait ${MARGIN} longer. ${sentences.join(" ")}`,
  ];
}

/** The headline table's first lines. */
export function breakEvenLines(
  stored: Stored,
): { title: string; cell(loop: string): string | undefined }[] {
  return [false, true].flatMap((stream) => {
    const costs = costsIn(stored, stream);
    if (!costs || costs.rows.some(isCoarse)) return [];
    return {
      title: `Predicted conversations at once before users wait ${MARGIN} longer, ${speedOf(PROFILES[USUAL].medianMs)} model, ${modeOf(stream)}`,
      cell: (loop) =>
        costs.rows.filter((cost) => cost.loop === loop).map((cost) => loadText(cost, USUAL))[0],
    };
  });
}

interface Line {
  readonly title: string;
  readonly costs: Costs;
  text(cost: Row): string;
}

function linesOf(costs: Costs | undefined, work: string, profiles: readonly ProfileName[]): Line[] {
  if (!costs) return [];
  const cpuMs = ({ metrics }: Row): number => Number(metrics.cpuMsPerCall);
  const lines: Omit<Line, "costs">[] = [
    {
      title: `${work}, ${modeOf(costs.stream)}${costs.rows.some(isCoarse) ? " in large chunks" : ""}: CPU a call`,
      text: (cost) => `${figure(cpuMs(cost), 2)} ms`,
    },
    { title: "Calls a second for each core", text: (cost) => roughly(1000 / cpuMs(cost)) },
    ...profiles.map((profile) => ({
      title: `Break-even, ${speedOf(PROFILES[profile].medianMs)} model`,
      text: (cost: Row) => loadText(cost, profile),
    })),
  ];
  return lines.map((line) => ({ ...line, costs }));
}

export function breakEvenBlocks(stored: Stored): string[] {
  const work = `${capital(mainWork(stored).unit)}s`;
  const [plain, streamed] = [costsIn(stored, false), costsIn(stored, true)];
  const coding = costsOf("coding", soundRun(stored, "coding")?.rows ?? [], true);
  const speeds: ProfileName[] = ["fast", "hosted", USUAL];
  const lines = [
    ...linesOf(plain, work, speeds),
    ...linesOf(streamed, work, plain ? [USUAL] : speeds),
    ...linesOf(coding, "Coding runs", coding?.rows.some(isCoarse) ? [] : ["coding"]),
  ];
  if (lines.length === 0) return [];
  const loops = inOrder(
    [...new Set(lines.flatMap(({ costs }) => costs.rows.map(({ loop }) => loop)))],
    String,
  );
  const table = tableOf(lines, [
    { title: "One process", align: "left", cell: ({ title }) => title },
    ...loops.map((loop) => ({
      title: columnTitle(loop),
      cell: ({ costs, text }: Line) =>
        costs.rows.filter((cost) => cost.loop === loop).map(text)[0] ?? NO_FIGURE,
    })),
  ]);
  const rounds = Math.min(...lines.map(({ costs }) => roundsOf(costs)));
  const notes = [
    "A break-even point counts conversations that are waiting for an answer at the same moment. It is predicted from the CPU time of a call, and is about the calls a second times the seconds that your model takes.",
    table.rows.flat().some((cell) => cell.endsWith(LOW)) && LOW_NOTE,
    lines.some(({ costs }) => costs.rows.some(isCoarse)) && COARSE_NOTE,
    rounds < STEADY_ROUNDS &&
      `Some figures rest on fewer than ${STEADY_ROUNDS} rounds, and are a rough guide.`,
  ];
  return [
    "### The break-even point",
    markdownTable(table),
    notes.filter(Boolean).join(" "),
    ...checkBlocks(stored),
  ];
}

/** The capacities that were searched for, with enough rounds for a verdict. */
export function capacities(stored: Stored): Capacity[] {
  const steady = (soundRun(stored, "load")?.rows ?? []).filter(
    ({ rounds = [] }) => rounds.length >= STEADY_ROUNDS,
  );
  return capacitiesIn(steady);
}

/** Such as "130 to 210". */
export function bracketText({ held, missed }: Capacity): string {
  const gaveOut = missed && !strainedPart(missed.metrics) ? missed : undefined;
  if (!held) return gaveOut ? `under ${figure(gaveOut.concurrency)}` : "an unknown number";
  return `${figure(held.concurrency)} ${gaveOut ? `to ${figure(gaveOut.concurrency)}` : "or more"}`;
}

/** Gives the capacities of each model on which some loop was pushed until it missed. */
export function searches(stored: Stored): Capacity[][] {
  const byModel = [...Map.groupBy(capacities(stored), modelOf).values()];
  return byModel.filter((all) => all.some(({ missed }) => missed));
}

const TOO_LOW =
  "Where the target is not met, the prediction is too low, so the process holds more than it says. It charges the garbage collector's other threads to the loop's own, and assumes that calls arrive at random.";

function checkBlocks(stored: Stored): string[] {
  const all = inOrder(searches(stored).flat(), ({ loop }) => loop);
  const errors = all.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return [];
  const doubtful = errors.filter((error) => checkText([error]) !== "met");
  const lines = all.map((one) => {
    const { loop, predicted, measured, error } = one;
    const found =
      measured && error
        ? `measured ${figure(measured.value)}. The ratio is ${ratioText(error)}: ${checkText([error])}.`
        : `not checked, since the process was not seen to fill before the instrument did. It holds ${bracketText(one)}.`;
    return `${capital(nameOf(loop))}, ${modelOf(one)}: predicted ${roughly(predicted?.value)}, ${found}`;
  });
  return [
    `The prediction should be within ${percent(PREDICTION_ERROR)} of the load that we measure, by its whole interval.`,
    bulletList(lines),
    ...(doubtful.length > 0 && doubtful.every(({ value }) => value < 1) ? [TOO_LOW] : []),
  ];
}

/** On the slowest model that was searched. A side wins if it held a load at which the other's service missed. */
export function capacityFindings(stored: Stored): Finding[] {
  const [hand, other] = inOrder(searches(stored).at(-1) ?? [], ({ loop }) => loop);
  if (hand?.loop !== HAND || !other?.loop.startsWith(TUNED)) return [];
  const full = ({ missed }: Capacity): number =>
    missed && !strainedPart(missed.metrics) ? missed.concurrency : Infinity;
  const beats = ({ held }: Capacity, loser: Capacity): boolean =>
    (held?.concurrency ?? 0) >= full(loser);
  return [
    {
      suite: "load",
      lead: beats(hand, other) ? HAND : beats(other, hand) ? TUNED : "open",
      topic: "capacity",
      gain: "more conversations in one process",
      text:
        `${capital(modelOf(hand))}: one process holds ${bracketText(hand)} debates at once by hand and ` +
        `${bracketText(other)} on ${nameOf(other.loop)}, before p95 rises by ${MARGIN}.`,
    },
  ];
}
