// The cases in which each claim of claims.ts is tried, with the figures behind each.

import { perRound, verdictOn } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { counted, figure, listed, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { isSaturated, total, where } from "../../core/rows.ts";
import { type Estimate, estimateMean, proportion, ratio, sum } from "../../core/statistics.ts";
import { PEERS } from "../../runner/contestants/peers.ts";
import { OUTCOMES } from "../suites/faults/grade.ts";
import { SHARE_PREFIX } from "../suites/overhead/profile.ts";
import type { Stored } from "./evidence.ts";
import {
  command,
  DEFAULT,
  EARLIER,
  HAND,
  isLive,
  modelOf,
  nameOf,
  rowLike,
  rowsIn,
  STOCK,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { findingsOf } from "./findings.ts";
import { countRules, latencyRule } from "./rules.ts";
import { comparisons, cpuText, type LoopComparison, latencyComparisons } from "./speed.ts";

/** A claimed figure counts as reached from this share of it. */
export const NEAR = 0.8;

export interface Case {
  /** These words follow "Holds only when". They are empty for a claim with no conditions. */
  readonly when: string;
  /** It is undefined where the figures cannot tell. */
  readonly holds: boolean | undefined;
  /** The model was too weak for the claim to be put to the test. */
  readonly isUntested?: boolean;
  readonly text: string;
}

/** Gives undefined unless the whole interval is on one side of `bound`. */
function atLeast(estimate: Estimate | null, bound: number): boolean | undefined {
  return { pass: true, fail: false, inconclusive: undefined }[verdictOn(estimate, { min: bound })];
}

/** The claim is judged on version 0.2. Where that was not run, today's LangGraph stands in for it. */
export function latency(stored: Stored): (Case | string)[] {
  const load = { concurrency: 100 };
  const [judged = [], ...others] = [
    comparisons(stored, "versions", "p95Ms", load, EARLIER),
    ...[STOCK, TUNED, DEFAULT].map((loop) => latencyComparisons(stored, load, loop)),
  ]
    .filter((all) => all.length > 0)
    .map(oneForEachModel);
  const textOf = (one: LoopComparison): string =>
    findingsOf(latencyRule(stored, one))[0]?.text ?? "";
  return [
    ...judged.map((one) => ({
      when: `${[one.base, one.other].some(isSaturated) ? "a process runs out of CPU" : "the loops wait"} on a ${modelOf(one.base)}`,
      holds: one.doubt ? undefined : atLeast(one.ratio, (2.8 / 1.2) * NEAR),
      text: textOf(one),
    })),
    ...others.flat().map(textOf),
    `The verdict is on ${nameOf(judged[0]?.other.loop ?? EARLIER)} alone.`,
  ];
}

/** Prefers a comparison that can bear a verdict. */
function oneForEachModel(all: readonly LoopComparison[]): LoopComparison[] {
  return [...Map.groupBy(all, ({ base }) => modelOf(base)).values()].flatMap(
    (own) => own.find(({ doubt }) => !doubt) ?? own.slice(0, 1),
  );
}

export function serialisation(stored: Stored): Case[] {
  const [stock = [], tuned = []] = [STOCK, TUNED].map((loop) =>
    comparisons(stored, "overhead", "cpuMsPerCall", {}, loop),
  );
  const [stockRun, tunedRun] = [stock, tuned].map((all) =>
    all.find(({ base }) => !base.params.steps),
  );
  const saved =
    tunedRun?.lead === HAND ? [tunedRun, tuned.findLast(({ base }) => base.params.steps)] : [];
  return [
    ...[stockRun, tunedRun].flatMap((one) => (one ? withoutCheckpointer(one) : [])),
    ...saved.flatMap((one) => (one ? withCheckpointer(stored, one) : [])),
  ];
}

function withoutCheckpointer({ base, other, lead, doubt }: LoopComparison): Case {
  const name = nameOf(other.loop);
  const when = `${name} has no checkpointer`;
  if (lead !== HAND) {
    const text = `A call takes ${cpuText(base)} of CPU by hand and ${cpuText(other)} on ${name}, but ${doubt ?? "no gap in the hand-written loop's favour was found"}.`;
    return { when, holds: lead === "open" ? undefined : false, text };
  }
  if (!Object.keys(other.metrics).some((metric) => metric.startsWith(SHARE_PREFIX))) {
    const text = `When ${when}, it takes a profile to tell. Run ${command("overhead", "--cpu-profile")}.`;
    return { when, holds: undefined, text };
  }
  const share = other.metrics[`${SHARE_PREFIX}@langchain/langgraph-checkpoint`] ?? 0;
  const gapShare = 1 - (ratio(base.metrics.cpuMsPerCall, other.metrics.cpuMsPerCall) ?? 0);
  const text = `When ${when}, as in claim 1, the package that serialises state takes ${percent(share, 1)} of its CPU profile.`;
  return { when, holds: share > gapShare / 2, text };
}

function withCheckpointer(stored: Stored, { base, other, doubt }: LoopComparison): Case | [] {
  const row = rowLike(stored, "overhead", "langgraph-checkpoint", base);
  if (!row) return [];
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
}

/** Holds our breakpoints, and those of each peer that places its own, against the same loop without them. */
export function breakpoints(stored: Stored): Case[] {
  const cold = { cache: "explicit", mistake: "none", start: "cold", concurrency: 1 };
  const ours = [false, true].map(
    (breakpoints) =>
      rowsIn(stored, "cache", loopIn(stored, "cache"), {
        ...cold,
        workload: "conversation",
        breakpoints,
      })[0],
  );
  const peers = Object.entries(PEERS)
    .filter(([, { feature = "" }]) => /cach/.test(feature))
    .map(([name, { control = "" }]) => [
      rowsIn(stored, "peers", control, { ...cold, suite: "cache", breakpoints: false })[0],
      rowsIn(stored, "peers", name, { ...cold, suite: "cache" })[0],
    ]);
  const pairs = [ours, ...peers].flatMap(([off, on]) => (off && on ? { off, on } : []));
  if (pairs.length === 0) return [];
  const counts = [
    ["inputTokens", "tokens are counted as sent"],
    ["costInInputTokens", "tokens are weighted by their price"],
  ] as const;
  return counts.map(([metric, when]) => {
    const factors = pairs.map(({ off, on }) => ratio(off.metrics[metric], on.metrics[metric]) ?? 0);
    const each = pairs.map(({ on }, at) => `${figure(factors[at], 2)}× on ${nameOf(on.loop)}`);
    const text = `When ${when}, a conversation without breakpoints takes this many times as many: ${listed(each)}.`;
    return { when, holds: factors.some((factor) => factor >= 1.82 * NEAR), text };
  });
}

function loopIn(stored: Stored, suite: string): string {
  return rowsIn(stored, suite, HAND).length > 0 ? HAND : TUNED;
}

export function triage(stored: Stored): Case[] {
  const suite = soundRun(stored, "live-triage")?.suite ?? "triage";
  const loop = loopIn(stored, suite);
  const [agent, fixed, branching] = [loop, "fixed-script", "branching-script"].map((name) => {
    const rows = rowsIn(stored, suite, name, { set: "known" });
    return rateOf(total(rows, "solved"), total(rows, "runs"));
  });
  if (!agent || !fixed) return [];
  const faultless = rowsIn(stored, suite, loop, { class: "works" });
  if (faultless.length > 0 && total(faultless, "solved") === 0) {
    const text = `The model solved none of the ${counted(total(faultless, "runs"), "task")} that have no fault, so it cannot use the tools, and says nothing of a loop.`;
    return [{ when: "", holds: undefined, isUntested: true, text }];
  }
  const holds = atLeast(agent, Math.max((25 / 30) * NEAR, fixed.interval[1]));
  const branches = branching
    ? ` A script with a branch for each fault solves ${branching.text}.`
    : "";
  const text = `A fixed script solves ${fixed.text} tasks, and ${nameOf(loop)} ${agent.text}.${branches}`;
  return [{ when: "the tasks are of our own mix", holds, text }];
}

interface Rate extends Estimate {
  readonly interval: readonly [number, number];
  readonly text: string;
}

function rateOf(count: number, trials: number): Rate | undefined {
  const { value = 0, interval } = proportion(count, trials) ?? {};
  return interval ? { value, interval, text: `${figure(count)} of ${figure(trials)}` } : undefined;
}

const TEAMS = {
  "sub-agents": "one agent gathers and another summarises",
  orchestrator: "an orchestrator leads workers",
};

export function teams(stored: Stored): Case[] {
  const rows = rowsIn(stored, "patterns", loopIn(stored, "patterns")).filter(
    ({ metrics }) => !metrics.failures,
  );
  const tokens = (pattern: string): number | null | undefined =>
    where(rows, { pattern })[0]?.metrics.totalTokens;
  return Object.entries(TEAMS).flatMap(([pattern, when]) => {
    const multiple = ratio(tokens(pattern), tokens("single-call"));
    if (multiple === null) return [];
    const text = `When ${when}, a briefing takes ${figure(multiple, 1)}× the tokens of one call, and ${figure(ratio(tokens(pattern), tokens("single-agent")), 1)}× those of one agent with tools.`;
    return { when, holds: multiple >= 15 * NEAR && multiple <= 15 / NEAR, text };
  });
}

/** Stock LangGraph is left out, since it has LangChain's strategies and not ours. */
export function compaction(stored: Stored): Case[] {
  const rows = soundRun(stored, "context")?.rows.filter(({ loop }) => loop !== STOCK) ?? [];
  const kept = where(rows, { strategy: "summarise", reasoning: "kept" });
  const cut = where(rows, { strategy: "trim", reasoning: "dropped" });
  const [good, poor] = [kept, cut].map((own) => rateOf(total(own, "answerCorrect"), own.length));
  if (!good || !poor) return [];
  const interval = [
    good.interval[0] / poor.interval[1],
    good.interval[1] / poor.interval[0],
  ] as const;
  const facts = ([row]: Row[]): string => figure(row?.metrics.factsInFinalRequest);
  const text =
    `Of ${counted(kept[0]?.metrics.factsPlanted ?? 0, "early fact")}, ${facts(kept)} reach the last request with summaries and reasoning kept, and ${facts(cut)} with trimming and reasoning dropped.` +
    (isLive(stored, "context") ? ` The right answers are ${good.text}, against ${poor.text}.` : "");
  return [
    { when: "", holds: atLeast({ value: good.value / poor.value, interval }, 3 * NEAR), text },
  ];
}

const FORMS = {
  [STOCK]: "LangGraph has its own middleware",
  [TUNED]: "LangGraph is tuned to the same prompts and error policy",
  [DEFAULT]: "LangGraph is left at its defaults",
};

/** Broken parity fails a run, so here a failed run is evidence too. */
export function behaviour(stored: Stored): Case[] {
  const parities = stored
    .filter(({ provenance }) => provenance.source !== "live")
    .flatMap(({ suite, parity }) => parity.map((pair) => ({ ...pair, suite })));
  return Object.entries(FORMS).flatMap(([loop, when]) => {
    const compared = parities.filter(
      ({ loops, runs }) => runs > 0 && loops.includes(HAND) && loops.includes(loop),
    );
    const unlike = compared.filter(({ firstDifference }) => firstDifference !== null);
    const faults = rowsIn(stored, "faults", loop).flatMap((row) =>
      rowsIn(stored, "faults", HAND, { fault: row.params.fault }).map((hand) =>
        OUTCOMES.some((name) => row.metrics[name] !== hand.metrics[name]),
      ),
    );
    if (compared.length + faults.length === 0) return [];
    const runs = sum(compared.map(({ runs }) => runs));
    const suites = listed(unlike.map(({ suite }) => markdownCode(suite)));
    const clauses = [
      suites && `different prompts or transcripts in ${suites}`,
      !suites && runs && `the same prompts and transcripts in ${counted(runs, "run")}`,
      faults.length &&
        `a different outcome in ${figure(faults.filter(Boolean).length)} of ${counted(faults.length, "fault")}`,
    ].filter(Boolean);
    const text = `The hand-written loop and ${nameOf(loop)} have ${clauses.join(", and ")}.${faults.length > 0 ? "" : " Faults were not tried."}`;
    return { when, holds: unlike.length === 0 && !faults.includes(true), text };
  });
}

export function persistence(stored: Stored): (Case | string)[] {
  const { crash, database, forks, race } = countRules(stored);
  const needs = [
    [crash, "a run must only survive a crash"],
    [database, "several machines must share the state"],
    [forks, "runs are forked"],
    [race, "two processes may resume one run with no lock"],
  ] as const;
  if (findingsOf(crash).length === 0) return [];
  return needs.map(([rule, when]) => {
    const [finding] = findingsOf(rule);
    if (!finding) return `${rule.title}: not measured, and so not judged.`;
    const { lead, text } = finding;
    return { when, holds: lead === "open" ? undefined : lead === TUNED, text };
  });
}
