// The claims about what loops send, do and save, which a simulator can test.

import { markdownCode } from "../../core/markdown.ts";
import { counted, figure, listed } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { ratio, sum } from "../../core/statistics.ts";
import { OUTCOMES } from "../suites/faults/grade.ts";
import { faultOf } from "../suites/faults/view.ts";
import { SHARED } from "../suites/source/parts.ts";
import {
  command,
  DEFAULT,
  type Finding,
  HAND,
  nameOf,
  rowsIn,
  STOCK,
  type Stored,
  soundRun,
  TUNED,
} from "./evidence.ts";
import { linesOf } from "./lines.ts";
import { peerBreakpoints } from "./peers.ts";
import { crashFindings, databaseFindings, forkFindings, raceFindings } from "./persistence.ts";
import { type Judgement, judged, NEAR, type Tried, verdictOf } from "./verdict.ts";

const CONVERSATION = { workload: "conversation", mistake: "none", concurrency: 1, start: "cold" };

function cacheRow(
  stored: Stored,
  loop: string,
  cache: string,
  breakpoints: boolean,
): Row | undefined {
  return rowsIn(stored, "cache", loop, { ...CONVERSATION, cache, breakpoints })[0];
}

export function breakpointClaim(stored: Stored): Judgement | undefined {
  const ours = [HAND, TUNED].flatMap((loop) => {
    const [off, on] = [false, true].map((marks) => cacheRow(stored, loop, "explicit", marks));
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
      ...automaticCache(stored, ours[0]?.on),
    ],
  };
}

/** Breakpoints save nothing where the provider caches by itself, so that cache stands beside them. */
function automaticCache(stored: Stored, marked: Row | undefined): string[] {
  if (!marked) return [];
  const cost = ({ metrics }: Row): string => figure(metrics.costInInputTokens);
  const automatic = [marked.loop, STOCK].flatMap((loop) => {
    const row = cacheRow(stored, loop, "openai", false);
    return row ? `${cost(row)} on ${nameOf(loop)}` : [];
  });
  if (automatic.length === 0) return [];
  return [
    `In uncached input tokens, the conversation costs ${cost(marked)} with this project's breakpoints. On the \`openai\` cache, which needs none, it costs ${listed(automatic)}.`,
  ];
}

const FORMS = {
  [STOCK]: "LangGraph has its own middleware",
  [TUNED]: "LangGraph is tuned to the same prompts and error policy",
  [DEFAULT]: "LangGraph is left at its defaults",
};

export function sameBehaviourClaim(stored: Stored): Judgement | undefined {
  const cases = Object.entries(FORMS).flatMap(([loop, when]) => {
    const clauses = [...promptClauses(stored, loop), ...faultClauses(stored, loop)];
    if (clauses.length === 0) return [];
    return {
      when,
      holds: clauses.every(({ same }) => same),
      text: `The hand-written loop and ${nameOf(loop)} have ${clauses.map(({ text }) => text).join(", and ")}.`,
    };
  });
  const untried = soundRun(stored, "faults")
    ? []
    : [`Faults are not tried. Run ${command("faults")}.`];
  const others = cases.some(({ when }) => when !== FORMS[TUNED])
    ? [
        "Only tuned LangGraph shares the hand-written loop's policy, so only it tests the back edge alone. " +
          "For the others, a prompt counts as different even where only its form is, such as a key in a tool's schema.",
      ]
    : [];
  return judged(cases, ...others, ...untried);
}

interface Clause {
  readonly same: boolean;
  readonly text: string;
}

/** Broken parity fails a run, so here a failed run is evidence too. */
function promptClauses(stored: Stored, loop: string): Clause[] {
  const parities = stored
    .filter(({ provenance }) => provenance.source !== "live")
    .flatMap(({ suite, parity }) => parity.map((pair) => ({ ...pair, suite })))
    .filter(({ loops, runs }) => runs > 0 && loops.includes(HAND) && loops.includes(loop));
  const runs = sum(parities.map((pair) => (pair.firstDifference === null ? pair.runs : 0)));
  const suites = new Set(
    parities.flatMap((pair) => (pair.firstDifference === null ? [] : pair.suite)),
  );
  return [
    runs > 0 && { same: true, text: `the same prompts and transcripts in ${counted(runs, "run")}` },
    suites.size > 0 && {
      same: false,
      text: `different prompts or transcripts in ${listed([...suites].map(markdownCode))}`,
    },
  ].filter((clause) => clause !== false);
}

function faultClauses(stored: Stored, loop: string): Clause[] {
  const pairs = rowsIn(stored, "faults", loop).flatMap((row) =>
    rowsIn(stored, "faults", HAND, { fault: row.params.fault }).map((hand) => ({
      fatal: Boolean(faultOf(row)?.fatal),
      differs: OUTCOMES.some((name) => row.metrics[name] !== hand.metrics[name]),
    })),
  );
  if (pairs.length === 0) return [];
  const counts = [
    ...Map.groupBy(
      pairs.toSorted((a, b) => Number(a.fatal) - Number(b.fatal)),
      ({ fatal }) => fatal,
    ),
  ].map(
    ([fatal, own]) =>
      `${figure(own.filter(({ differs }) => differs).length)} of ${counted(own.length, fatal ? "fatal fault" : "recoverable fault")}`,
  );
  return [
    {
      same: !pairs.some(({ differs }) => differs),
      text: `a different outcome in ${listed(counts)}`,
    },
  ];
}

/** It holds where LangGraph's persistence does what the hand-written one does not. */
export function persistenceClaim(stored: Stored): Judgement | undefined {
  const [crash] = crashFindings(stored);
  if (!crash) return undefined;
  const [database] = databaseFindings(stored);
  const forks = forkFindings(stored);
  const lines = linesOf(stored, HAND, "persistence");
  const stockLines = linesOf(stored, STOCK, "persistence");
  const caseOf =
    (when: string) =>
    ({ lead, text }: Finding): Tried => ({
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
          "No run finished from PostgreSQL, so shared state is not judged. `docs/suites.md` says how to measure it.",
      },
      ...forks.map(caseOf("runs are forked")),
      ...raceFindings(stored).map(caseOf("two processes may resume one run with no lock")),
    ],
    ...(forks.length > 0
      ? []
      : [`No fork was run, so forks are not judged. Run ${command("durability")}.`]),
    ...(lines
      ? [
          `The journal took ${figure(lines)} lines, beside ${figure(linesOf(stored, SHARED, "persistence"))} that tuned LangGraph uses too.` +
            (stockLines ? ` Stock LangGraph's saved runs took ${figure(stockLines)}.` : ""),
        ]
      : []),
    "Judged by what each side's persistence can do. What your time is worth is not measured.",
  );
}
