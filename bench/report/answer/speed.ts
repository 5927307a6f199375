// Who is faster, and by enough to matter. A win needs its whole interval beyond the margin.

import { perRound } from "../../core/columns.ts";
import { counted, figure, percent, ratioText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { type Estimate, estimateRatio } from "../../core/statistics.ts";
import { gatewayBound } from "../../suites/debate/tables.ts";
import { capacityOf, strainedPart, TOLERANCE } from "../../suites/load/capacity.ts";
import {
  capital,
  DEFAULT,
  type Finding,
  HAND,
  isLive,
  loadOf,
  modelMs,
  modelOf,
  nameOf,
  rowsIn,
  type Stored,
  TUNED,
  timeText,
  type Where,
} from "./evidence.ts";

export const MARGIN = percent(TOLERANCE);
/** With fewer, a stall that strikes some processes and not others can mislead the interval. */
export const STEADY_ROUNDS = 5;

/** The hand-written loop and a form of LangGraph, under the same conditions. */
export interface Duel {
  readonly suite: string;
  readonly hand: Row;
  readonly rival: Row;
  /** The rival's figure over the hand-written loop's, round by round. */
  readonly ratio: Estimate | null;
  readonly lead: Finding["lead"];
  /** Why the ratio cannot be trusted, whatever its interval. */
  readonly doubt?: string;
}

/** Tuned LangGraph is the rival, or the default where only that was run. */
export function duels(stored: Stored, suite: string, metric: string, where: Where = {}): Duel[] {
  const loop = rowsIn(stored, suite, TUNED).length > 0 ? TUNED : DEFAULT;
  return rowsIn(stored, suite, HAND, where).flatMap((hand) => {
    const [rival] = rowsIn(stored, suite, loop, { steps: undefined, ...hand.params });
    if (!rival) return [];
    const ratio = estimateRatio(perRound(rival, metric), perRound(hand, metric));
    const duel = { suite, hand, rival, ratio, lead: leadOf(ratio) };
    const doubt = doubtOf(duel, metric, isLive(stored, suite));
    return [doubt ? { ...duel, lead: "open" as const, doubt } : duel];
  });
}

export function leadOf(ratio: Estimate | null): Finding["lead"] {
  if (!ratio?.interval) return "open";
  const [low, high] = ratio.interval;
  const limit = 1 + TOLERANCE;
  if (low > limit) return HAND;
  if (high < 1 / limit) return TUNED;
  return low >= 1 / limit && high <= limit ? "tie" : "open";
}

function doubtOf(
  { suite, hand, rival, lead }: Duel,
  metric: string,
  live: boolean,
): string | undefined {
  if ([hand, rival].some(({ metrics }) => metrics.failures)) return "some runs failed";
  if (metric !== "p95Ms") return undefined;
  if (live) return "a live model gave the loops different work";
  // A slow instrument can hide a gap or slow the loser. It cannot make the winner look fast.
  const suspects = lead === HAND ? [rival] : lead === TUNED ? [hand] : [hand, rival];
  const bound = suspects.some((row) => isBound(suite, row));
  return bound ? "the gateway may have been the bottleneck" : undefined;
}

function isBound(suite: string, row: Row): boolean {
  return suite === "load" ? strainedPart(row.metrics) !== undefined : gatewayBound(row);
}

/** Those of the debate suite, then those of the load suite. */
export function latencyDuels(stored: Stored): Duel[] {
  return [
    ...duels(stored, "debate", "p95Ms"),
    ...duels(stored, "load", "p95Ms", { load: "closed" }),
  ];
}

function ratioWords({ ratio, hand, doubt }: Duel): string {
  const rounds = hand.rounds?.length ?? 0;
  const rough = rounds > 1 && rounds < STEADY_ROUNDS ? ` in only ${counted(rounds, "round")}` : "";
  return `${ratioText(ratio)}${rough}${doubt ? `, but ${doubt}` : ""}`;
}

export function latencyFinding(duel: Duel): Finding {
  const { suite, hand, rival, lead, doubt } = duel;
  const capped = !doubt && [hand, rival].some((row) => isBound(suite, row));
  return {
    suite,
    lead,
    topic: `p95 (${loadOf(hand)})`,
    gain: `a lower p95 (${loadOf(hand)})`,
    text:
      `${loadOf(hand)}: p95 is ${timeText(hand.metrics.p95Ms)} by hand and ${timeText(rival.metrics.p95Ms)} ` +
      `on ${nameOf(rival.loop)}, ${ratioWords(duel)}.` +
      (capped ? " The gateway may have held the winner back." : ""),
  };
}

/** From the overhead suite, or else from the busiest debates on the quickest model. */
export function cpuDuel(stored: Stored): Duel | undefined {
  const debates = duels(stored, "debate", "cpuMsPerCall");
  return (
    duels(stored, "overhead", "cpuMsPerCall", { steps: undefined })[0] ??
    debates.findLast(({ hand }) => hand.params.profile === debates[0]?.hand.params.profile)
  );
}

export function cpuConditions(suite: string, row: Row): string {
  if (suite === "debate") return `debates, ${loadOf(row)}`;
  return `runs of ${counted(row.metrics.modelCalls ?? 0, "call")}, ${modelOf(row)}`;
}

export function cpuText(row: Row): string {
  return `${figure(row.metrics.cpuMsPerCall, 2)} ms`;
}

export function cpuFinding(stored: Stored, duel: Duel): Finding {
  const { suite, hand, rival, lead } = duel;
  const [sdk] = rowsIn(stored, suite, "handwritten-sdk", { steps: undefined, ...hand.params });
  return {
    suite,
    lead,
    topic: "CPU",
    gain: "less CPU",
    text:
      `A model call takes ${cpuText(hand)} of CPU by hand and ${cpuText(rival)} on ${nameOf(rival.loop)}, ` +
      `${ratioWords(duel)}, for ${cpuConditions(suite, hand)}.` +
      (sdk
        ? ` With the \`openai\` SDK as its client, the hand-written loop takes ${cpuText(sdk)}.`
        : ""),
  };
}

/** How many debates at once one process serves. Each bound rests on a mean, so it is rough. */
export interface Room {
  /** 0 if no level held. */
  readonly held: number;
  /** Infinite if the service itself never gave out. */
  readonly full: number;
  /** The next level tried, if it missed while the instrument was strained. */
  readonly doubtful?: number;
}

export function roomOf(stored: Stored, loop: string, { params }: Row): Room | undefined {
  const where = { load: "closed", profile: params.profile, stream: params.stream };
  const levels = rowsIn(stored, "load", loop, where).map((row) => ({
    concurrency: Number(row.params.concurrency),
    metrics: row.metrics,
  }));
  if (levels.length === 0) return undefined;
  const { held, missed } = capacityOf(levels);
  const room = { held: held?.concurrency ?? 0, full: missed?.concurrency ?? Infinity };
  return missed && strainedPart(missed.metrics)
    ? { ...room, full: Infinity, doubtful: missed.concurrency }
    : room;
}

export function roomText({ held, full }: Room): string {
  if (held === 0) return full === Infinity ? "an unknown number" : `under ${figure(full)}`;
  return full === Infinity
    ? `about ${figure(held)} or more`
    : `about ${figure(held)} to ${figure(full)}`;
}

export interface Rooms {
  /** Stands for the model and the form of reply. */
  readonly row: Row;
  readonly hand: Room;
  readonly tuned: Room;
}

/** One for each model and form of reply, the slowest model first. */
export function capacities(stored: Stored): Rooms[] {
  const rows = rowsIn(stored, "load", HAND, { load: "closed" });
  return [...new Map(rows.map((row) => [modelOf(row), row])).values()]
    .toSorted((a, b) => (modelMs(b) ?? 0) - (modelMs(a) ?? 0))
    .flatMap((row) => {
      const [hand, tuned] = [roomOf(stored, HAND, row), roomOf(stored, TUNED, row)];
      return hand && tuned ? [{ row, hand, tuned }] : [];
    });
}

/** The slowest model is nearest to real use. */
export function slowModelCapacities(stored: Stored): Rooms[] {
  const all = capacities(stored);
  return all.filter(({ row }) => row.params.profile === all[0]?.row.params.profile);
}

export function capacityFinding({ row, hand, tuned }: Rooms): Finding {
  const doubt = ({ doubtful }: Room, loop: string): string =>
    doubtful
      ? ` The next level tried on ${nameOf(loop)} was ${figure(doubtful)}, where the instrument may have caused the miss.`
      : "";
  return {
    suite: "load",
    lead: hand.held > tuned.full ? HAND : tuned.held > hand.full ? TUNED : "open",
    topic: "capacity",
    gain: `over about ${figure(Math.min(hand.full, tuned.full))} runs at once in a process (${modelOf(row)})`,
    text:
      `${capital(modelOf(row))}: one process holds ${roomText(hand)} debates at once by hand and ` +
      `${roomText(tuned)} on tuned LangGraph, before p95 rises by ${MARGIN}.` +
      `${doubt(hand, HAND)}${doubt(tuned, TUNED)}`,
  };
}
