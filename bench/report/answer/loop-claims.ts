// The claims about loops and frameworks, which a simulator can test.

import { perRound } from "../../core/comparison.ts";
import { counted, figure, percent } from "../../core/numbers.ts";
import { estimateMean, ratio, sum } from "../../core/statistics.ts";
import { OUTCOMES } from "../../suites/faults/grade.ts";
import { SHARE_PREFIX } from "../../suites/overhead/profile.ts";
import { SHARED } from "../../suites/source-parts.ts";
import {
  command,
  DEFAULT,
  type Finding,
  HAND,
  modelOf,
  nameOf,
  rowsIn,
  type Stored,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { forkFindings, linesOf } from "./lines.ts";
import { peerBreakpoints } from "./peers.ts";
import { crashFindings, databaseFindings, raceFindings } from "./persistence.ts";
import {
  comparisons,
  cpuText,
  type LoopComparison,
  latencyComparisons,
  latencyFinding,
} from "./speed.ts";
import { atLeast, type Case, type Judgement, NEAR, verdictOf } from "./verdict.ts";

/** A case with the figures behind it. */
interface Tried extends Case {
  readonly text: string;
}

function judged(cases: readonly Tried[], ...notes: string[]): Judgement | undefined {
  if (cases.length === 0) return undefined;
  return { verdict: verdictOf(cases), figures: [...cases.map(({ text }) => text), ...notes] };
}

export function latencyClaim(stored: Stored): Judgement | undefined {
  const claimed = 2.8 / 1.2;
  const tried = latencyComparisons(stored).filter(({ base }) => base.params.concurrency === 100);
  const cases = [...Map.groupBy(tried, ({ base }) => modelOf(base))].map(([model, [first]]) => {
    const comparison = first as LoopComparison;
    return {
      when: `the loops wait on a ${model}`,
      holds: comparison.doubt ? undefined : atLeast(comparison.ratio, claimed * NEAR),
      text: latencyFinding(comparison).text,
    };
  });
  return judged(
    cases,
    `The claim names no workload or model, so it is judged by its ratio, ${figure(claimed, 2)}×, which counts as reached from ${figure(claimed * NEAR, 2)}×. Version 0.2 is not measured.`,
  );
}

/** A cause must account for most of the gap in CPU time, which is what queues under load. */
export function serialisationClaim(stored: Stored): Judgement | undefined {
  const all = comparisons(stored, "overhead", "cpuMsPerCall").filter(
    ({ other }) => other.loop === TUNED,
  );
  const ladder = all.find(({ base }) => !base.params.steps);
  if (!ladder) return undefined;
  if (ladder.lead !== HAND) {
    return judged([
      {
        when: "",
        holds: ladder.lead === "open" ? undefined : false,
        text: `No gap in the hand-written loop's favour was found: a call takes ${cpuText(ladder.base)} of CPU by hand and ${cpuText(ladder.other)} on tuned LangGraph.`,
      },
    ]);
  }
  const longest = all.findLast(({ base }) => base.params.steps);
  const saving = [ladder, longest].flatMap((comparison) =>
    comparison ? withCheckpointer(stored, comparison) : [],
  );
  return judged([withoutCheckpointer(ladder), ...saving]);
}

function withoutCheckpointer({ base, other }: LoopComparison): Tried {
  const when = "there is no checkpointer";
  const shareOf = (name: string): number => other.metrics[`${SHARE_PREFIX}${name}`] ?? 0;
  if (!Object.keys(other.metrics).some((name) => name.startsWith(SHARE_PREFIX))) {
    return {
      when,
      holds: undefined,
      text: `With no checkpointer, it takes a profile to tell. Run ${command("overhead", "--cpu-profile")}.`,
    };
  }
  const serialiser = shareOf("@langchain/langgraph-checkpoint");
  const gapShare = 1 - (ratio(base.metrics.cpuMsPerCall, other.metrics.cpuMsPerCall) ?? 0);
  return {
    when,
    holds: serialiser > gapShare / 2,
    text:
      `With no checkpointer, as in claim 1, the package that serialises state takes ${percent(serialiser, 1)} of tuned LangGraph's CPU profile. ` +
      `The graph engine takes ${percent(shareOf("@langchain/langgraph"))}, \`@langchain/core\` ${percent(shareOf("@langchain/core"))} and \`langsmith\` ${percent(shareOf("langsmith"))}.`,
  };
}

function withCheckpointer(stored: Stored, { base, other }: LoopComparison): Tried[] {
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
      when: `a checkpointer saves a run of ${calls}`,
      holds: atLeast(share, 0.5),
      text: `With a checkpointer in memory and ${calls} a run, serialising and saving are ${percent(share.value)} (${range}) of the gap in CPU time.`,
    };
  });
}

