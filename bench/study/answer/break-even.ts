// The main result: how many conversations one process serves before its users wait longer.

import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { figure, listed, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { isSaturated, where } from "../../core/rows.ts";
import { markdownTable } from "../../core/table.ts";
import { meanCallMs, PROFILES, type Profile, type ProfileName } from "../../gateway/profiles.ts";
import { strainedPart } from "../../suites/load/capacity.ts";
import { type Capacity, capacitiesIn } from "../../suites/load/check.ts";
import { breakEven, costRow, roughly } from "../../suites/load/prediction.ts";
import type { Stored } from "./evidence.ts";
import {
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
import { type Measure, measureTable, type Rule } from "./findings.ts";
import { cpuText } from "./speed.ts";

/** The CPU time of a call for each loop, in one kind of work and one form of reply. */
export interface Costs {
  readonly suite: string;
  readonly stream: boolean;
  readonly rows: readonly Row[];
}

/** The model speed that the answer is given for. */
const USUAL: ProfileName = "chat";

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

export function roundsOf({ rows }: Costs): number {
  return Math.min(...rows.map(({ rounds = [] }) => rounds.length));
}

/** Gives the costs of each form of reply that a prediction may rest on. */
function predictableCosts(stored: Stored): Costs[] {
  return [false, true]
    .flatMap((stream) => costsIn(stored, stream) ?? [])
    .filter(({ rows }) => !rows.some(isCoarse));
}

/** Gives plain text, or undefined with too few rounds or without both sides. */
export function breakEvenSentence(stored: Stored): string | undefined {
  const sentences = predictableCosts(stored).flatMap((costs) => {
    const sides = [HAND, langGraphIn(stored, costs.suite)];
    const each = costs.rows
      .filter(({ loop }) => sides.includes(loop))
      .map(
        (cost) =>
          `${isLow(cost) ? "at least" : "about"} ${roughly(loadAt(cost, USUAL))} on ${plainName(cost.loop)}`,
      );
    if (each.length < 2 || roundsOf(costs) < STEADY_ROUNDS) return [];
    return `With ${costs.stream ? "streamed" : "whole"} replies, that is ${listed(each)}.`;
  });
  const lead = `We predict how many conversations one process serves on a ${speedOf(PROFILES[USUAL].medianMs)} model before users wait ${MARGIN} longer.`;
  return sentences.length > 0 ? [lead, ...sentences].join(" ") : undefined;
}

/** The caption stands under the chart. `evidence` is the path of the page that has the figures. */
export function breakEvenCaption(stored: Stored, evidence: string): string {
  return (
    `A loop uses CPU between model calls, so a process with too many conversations makes them queue. A slower model leaves room for more.${accuracyText(stored)} ` +
    `[The evidence page](${evidence}#the-break-even-point) has the figures, and \`loop-bench advise\` works them out for your own model and load.`
  );
}

function accuracyText(stored: Stored): string {
  const checked = inOrder(capacities(stored), ({ loop }) => loop).filter(({ error }) => error);
  if (checked.length === 0) return "";
  const errors = checked.map(({ error }) => Number(error?.value));
  const ends = new Set([Math.min(...errors), Math.max(...errors)].map((share) => percent(share)));
  return ` We also measured the limit of ${listed(checked.map(({ loop }) => nameOf(loop)))}, and the predictions were ${[...ends].join(" to ")} of it. No other prediction has been checked.`;
}

function costMeasure({ rows, stream }: Costs, title: string, text: (cost: Row) => string): Measure {
  return {
    title: `${title}, ${stream ? "" : "not "}streamed`,
    read: (name) =>
      rows.filter(({ loop }) => loop === name).map((cost) => ({ text: text(cost) }))[0],
  };
}

export function breakEvenMeasures(stored: Stored, profile = USUAL): Measure[] {
  const title = `Conversations per process before users wait ${MARGIN} longer, predicted for a ${speedOf(PROFILES[profile].medianMs)} model`;
  return predictableCosts(stored).map((costs) =>
    costMeasure(
      costs,
      title,
      (cost) => roughly(loadAt(cost, profile)) + (isLow(cost) ? " or more" : ""),
    ),
  );
}

export function breakEvenBlocks(stored: Stored): string[] {
  const all = predictableCosts(stored);
  if (all.length === 0) return [];
  const measures = [
    ...all.map((costs) => costMeasure(costs, "CPU per call", cpuText)),
    ...[USUAL, "hosted" as const].flatMap((profile) => breakEvenMeasures(stored, profile)),
  ];
  const loops = new Set(all.flatMap(({ rows }) => rows.map(({ loop }) => loop)));
  const isRough = all.some((costs) => roundsOf(costs) < STEADY_ROUNDS);
  return [
    markdownTable(measureTable(measures, [...loops])),
    "A prediction counts the conversations that wait for an answer at the same moment. It is roughly the calls that a core can make in a second, times the seconds that the model takes. " +
      `A figure with "or more" comes from a process with CPU to spare, where each call costs more than in a busy one.${accuracyText(stored)}` +
      (isRough
        ? ` Some figures rest on fewer than ${STEADY_ROUNDS} rounds, and are a rough guide.`
        : ""),
  ];
}

/** The capacities that were searched for, with enough rounds for a verdict. */
export function capacities(stored: Stored): Capacity[] {
  const steady = (soundRun(stored, "load")?.rows ?? []).filter(
    ({ rounds = [] }) => rounds.length >= STEADY_ROUNDS,
  );
  return capacitiesIn(steady);
}

/** The load at which the loop's own process gave out. It is infinite if none did, or if our instrument gave out first. */
function limitOf({ missed }: Capacity): number {
  return missed && !strainedPart(missed.metrics) ? missed.concurrency : Infinity;
}

/** Such as "130 to 210". */
function bracketText(capacity: Capacity): string {
  const [held, limit] = [capacity.held?.concurrency, limitOf(capacity)];
  if (limit === Infinity) return held ? `${figure(held)} or more` : "unknown";
  return held ? `${figure(held)} to ${figure(limit)}` : `under ${figure(limit)}`;
}

/** The rule takes the slowest model that both sides ran. A side wins if it held a load at which the other gave out. */
export function capacityRule(stored: Stored): Rule | undefined {
  const search = [...Map.groupBy(capacities(stored), modelOf).values()]
    .filter((all) => all.some(({ missed }) => missed))
    .map((all) => inOrder(all, ({ loop }) => loop))
    .findLast(([first, second]) => first?.loop === HAND && second?.loop.startsWith(TUNED));
  const [hand, other] = search ?? [];
  if (!search || !hand || !other) return undefined;
  const beats = ({ held }: Capacity, loser: Capacity): boolean =>
    (held?.concurrency ?? 0) >= limitOf(loser);
  return {
    suite: "load",
    topic: "capacity",
    title: `Debates that one process holds before p95 rises by ${MARGIN}, ${modelOf(hand)}`,
    read: (name) =>
      search.filter(({ loop }) => loop === name).map((one) => ({ text: bracketText(one) }))[0],
    rivals: [other.loop],
    lead: beats(hand, other) ? HAND : beats(other, hand) ? TUNED : "open",
  };
}
