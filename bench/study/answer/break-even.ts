// The main result: how many conversations one process serves before its users wait longer.

import { modeOf } from "../../core/columns.ts";
import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { bulletList } from "../../core/markdown.ts";
import {
  capital,
  figure,
  listed,
  NO_FIGURE,
  percent,
  ratioText,
  withUnit,
} from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { isSaturated, where } from "../../core/rows.ts";
import { markdownTable, tableOf } from "../../core/table.ts";
import { meanCallMs, PROFILES, type Profile, type ProfileName } from "../../gateway/profiles.ts";
import { strainedPart } from "../../suites/load/capacity.ts";
import { type Capacity, capacitiesIn, checkText } from "../../suites/load/check.ts";
import { breakEven, costRow, PREDICTION_ERROR, roughly } from "../../suites/load/prediction.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  columnTitle,
  HAND,
  inOrder,
  langGraphIn,
  mainWork,
  modelOf,
  nameOf,
  plainName,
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
export const LOW_NOTE = `A figure with "${LOW}" is a lower bound: it was predicted from a process with CPU to spare, where each call costs more than in a busy one.`;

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

export function loadAt({ metrics }: Row, profile: ProfileName): number {
  return breakEven(Number(metrics.cpuMsPerCall), meanCallMs(profile));
}

function loadText(cost: Row, profile: ProfileName, low = LOW): string {
  return roughly(loadAt(cost, profile)) + (isLow(cost) ? low : "");
}

export function roundsOf({ rows }: Costs): number {
  return Math.min(...rows.map(({ rounds = [] }) => rounds.length));
}

/** Plain text. It is undefined with too few rounds, or without both sides. */
export function breakEvenSentence(stored: Stored): string | undefined {
  const [first, streamed] = [false, true].flatMap((stream) => {
    const costs = costsIn(stored, stream);
    if (!costs || roundsOf(costs) < STEADY_ROUNDS || costs.rows.some(isCoarse)) return [];
    const [hand, graph] = [HAND, langGraphIn(stored, costs.suite)].map((name) =>
      costs.rows.find(({ loop }) => loop === name),
    );
    return hand && graph ? { stream, rows: [hand, graph] } : [];
  });
  if (!first) return undefined;
  const size = (cost: Row): string =>
    `${isLow(cost) ? "at least" : "about"} ${loadText(cost, USUAL, "")}`;
  const [hand, graph] = first.rows.map(
    (cost, at) =>
      `${size(cost)}${at === 0 ? " conversations at once" : ""} on ${plainName(cost.loop)}`,
  );
  const cautious = streamed?.rows.some(isLow) ? ", by a cautious estimate" : "";
  const aside = streamed
    ? ` (streamed replies take more CPU, which leaves ${listed(streamed.rows.map(size))}${cautious})`
    : first.stream
      ? ", with streamed replies"
      : "";
  return (
    `On a ${speedOf(PROFILES[USUAL].medianMs)} model, we predict that one process serves ${hand} and ${graph} ` +
    `before it runs short of CPU and users wait ${MARGIN} longer${aside}.`
  );
}

/** Stands under the chart. `evidence` is the path of the page that has the figures. */
export function breakEvenCaption(stored: Stored, evidence: string): string {
  const all = inOrder(searches(stored).flat(), ({ loop }) => loop);
  const names = (some: Capacity[]): string => listed(some.map(({ loop }) => plainName(loop)));
  const checked = all.filter(({ error }) => error);
  const errors = checked.map(({ error }) => Number(error?.value));
  const cutShort = all.filter(
    ({ error, missed }) => !error && missed && strainedPart(missed.metrics),
  );
  const reason =
    cutShort.length > 0
      ? ` When we loaded ${names(cutShort)}, the benchmark itself may have been the bottleneck.`
      : "";
  const ends = [Math.min(...errors), Math.max(...errors)].map((share) => percent(share));
  const check =
    errors.length > 0
      ? ` We also measured the limit of ${names(checked)}, and the predictions were ${[...new Set(ends)].join(" to ")} of it. No other prediction has been checked.${reason}`
      : "";
  return (
    `A loop uses CPU between model calls, so a process with too many conversations makes them queue. A slower model leaves room for more.${check} ` +
    `[The evidence page](${evidence}#the-break-even-point) has the figures, and \`loop-bench advise\` works them out for your own model and load.`
  );
}

