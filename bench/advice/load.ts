// Whether the user's load makes the choice matter.

import { counted, figure, percent } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import { ratio } from "../core/statistics.ts";
import {
  command,
  type Finding,
  HAND,
  loadOf,
  modelMs,
  modelOf,
  nameOf,
  rowsIn,
  type Stored,
  TUNED,
} from "../report/answer/evidence.ts";
import {
  capacities,
  capacityFinding,
  cpuText,
  type Duel,
  duels,
  latencyDuels,
  latencyFinding,
  MARGIN,
  type Room,
  type Rooms,
  roomText,
} from "../report/answer/speed.ts";
import { CALLS_PER_DEBATE } from "../suites/debate/plan.ts";
import { TOLERANCE } from "../suites/load/capacity.ts";
import { measured, type Question, type Reason, type Weighed } from "./question.ts";

export function weighLoad(stored: Stored, question: Question): Weighed {
  const timed = latencyDuels(stored).filter(({ hand }) => fitsForm(hand, question));
  const rooms = capacities(stored).filter(({ row }) => fitsForm(row, question));
  const rows = [...rooms.map(({ row }) => row), ...timed.map(({ hand }) => hand)];
  const perCall = callTime(stored, question);
  const like = nearest(rows, (row) => modelMs(row) ?? 0, question.latencyMs);
  if (!like) {
    const [form, flag] = question.stream ? ["streamed", "--stream"] : ["plain", ""];
    const gap = `No load was measured on both loops with ${form} replies and a simulated delay. Run ${command("debate,load", flag)}.`;
    const decisive = perCall.filter(({ lead }) => lead !== "tie");
    return { reasons: decisive, costs: decisive[0] ? [] : perCall, outside: [gap] };
  }
  // Runs queue when calls come faster than the process serves them, so the rate of calls is kept.
  const scale = question.latencyMs / Number(modelMs(like));
  const level = question.concurrency / scale;
  const near = timed.filter(({ hand }) => modelOf(hand) === modelOf(like));
  const room = rooms.find(({ row }) => modelOf(row) === modelOf(like));
  const weight = weightOf(stored, question);
  const exact =
    scale === 1 && weight === 1 ? near.filter((duel) => levelOf(duel) === level).slice(0, 1) : [];
  const direct = measured(exact.map(latencyFinding));
  const settled = direct.some(({ lead }) => lead !== "open");
  const inferred = settled
    ? []
    : room
      ? [fromCapacity(room, question, scale, weight)]
      : fromDuels(near, level, weight);
  return {
    reasons: [...direct, ...inferred, ...perCall],
    costs: measured(room && (settled || scale !== 1) ? [capacityFinding(room)] : []),
    outside: [...outside(stored, question, rows, like), ...(room ? tooMany(room, level) : [])],
  };
}

function fitsForm(row: Row, { stream }: Question): boolean {
  return row.params.stream === stream && Boolean(modelMs(row));
}

function nearest<T>(items: readonly T[], size: (item: T) => number, wanted: number): T | undefined {
  const distance = (item: T): number => Math.abs(Math.log(size(item) / wanted));
  return items.toSorted((a, b) => distance(a) - distance(b))[0];
}

function levelOf({ hand }: Duel): number {
  return Number(hand.params.concurrency);
}

/** How many times the CPU of a call in the measured load a call of the user's may take. At least 1. */
function weightOf(stored: Stored, question: Question): number {
  const cpuMs = (loop: string, calls: number): number | undefined => {
    const rows = rowsIn(stored, "overhead", loop, { stream: false });
    return (
      nearest(rows, ({ metrics }) => metrics.modelCalls ?? 1, calls)?.metrics.cpuMsPerCall ??
      undefined
    );
  };
  const loops = [
    [HAND, HAND],
    [TUNED, savesState(question) ? "langgraph-checkpoint" : TUNED],
  ] as const;
  const weights = loops.map(
    ([usual, yours]) => ratio(cpuMs(yours, question.calls), cpuMs(usual, CALLS_PER_DEBATE)) ?? 1,
  );
  const weight = Math.max(...weights);
  return weight > 1 + TOLERANCE && question.calls > 1 ? weight : 1;
}

function savesState({ restart, approval, machines }: Question): boolean {
  return restart || approval || machines;
}

