// Whether the user's load makes the choice matter.
// Between two measured speeds of model, capacity is read off the line that joins them. Beyond them, or where only
// another form of reply or of saving was measured, there is only a bound, and a lower bound never makes a load too
// much. Runs of another length count as more load where their calls take more CPU.
import { TOLERANCE } from "../../core/comparison.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import { ratio } from "../../core/statistics.ts";
import { CALLS_PER_DEBATE } from "../../runner/load/plan.ts";
import { type Capacity, capacitiesIn } from "../../suites/load/capacity.ts";
import { capacities } from "../answer/capacity.ts";
import type { Stored } from "../answer/evidence.ts";
import { command, HAND, modelMs, nameOf, rowsIn, TUNED } from "../answer/evidence.ts";
import { latencyRule } from "../answer/rules.ts";
import { comparisons, cpuText, latencyComparisons } from "../answer/speed.ts";
import { isAt, type Limit, limitOf, weighLimits } from "./limits.ts";
import { type Factor, measured, type Question, type Reason, savesState } from "./question.ts";

/** With `ownWork`, the capacities are those of the user's conversations, workload or agent, where the results hold any. */
export function weighLoad(stored: Stored, question: Question, ownWork: boolean): Factor {
  const runs = stored.filter(
    ({ problem, rows }) => ownWork && !problem && rows[0]?.params.workload,
  );
  const isOwn = runs.some(({ suite }) => suite === "load" || suite === "workload");
  const points = isOwn
    ? capacitiesIn(runs.find(({ suite }) => suite === "load")?.rows ?? [])
    : capacities(stored);
  const weight = isOwn ? 1 : weightOf(stored, question);
  const isLike = !isOwn && weight === 1 && !savesState(question);
  const direct = isLike ? measuredExactly(stored, question) : [];
  const perCall = isOwn ? [] : callTime(stored, question);
  const limits = [...Map.groupBy(points, ({ loop }) => loop).values()].map((own) =>
    limitOf(own, question, weight),
  );
  const known = limits.filter(({ low, high, value }) => value || low > 0 || high < Infinity);
  const gaps = outside(question, points, known, isOwn);
  if (known.length === 0) {
    const decisive = perCall.filter(({ lead }) => lead !== "tie");
    return { reasons: [...direct, ...decisive], costs: decisive[0] ? [] : perCall, outside: gaps };
  }
  const work = isOwn ? String(points[0]?.params.workload) : undefined;
  const { reason, alone } = weighLimits(known, question, { work, weight });
  const isSettled = direct.some(({ lead }) => lead !== "open");
  return {
    reasons: [...direct, ...(isSettled ? [] : [reason]), ...perCall],
    alone,
    costs: isSettled ? [reason] : [],
    outside: gaps,
  };
}

function measuredExactly(stored: Stored, { concurrency, latencyMs, stream }: Question): Reason[] {
  const exact = latencyComparisons(stored).filter(
    ({ base }) =>
      base.params.stream === stream &&
      base.params.concurrency === concurrency &&
      modelMs(base) === latencyMs,
  );
  return exact[0] ? measured(latencyRule(stored, exact[0])) : [];
}

function nearest<T>(items: readonly T[], size: (item: T) => number, wanted: number): T | undefined {
  const distance = (item: T): number => Math.abs(Math.log(size(item) / wanted));
  return items.toSorted((a, b) => distance(a) - distance(b))[0];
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
  const weights = [HAND, TUNED].map(
    (loop) => ratio(cpuMs(loop, question.calls), cpuMs(loop, CALLS_PER_DEBATE)) ?? 1,
  );
  const weight = Math.max(...weights);
  return weight > 1 + TOLERANCE && question.calls > 1 ? weight : 1;
}

/** What the loop adds to a run when nothing queues. */
function callTime(stored: Stored, { calls, latencyMs, stream }: Question): Reason[] {
  const all = comparisons(stored, "overhead", "cpuMsPerCall", { stream });
  const comparison = nearest(all, ({ base }) => base.metrics.modelCalls ?? 1, calls);
  if (!comparison) return [];
  const { base, other } = comparison;
  const gapMs = Math.abs((other.metrics.cpuMsPerCall ?? 0) - (base.metrics.cpuMsPerCall ?? 0));
  const lead = gapMs / latencyMs > TOLERANCE ? comparison.lead : "tie";
  const text =
    `In runs of ${counted(base.metrics.modelCalls ?? 0, "call")}, a call took ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${nameOf(other.loop)}. ` +
    `With no queue, that is ${figure(gapMs * calls)} ms between them in a run of yours, or ${percent(gapMs / latencyMs, 1)} of its wait for the model.`;
  return [{ suite: "overhead", topic: "time per call", basis: "estimate", lead, text }];
}

function outside(
  question: Question,
  points: readonly Capacity[],
  limits: readonly Limit[],
  isOwn: boolean,
): string[] {
  const { latencyMs, calls, stream } = question;
  const flags = isOwn ? "--loops AGENT --recording FILE" : stream ? "--stream" : "";
  if (points.length === 0) return [`No capacity was measured. Run ${command("load", flags)}.`];
  const speeds = points.map(({ callMs }) => Math.round(callMs));
  const [fastest, slowest] = [Math.min(...speeds), Math.max(...speeds)];
  const isOpen = limits.length === 0 || limits.some(({ standing }) => standing === "open");
  const isAlike = ({ params }: Capacity): boolean =>
    params.stream === stream && Boolean(params.store) === savesState(question);
  return [
    isOpen &&
      !points.some((point) => isAt(point, latencyMs)) &&
      (latencyMs < fastest || latencyMs > slowest) &&
      `Capacity was measured on models that take ${figure(fastest)} to ${figure(slowest)} ms a call, which gives only a bound for yours.`,
    limits.length > 0 &&
      limits.every(({ standing }) => standing === "over") &&
      "No contestant holds such a load in one process. Plan for several.",
    !isOwn &&
      !points.some(isAlike) &&
      `Capacity was not measured with ${stream ? "streamed" : "whole"} replies and ${savesState(question) ? "" : "no "}saved state, so other runs give bounds for it.`,
    points.every(({ low, high }) => low === 0 && high === Infinity) &&
      "One round gives no interval. Measure with --rounds 5.",
    !isOwn &&
      calls > CALLS_PER_DEBATE &&
      `Your runs make ${figure(calls)} calls, and a debate makes ${CALLS_PER_DEBATE}. A longer history costs more for each call.`,
  ].filter((line) => line !== false);
}