/** The headline table's first lines. */
export function breakEvenLines(
  stored: Stored,
): { title: string; cell(loop: string): string | undefined }[] {
  return [false, true].flatMap((stream) => {
    const costs = costsIn(stored, stream);
    if (!costs || costs.rows.some(isCoarse)) return [];
    return {
      title: `Conversations per process before users wait ${MARGIN} longer (predicted, ${speedOf(PROFILES[USUAL].medianMs)} model, ${stream ? "" : "not "}streamed)`,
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
      text: (cost) => withUnit(cpuMs(cost), "ms", 2),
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
    `A loop's break-even point is the load at which its users begin to wait ${MARGIN} longer than they would alone. It counts the conversations that are waiting for an answer at the same moment. We predict it from the CPU time of a call: it is roughly the calls that a core can make in a second, times the seconds that your model takes.`,
    table.rows.flat().some((cell) => cell.endsWith(LOW)) && LOW_NOTE,
    lines.some(({ costs }) => costs.rows.some(isCoarse)) && COARSE_NOTE,
    rounds < STEADY_ROUNDS &&
      `Some figures rest on fewer than ${STEADY_ROUNDS} rounds, and are a rough guide.`,
  ];
  return [
    "## The break-even point",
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
function bracketText({ held, missed }: Capacity): string {
  const gaveOut = missed && !strainedPart(missed.metrics) ? missed : undefined;
  if (!held) return gaveOut ? `under ${figure(gaveOut.concurrency)}` : "an unknown number";
  return `${figure(held.concurrency)} ${gaveOut ? `to ${figure(gaveOut.concurrency)}` : "or more"}`;
}

/** Gives the capacities of each model on which some loop was pushed until it missed. */
function searches(stored: Stored): Capacity[][] {
  const byModel = [...Map.groupBy(capacities(stored), modelOf).values()];
  return byModel.filter((all) => all.some(({ missed }) => missed));
}

const TOO_LOW =
  "Where the check is not met, the prediction is too low, so the process holds more than it says. It charges the garbage collector's other threads to the loop's own, and assumes that calls arrive at random.";

/** What the measured loads do show. */
function uncheckedText(one: Capacity): string {
  const { held, missed } = one;
  const part = missed && strainedPart(missed.metrics);
  const holds = held || !part ? ` It holds ${bracketText(one)} at once.` : "";
  return part
    ? `${holds} With ${figure(missed.concurrency)} at once, p95 rose by more than ${MARGIN}, but our ${part} may have been the bottleneck.`
    : holds;
}

function checkBlocks(stored: Stored): string[] {
  const all = inOrder(searches(stored).flat(), ({ loop }) => loop);
  const errors = all.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return [];
  const doubtful = errors.filter((error) => checkText([error]) !== "met");
  const lines = all.map((one) => {
    const { loop, predicted, measured, error } = one;
    const found =
      measured && error
        ? `measured ${figure(measured.value)}. The prediction is ${ratioText(error)} the measurement, so the check is ${checkText([error])}.`
        : `not checked, since no measured load showed the limit of the process itself.${uncheckedText(one)}`;
    return `${capital(nameOf(loop))}, ${modelOf(one)}: predicted ${roughly(predicted?.value)}, ${found}`;
  });
  return [
    `We check each prediction against the load that we measured. The check is met if its whole interval is within ${percent(PREDICTION_ERROR)} of that load.`,
    bulletList(lines),
    ...(doubtful.length > 0 && doubtful.every(({ value }) => value < 1) ? [TOO_LOW] : []),
  ];
}

/** On the slowest model that both sides ran. A side wins if it held a load at which the other's service missed. */
export function capacityFindings(stored: Stored): Finding[] {
  const [hand, other] =
    searches(stored)
      .map((all) => inOrder(all, ({ loop }) => loop))
      .findLast(([first, second]) => first?.loop === HAND && second?.loop.startsWith(TUNED)) ?? [];
  if (!hand || !other) return [];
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
        `On a ${modelOf(hand)}, one process holds ${bracketText(hand)} debates at once on ${nameOf(HAND)} and ` +
        `${bracketText(other)} on ${nameOf(other.loop)}, before p95 rises by ${MARGIN}.`,
    },
  ];
}