function fromCapacity(
  rooms: Rooms,
  { concurrency, latencyMs }: Question,
  scale: number,
  weight: number,
): Reason {
  const scaled = ({ held, full }: Room): Room => ({
    held: Math.floor(held * scale),
    full: Math.ceil(full * scale),
  });
  const [hand, tuned] = [scaled(rooms.hand), scaled(rooms.tuned)];
  const { lead: roomier } = capacityFinding(rooms);
  const fits = concurrency * weight <= Math.min(hand.held, tuned.held);
  const over = concurrency >= Math.min(hand.full, tuned.full);
  const how =
    scale === 1
      ? "If your runs are like our debates"
      : `Scaled from calls of ${figure(modelMs(rooms.row))} ms to your ${figure(latencyMs)} ms`;
  const yours = fits ? "fits both" : over ? "is too many for at least one" : "may be near a limit";
  const dearer =
    weight > 1
      ? ` That allows for calls of up to ${figure(weight, 1)} times the CPU, from longer runs or saved state.`
      : "";
  return {
    suite: "load",
    topic: "load",
    basis: "estimate",
    lead: fits ? "tie" : over ? roomier : "open",
    text: `${how}, one process holds ${roomText(hand)} runs by hand and ${roomText(tuned)} on tuned LangGraph. Your load of ${figure(concurrency)} ${yours}.${dearer}`,
  };
}

/** A tie under more load is a tie under less, and a win under less load is a win under more. */
function fromDuels(near: readonly Duel[], level: number, weight: number): Reason[] {
  const telling = near.filter((duel) =>
    duel.lead === "tie"
      ? levelOf(duel) >= level * weight
      : duel.lead !== "open" && levelOf(duel) <= level,
  );
  const duel = nearest(telling[0] ? telling : near, levelOf, level);
  if (!duel) return [];
  const finding = latencyFinding(duel);
  const text = `By calls a second, your load is like ${figure(level, level < 10 ? 1 : 0)} at once on the ${modelOf(duel.hand)}. Measured with ${finding.text}`;
  return [
    { ...finding, topic: "load", lead: telling[0] ? duel.lead : "open", basis: "estimate", text },
  ];
}

/** What the loop adds to a run when nothing queues. */
function callTime(stored: Stored, { calls, latencyMs, stream }: Question): Reason[] {
  const all = duels(stored, "overhead", "cpuMsPerCall", { stream });
  const duel = nearest(all, ({ hand }) => hand.metrics.modelCalls ?? 1, calls);
  if (!duel) return [];
  const { hand, rival } = duel;
  const gapMs = Math.abs((rival.metrics.cpuMsPerCall ?? 0) - (hand.metrics.cpuMsPerCall ?? 0));
  const lead: Finding["lead"] = gapMs / latencyMs > TOLERANCE ? duel.lead : "tie";
  const text =
    `In runs of ${counted(hand.metrics.modelCalls ?? 0, "call")}, a call took ${cpuText(hand)} of CPU by hand and ${cpuText(rival)} on ${nameOf(rival.loop)}. ` +
    `With no queue, that is ${figure(gapMs * calls)} ms between them in a run of yours, or ${percent(gapMs / latencyMs, 1)} of its wait for the model.`;
  return [{ suite: "overhead", topic: "time per call", basis: "estimate", lead, text }];
}

function outside(stored: Stored, question: Question, rows: readonly Row[], like: Row): string[] {
  const { concurrency, latencyMs, calls, stream } = question;
  const speeds = rows.map((row) => Number(modelMs(row)));
  const [quickest, slowest] = [Math.min(...speeds), Math.max(...speeds)];
  const all = stored
    .filter(({ problem }) => !problem)
    .flatMap((results) => (/^(debate|load|overhead)$/.test(results.suite) ? results.rows : []));
  const own = all.filter(({ params }) => params.stream === stream);
  const most = Math.max(
    ...own
      .filter((row) => modelOf(row) === modelOf(like))
      .map(({ params }) => Number(params.concurrency ?? 0)),
  );
  const longest = Math.max(...own.map(({ metrics }) => metrics.modelCalls ?? 0));
  return [
    (latencyMs < quickest || latencyMs > slowest) &&
      `Your model takes ${figure(latencyMs)} ms, and the ${latencyMs < quickest ? "quickest" : "slowest"} one measured under load takes ${figure(latencyMs < quickest ? quickest : slowest)} ms.`,
    concurrency > most &&
      `You need ${figure(concurrency)} at once, and the most measured is ${loadOf({ ...like, params: { ...like.params, concurrency: most } })}. Memory may run out before the CPU does.`,
    savesState(question) &&
      "The load was measured with no state saved. Saving adds to the cost of each step.",
    calls > longest &&
      `Your runs make ${figure(calls)} calls, and the longest timed make ${figure(longest)}. A longer history costs more for each call.`,
  ].filter((line) => line !== false);
}

function tooMany({ hand, tuned }: Rooms, level: number): string[] {
  if (level <= Math.max(hand.held, tuned.held)) return [];
  return [
    `Neither ${nameOf(HAND)} nor ${nameOf(TUNED)} was seen to keep p95 within ${MARGIN} at such a load. Plan for several processes.`,
  ];
}