export function breakpointClaim(stored: Stored): Judgement | undefined {
  const where = {
    workload: "conversation",
    mistake: "none",
    cache: "explicit",
    concurrency: 1,
    start: "cold",
  };
  const ours = [HAND, TUNED].flatMap((loop) => {
    const [off, on] = [false, true].map(
      (breakpoints) => rowsIn(stored, "cache", loop, { ...where, breakpoints })[0],
    );
    return off && on ? [{ whose: "this project's breakpoints", off, on }] : [];
  });
  const pairs = [...ours.slice(0, 1), ...peerBreakpoints(stored)].map(({ whose, off, on }) => ({
    whose,
    tokens: ratio(off.metrics.inputTokens, on.metrics.inputTokens) ?? 0,
    cost: ratio(off.metrics.costInInputTokens, on.metrics.costInInputTokens) ?? 0,
  }));
  if (pairs.length === 0) return undefined;
  const reached = (name: "tokens" | "cost"): boolean =>
    pairs.some((pair) => pair[name] >= 1.82 * NEAR);
  return {
    verdict: verdictOf([
      { when: "tokens are counted as sent", holds: reached("tokens") },
      { when: "tokens are weighted by their price", holds: reached("cost") },
    ]),
    figures: [
      ...pairs.map(
        ({ whose, tokens, cost }) =>
          `Without ${whose}, the conversation sends ${figure(tokens, 2)}× the input tokens, at ${figure(cost, 2)}× the cost.`,
      ),
      "That is from a cold, simulated cache which needs breakpoints, at its example prices.",
    ],
  };
}

/** Broken parity fails a run, so here a failed run is evidence too. */
export function sameBehaviourClaim(stored: Stored): Judgement | undefined {
  const parities = stored
    .filter(({ provenance }) => provenance.source !== "live")
    .flatMap(({ parity }) => parity);
  const cases = [TUNED, DEFAULT].flatMap((loop) => {
    const own = parities.filter(
      ({ loops, runs }) => runs > 0 && loops.includes(HAND) && loops.includes(loop),
    );
    const faults = rowsIn(stored, "faults", loop);
    const pairs = faults.flatMap((row) =>
      rowsIn(stored, "faults", HAND, { fault: row.params.fault }).map((hand) => ({ row, hand })),
    );
    if (own.length === 0 && pairs.length === 0) return [];
    const same = own.every(({ firstDifference }) => firstDifference === null);
    const differing = pairs.filter(({ row, hand }) =>
      OUTCOMES.some((name) => row.metrics[name] !== hand.metrics[name]),
    );
    const runs = counted(sum(own.map((parity) => parity.runs)), "run");
    const clauses = [
      own[0] &&
        (same ? `the same prompts and transcripts in ${runs}` : "different prompts or transcripts"),
      pairs[0] &&
        `a different outcome in ${figure(differing.length)} of ${counted(pairs.length, "fault")}`,
    ];
    return {
      when:
        loop === TUNED
          ? "LangGraph is tuned to the same prompts and error policy"
          : "LangGraph is left at its defaults",
      holds: same && differing.length === 0,
      text: `The hand-written loop and ${nameOf(loop)} have ${clauses.filter(Boolean).join(", and ")}.`,
    };
  });
  const untried = cases.length === 1 && !soundRun(stored, "faults");
  return judged(cases, ...(untried ? [`Faults are not tried. Run ${command("faults")}.`] : []));
}

/** It holds where LangGraph's persistence does what the hand-written one does not. */
export function persistenceClaim(stored: Stored): Judgement | undefined {
  const [crash] = crashFindings(stored);
  if (!crash) return undefined;
  const [database] = databaseFindings(stored);
  const lines = linesOf(stored, HAND, "persistence");
  const caseOf =
    (when: string) =>
    ({ lead, text }: Finding): Case & { text: string } => ({
      when,
      holds: lead === "open" ? undefined : lead === TUNED,
      text,
    });
  return judged(
    [
      caseOf("a run must only survive a crash")(crash),
      {
        when: "several machines must share the state",
        holds: database && database.lead === TUNED,
        text:
          database?.text ??
          "No run finished from PostgreSQL, so shared state is not judged. `docs/durability-suite.md` says how to measure it.",
      },
      ...forkFindings(stored).map(caseOf("runs are forked")),
      ...raceFindings(stored).map(caseOf("two processes may resume one run with no lock")),
    ],
    ...(lines
      ? [
          `The journal took ${figure(lines)} lines, beside ${figure(linesOf(stored, SHARED, "persistence"))} that both sides use.`,
        ]
      : []),
    "Judged by what each side's persistence can do. What your time is worth is not measured.",
  );
}
