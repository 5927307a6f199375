// The claims that depend on a real model. A script can show their mechanism, and no more.

import { markdownCode } from "../../core/markdown.ts";
import { counted, figure } from "../../core/numbers.ts";
import { total } from "../../core/rows.ts";
import { proportion, ratio } from "../../core/statistics.ts";
import { rateText } from "../../suites/sentences.ts";
import { evidenceLabel } from "../suites/live/plan.ts";
import { BY_CONSTRUCTION } from "../suites/triage/view.ts";
import { contextRows } from "./bundle.ts";
import type { Stored } from "./evidence.ts";
import { command, HAND, isLive, nameOf, rowsIn, soundRun, TUNED } from "./evidence.ts";
import { atLeast, type Case, type Judgement, NEAR, verdictOf } from "./verdict.ts";

function ifLive(
  stored: Stored,
  suite: string,
  cases: readonly Case[],
  figures: string[],
): Judgement {
  if (isLive(stored, suite))
    return { verdict: verdictOf(cases), figures: [...figures, "The model was live."] };
  return {
    verdict: "Cannot be tested offline",
    figures: [
      ...figures,
      `A script dictates these figures, so they show only the mechanism. To judge it, run ${command(suite, "--live --max-tokens N")}.`,
    ],
  };
}

function loopIn(stored: Stored, suite: string): string {
  return rowsIn(stored, suite, HAND).length > 0 ? HAND : TUNED;
}

export function triageClaim(stored: Stored): Judgement | undefined {
  const live = soundRun(stored, "live-triage");
  const suite = live?.suite ?? "triage";
  const loop = loopIn(stored, suite);
  const [agent, fixed, branching] = [loop, "fixed-script", "branching-script"].map((name) => {
    const rows = rowsIn(stored, suite, name, { set: "known" });
    const [solved, runs] = [total(rows, "solved"), total(rows, "runs")];
    return { rate: proportion(solved, runs), text: `${figure(solved)} of ${figure(runs)}` };
  });
  if (!agent?.rate || !fixed?.rate) return undefined;
  const bound = Math.max((25 / 30) * NEAR, fixed.rate.interval?.[1] ?? 0);
  const branches = branching?.rate
    ? ` A script with a branch for each fault solves ${branching.text}.`
    : "";
  const judgement = ifLive(
    stored,
    suite,
    [{ when: "the tasks are of our own mix", holds: atLeast(agent.rate, bound) }],
    [
      `A fixed script solves ${fixed.text} tasks, and ${nameOf(loop)} ${agent.text}.${branches}`,
      BY_CONSTRUCTION,
    ],
  );
  if (!live) return judgement;
  return {
    verdict: `${judgement.verdict} on ${markdownCode(live.provenance.model)}`,
    figures: [...judgement.figures, evidenceLabel(live)],
  };
}

const TEAMS = {
  "sub-agents": "one agent gathers and another summarises",
  orchestrator: "an orchestrator leads workers",
};

export function tokenMultipleClaim(stored: Stored): Judgement | undefined {
  const tokens = (pattern: string): number | null | undefined =>
    rowsIn(stored, "patterns", loopIn(stored, "patterns"), { pattern }).find(
      ({ metrics }) => !metrics.failures,
    )?.metrics.totalTokens;
  const cases = Object.entries(TEAMS).flatMap(([pattern, when]) => {
    const multiple = ratio(tokens(pattern), tokens("single-call"));
    if (multiple === null) return [];
    return {
      when,
      holds: multiple >= 15 * NEAR && multiple <= 15 / NEAR,
      text: `When ${when}, a briefing takes ${figure(multiple, 1)}× the tokens of one call, and ${figure(ratio(tokens(pattern), tokens("single-agent")), 1)}× those of one agent with tools.`,
    };
  });
  return (
    cases[0] &&
    ifLive(stored, "patterns", cases, [
      ...cases.map(({ text }) => text),
      "These are means of a few briefings, with no interval.",
    ])
  );
}

export function compactionClaim(stored: Stored): Judgement | undefined {
  const [kept, cut] = [
    contextRows(stored, "summarise", "kept"),
    contextRows(stored, "trim", "dropped"),
  ];
  if (!kept[0] || !cut[0]) return undefined;
  const figures = [
    `Of ${counted(kept[0].metrics.factsPlanted ?? 0, "early fact")}, ${figure(kept[0].metrics.factsInFinalRequest)} reach the last request with summaries ` +
      `and reasoning kept, and ${figure(cut[0].metrics.factsInFinalRequest)} with trimming and reasoning dropped.`,
  ];
  const [good, poor] = [kept, cut].map((rows) => {
    const right = total(rows, "answerCorrect");
    const [low = 0, high = 1] = proportion(right, rows.length)?.interval ?? [];
    return { low, high, text: rateText(right, rows.length) };
  });
  if (!good || !poor || !isLive(stored, "context")) return ifLive(stored, "context", [], figures);
  const gain = {
    value: Number.NaN,
    interval: [good.low / poor.high, good.high / poor.low] as const,
  };
  return ifLive(
    stored,
    "context",
    [{ when: "", holds: atLeast(gain, 3 * NEAR) }],
    [...figures, `Right answers: ${good.text}, against ${poor.text}.`],
  );
}
