// Whether the user's load makes the choice matter.

import { STEADY_ROUNDS, TOLERANCE } from "../../core/comparison.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import { ratio } from "../../core/statistics.ts";
import { CALLS_PER_DEBATE } from "../../runner/load/plan.ts";
import { COARSE_NOTE, type Costs, costsIn, costsOf, isCoarse } from "../answer/break-even.ts";
import type { Stored } from "../answer/evidence.ts";
import { command, HAND, modelMs, nameOf, rowsIn, TUNED } from "../answer/evidence.ts";
import { latencyRule } from "../answer/rules.ts";
import { comparisons, cpuText, latencyComparisons } from "../answer/speed.ts";
import { type Limit, limitOf, weighLimits } from "./limits.ts";
import { type Factor, measured, type Question, type Reason } from "./question.ts";

/** With `ownWork`, the costs are those of the user's conversations, workload or agent, where the results hold any. */
export function weighLoad(stored: Stored, question: Question, ownWork: boolean): Factor {
  const own = ownWork ? ownCosts(stored, question) : undefined;
  const costs = own ?? costsIn(stored, question.stream);
  const perCall = own ? [] : callTime(stored, question);
  if (!costs) {
    const [form, flag] = question.stream ? ["streamed", "--stream"] : ["plain", ""];
    const gap = `No CPU time was measured under load with ${form} replies. Run ${command("debate,load", flag)}.`;
    const decisive = perCall.filter(({ lead }) => lead !== "tie");
    return { reasons: decisive, costs: decisive[0] ? [] : perCall, outside: [gap] };
  }
  const weight = own ? 1 : weightOf(stored, question);
  const limits = costs.rows.map((cost) => limitOf(cost, question, weight, own ? [] : stored));
  const { reason: predicted, alone } = weighLimits(costs, limits, question, weight);
  const direct = own || weight > 1 ? [] : measuredExactly(stored, question);
  const isSettled = direct.some(({ lead }) => lead !== "open");
  return {
    reasons: [...direct, ...(isSettled ? [] : [predicted]), ...perCall],
    alone,
    costs: isSettled ? [predicted] : [],
    outside: outside(stored, question, costs, limits),
  };
}

/** An agent chooses its own form of reply, so the form that was measured serves where the other was not. */
function ownCosts(stored: Stored, { stream }: Question): Costs | undefined {
  const runs = ["load", "workload"].flatMap((name) =>
    stored.filter(
      ({ suite, problem, rows }) => suite === name && !problem && rows[0]?.params.workload,
    ),
  );
  return [stream, !stream]
    .flatMap((form) => runs.map(({ suite, rows }) => costsOf(suite, rows, form)))
    .find(Boolean);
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
  stored: Stored,
  question: Question,
  costs: Costs,
  limits: readonly Limit[],
): string[] {
  const { concurrency, calls, stream } = question;
  const isOwn = Boolean(costs.rows[0]?.params.workload);
  const suites = isOwn ? [costs.suite] : ["debate", "load", "overhead"];
  const rows = stored.flatMap(({ suite, problem, rows }) =>
    suites.includes(suite) && !problem ? rows : [],
  );
  const most = Math.max(...rows.map(({ params }) => Number(params.concurrency ?? 0)));
  const longest = Math.ceil(Math.max(...rows.map(({ metrics }) => metrics.modelCalls ?? 0)));
  const rounds = Math.min(...costs.rows.map((cost) => cost.rounds?.length ?? 0));
  return [
    concurrency > most &&
      `You need ${figure(concurrency)} at once, and the most measured is ${figure(most)}. Memory may run out before the CPU does.`,
    limits.every(({ standing }) => standing === "over") &&
      "No contestant holds such a load in one process. Plan for several.",
    costs.rows.some(isCoarse) && COARSE_NOTE,
    stream !== costs.stream &&
      `The CPU time is from a run ${costs.stream ? "with" : "without"} --stream.`,
    rounds < STEADY_ROUNDS &&
      `The CPU time rests on ${counted(rounds, "round")}. Measure with --rounds ${STEADY_ROUNDS} to be sure of it.`,
    savesState(question) &&
      "The load was measured with no state saved. Saving adds to the cost of each step.",
    !isOwn &&
      calls > longest &&
      `Your runs make ${figure(calls)} calls, and the longest timed make ${figure(longest)}. A longer history costs more for each call.`,
  ].filter((line) => line !== false);
}
