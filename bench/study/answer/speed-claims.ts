// The claims about LangGraph's latency, and about its cause.

import { perRound } from "../../core/comparison.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import { isSaturated } from "../../core/rows.ts";
import { estimateMean, ratio } from "../../core/statistics.ts";
import { SHARE_PREFIX } from "../suites/overhead/profile.ts";
import { splitOf } from "../suites/overhead/split.ts";
import {
  command,
  DEFAULT,
  HAND,
  modelOf,
  nameOf,
  rowsIn,
  STOCK,
  type Stored,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { comparisons, cpuText, type LoopComparison, latencyFinding } from "./speed.ts";
import { atLeast, type Judgement, judged, NEAR, type Tried } from "./verdict.ts";

const EARLIER = "langgraph-0.2";
const CLAIMED_RATIO = 2.8 / 1.2;

/** It is judged on version 0.2. Where that was not run, today's LangGraph stands in for it. */
export function latencyClaim(stored: Stored): Judgement | undefined {
  const [first = [], ...others] = [EARLIER, STOCK, TUNED, DEFAULT]
    .map((loop) => atHundred(stored, loop))
    .filter((found) => found.length > 0);
  const loop = first[0]?.other.loop;
  if (!loop) return undefined;
  const cases = first.map((comparison) => {
    const { base, other, doubt } = comparison;
    const saturated = [base, other].some(isSaturated)
      ? "a process runs out of CPU on"
      : "the loops wait on";
    return {
      when: `${saturated} a ${modelOf(base)}`,
      holds: doubt ? undefined : atLeast(comparison.ratio, CLAIMED_RATIO * NEAR),
      text: latencyFinding(comparison).text,
    };
  });
  return judged(
    cases,
    ...others.flat().map((comparison) => latencyFinding(comparison).text),
    `The claim names no workload or model, so it is judged by its ratio, ${figure(CLAIMED_RATIO, 2)}×, which counts as reached from ${figure(CLAIMED_RATIO * NEAR, 2)}×. ` +
      (loop === EARLIER
        ? "The verdict is on version 0.2 alone."
        : `These results lack version 0.2 at that load, so the verdict is on ${nameOf(loop)}. Run ${command("versions")}.`),
  );
}

/** Gives one comparison for each model, and prefers one that can bear a verdict. */
function atHundred(stored: Stored, loop: string): LoopComparison[] {
  const where = { concurrency: 100 };
  const all =
    loop === EARLIER
      ? comparisons(stored, "versions", "p95Ms", where, loop)
      : [
          ...comparisons(stored, "debate", "p95Ms", where, loop),
          ...comparisons(stored, "load", "p95Ms", { ...where, load: "closed" }, loop),
        ];
  return [...Map.groupBy(all, ({ base }) => modelOf(base)).values()].flatMap(
    (own) => own.find(({ doubt }) => !doubt) ?? own.slice(0, 1),
  );
}

/** A cause must account for most of the gap in CPU time, which is what queues under load. */
export function serialisationClaim(stored: Stored): Judgement | undefined {
  const [stock = [], tuned = []] = [STOCK, TUNED].map((loop) =>
    comparisons(stored, "overhead", "cpuMsPerCall", {}, loop),
  );
  const ladders = [stock, tuned].flatMap((all) => all.find(({ base }) => !base.params.steps) ?? []);
  const ladder = ladders.find(({ other }) => other.loop === TUNED);
  const saved =
    ladder?.lead === HAND ? [ladder, tuned.findLast(({ base }) => base.params.steps)] : [];
  return judged(
    [
      ...ladders.map(withoutCheckpointer),
      ...saved.flatMap((comparison) => (comparison ? withCheckpointer(stored, comparison) : [])),
    ],
    ...clientShare(stored, stock[0]),
    "These figures are of today's LangGraph.",
  );
}

function withoutCheckpointer({ base, other, lead, doubt }: LoopComparison): Tried {
  const name = nameOf(other.loop);
  const when = `${name} has no checkpointer`;
  if (lead !== HAND) {
    return {
      when,
      holds: lead === "open" ? undefined : false,
      text: `A call takes ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${name}, ${doubt ? `but ${doubt}` : "which shows no gap in the hand-written loop's favour"}.`,
    };
  }
  if (!Object.keys(other.metrics).some((metric) => metric.startsWith(SHARE_PREFIX))) {
    return {
      when,
      holds: undefined,
      text: `For ${name} with no checkpointer, it takes a profile to tell. Run ${command("overhead", "--cpu-profile")}.`,
    };
  }
  const shareOf = (owner: string): number => other.metrics[`${SHARE_PREFIX}${owner}`] ?? 0;
  const serialiser = shareOf("@langchain/langgraph-checkpoint");
  const gapShare = 1 - (ratio(base.metrics.cpuMsPerCall, other.metrics.cpuMsPerCall) ?? 0);
  return {
    when,
    holds: serialiser > gapShare / 2,
    text:
      `With no checkpointer, as in claim 1, the package that serialises state takes ${percent(serialiser, 1)} of ${name}'s CPU profile. ` +
      `The graph engine takes ${percent(shareOf("@langchain/langgraph"))}, \`@langchain/core\` ${percent(shareOf("@langchain/core"))} and \`langsmith\` ${percent(shareOf("langsmith"))}.`,
  };
}

function clientShare(stored: Stored, stock: LoopComparison | undefined): string[] {
  const rows = soundRun(stored, "overhead")?.rows ?? [];
  const split = stock && splitOf(rows, STOCK, Boolean(stock.base.params.stream));
  return split
    ? [
        `Of stock LangGraph's gap in CPU time per call, ${figure(split.clientMs, 2)} ms is its HTTP client's and ${figure(split.loopMs, 2)} ms its loop's.`,
      ]
    : [];
}

function withCheckpointer(stored: Stored, { base, other, doubt }: LoopComparison): Tried[] {
  const where = { steps: undefined, ...base.params };
  return rowsIn(stored, "overhead", "langgraph-checkpoint", where).map((row) => {
    const [byHand = [], unsaved = [], saved = []] = [base, other, row].map((one) =>
      perRound(one, "cpuMsPerCall").map(Number),
    );
    const share = estimateMean(
      saved.map((ms, at) => (ms - Number(unsaved[at])) / (ms - Number(byHand[at]))),
    );
    const range = share.interval?.map((end) => percent(end)).join(" to ") ?? "one round";
    const calls = counted(row.metrics.modelCalls ?? 0, "call");
    return {
      when: `a checkpointer saves each step (tried on a run of ${calls})`,
      holds: doubt ? undefined : atLeast(share, 0.5),
      text: `With a checkpointer in memory and ${calls} a run, serialising and saving are ${percent(share.value)} (${range}) of tuned LangGraph's gap in CPU time${doubt ? `, but ${doubt}` : ""}.`,
    };
  });
}
