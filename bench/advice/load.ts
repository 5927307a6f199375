// Whether the user's load makes the choice matter.

import { MARGIN, TOLERANCE } from "../core/comparison.ts";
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
import type { Capacities, Capacity, LoopComparison } from "../report/answer/speed.ts";
import {
  capacities,
  capacityFinding,
  capacityText,
  comparisons,
  cpuText,
  latencyComparisons,
  latencyFinding,
} from "../report/answer/speed.ts";
import { CALLS_PER_DEBATE } from "../suites/debate/plan.ts";
import { measured, type Question, type Reason, type Weighed } from "./question.ts";

export function weighLoad(stored: Stored, question: Question): Weighed {
  const timed = latencyComparisons(stored).filter(({ base }) => fitsForm(base, question));
  const both = capacities(stored).filter(({ row }) => fitsForm(row, question));
  const rows = [...both.map(({ row }) => row), ...timed.map(({ base }) => base)];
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
  const near = timed.filter(({ base }) => modelOf(base) === modelOf(like));
  const capacity = both.find(({ row }) => modelOf(row) === modelOf(like));
  const weight = weightOf(stored, question);
  const exact =
    scale === 1 && weight === 1
      ? near.filter((comparison) => levelOf(comparison) === level).slice(0, 1)
      : [];
  const direct = measured(exact.map(latencyFinding));
  const settled = direct.some(({ lead }) => lead !== "open");
  const inferred = settled
    ? []
    : capacity
      ? [fromCapacity(capacity, question, scale, weight)]
      : fromComparisons(near, level, weight);
  return {
    reasons: [...direct, ...inferred, ...perCall],
    costs: measured(capacity && (settled || scale !== 1) ? [capacityFinding(capacity)] : []),
    outside: [
      ...outside(stored, question, rows, like),
      ...(capacity ? tooMany(capacity, level) : []),
    ],
  };
}

function fitsForm(row: Row, { stream }: Question): boolean {
  return row.params.stream === stream && Boolean(modelMs(row));
}

function nearest<T>(items: readonly T[], size: (item: T) => number, wanted: number): T | undefined {
  const distance = (item: T): number => Math.abs(Math.log(size(item) / wanted));
  return items.toSorted((a, b) => distance(a) - distance(b))[0];
}

function levelOf({ base }: LoopComparison): number {
  return Number(base.params.concurrency);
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
  both: Capacities,
  { concurrency, latencyMs }: Question,
  scale: number,
  weight: number,
): Reason {
  const scaled = ({ held, full }: Capacity): Capacity => ({
    held: Math.floor(held * scale),
    full: Math.ceil(full * scale),
  });
  const [hand, tuned] = [scaled(both.hand), scaled(both.tuned)];
  const { lead: larger } = capacityFinding(both);
  const fits = concurrency * weight <= Math.min(hand.held, tuned.held);
  const over = concurrency >= Math.min(hand.full, tuned.full);
  const how =
    scale === 1
      ? "If your runs are like our debates"
      : `Scaled from calls of ${figure(modelMs(both.row))} ms to your ${figure(latencyMs)} ms`;
  const yours = fits ? "fits both" : over ? "is too many for at least one" : "may be near a limit";
  const dearer =
    weight > 1
      ? ` That allows for calls of up to ${figure(weight, 1)} times the CPU, from longer runs or saved state.`
      : "";
  return {
    suite: "load",
    topic: "load",
    basis: "estimate",
    lead: fits ? "tie" : over ? larger : "open",
    text: `${how}, one process holds ${capacityText(hand)} runs by hand and ${capacityText(tuned)} on tuned LangGraph. Your load of ${figure(concurrency)} ${yours}.${dearer}`,
  };
}

/** A tie under more load is a tie under less, and a win under less load is a win under more. */
function fromComparisons(near: readonly LoopComparison[], level: number, weight: number): Reason[] {
  const telling = near.filter((comparison) =>
    comparison.lead === "tie"
      ? levelOf(comparison) >= level * weight
      : comparison.lead !== "open" && levelOf(comparison) <= level,
  );
  const comparison = nearest(telling[0] ? telling : near, levelOf, level);
  if (!comparison) return [];
  const finding = latencyFinding(comparison);
  const text = `By calls a second, your load is like ${figure(level, level < 10 ? 1 : 0)} at once on the ${modelOf(comparison.base)}. Measured with ${finding.text}`;
  return [
    {
      ...finding,
      topic: "load",
      lead: telling[0] ? comparison.lead : "open",
      basis: "estimate",
      text,
    },
  ];
}

/** What the loop adds to a run when nothing queues. */
function callTime(stored: Stored, { calls, latencyMs, stream }: Question): Reason[] {
  const all = comparisons(stored, "overhead", "cpuMsPerCall", { stream });
  const comparison = nearest(all, ({ base }) => base.metrics.modelCalls ?? 1, calls);
  if (!comparison) return [];
  const { base, other } = comparison;
  const gapMs = Math.abs((other.metrics.cpuMsPerCall ?? 0) - (base.metrics.cpuMsPerCall ?? 0));
  const lead: Finding["lead"] = gapMs / latencyMs > TOLERANCE ? comparison.lead : "tie";
  const text =
    `In runs of ${counted(base.metrics.modelCalls ?? 0, "call")}, a call took ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${nameOf(other.loop)}. ` +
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

function tooMany({ hand, tuned }: Capacities, level: number): string[] {
  if (level <= Math.max(hand.held, tuned.held)) return [];
  return [
    `Neither ${nameOf(HAND)} nor ${nameOf(TUNED)} was seen to keep p95 within ${MARGIN} at such a load. Plan for several processes.`,
  ];
}
