// What makes a commit's figures worthless: failed runs, lost answers, broken tools and a stale
// recording. Each of these saves tokens, and none is a saving.

import { counted, figure, listed } from "../../core/numbers.ts";
import type { ToolResult } from "../../gateway/diagnosis/survey.ts";
import { lacksTools, recordAgain } from "../../runner/stale.ts";
import { textLikeness } from "../../traffic/askers.ts";
import { AGAINST, type Cause, type Check, notesOn } from "../judge.ts";
import type { Counted, Side } from "./counts.ts";

const ERROR =
  /error(?!s?["']?: ?(null|none|false|0|["'[]{2}|\[\]))|exception|traceback|fail(ed|ure)|unavailable|timed out|refused|not found|unknown tool|not a valid/i;
/** A tool that gave this many different results, and now always gives one, no longer works. */
const VARIED_RESULTS = 3;

/** The check that fails with these causes, and passes with none. */
export function failuresCheck(causes: readonly Cause[]): Check {
  const all = (of: (cause: Cause) => string | undefined): string => causes.map(of).join(" ");
  return {
    suite: AGAINST,
    name: "failures",
    metric: "failures",
    verdict: causes.length > 0 ? "fail" : "pass",
    measured: null,
    bound: {},
    ...(causes.length > 0 &&
      notesOn({
        message: all(({ message }) => message),
        unquoted: all(({ unquoted = "An error ended it." }) => unquoted),
      })),
  };
}

/** Those that a commit shows by itself. */
export function faultsOf({ side, metrics, surveyed, note }: Counted): Cause[] {
  const failed = `${metrics.failures} of ${metrics.runs} failed.`;
  const lacking = [...surveyed.lackingTools];
  return [
    ...(metrics.failures ? [{ message: `${failed} The first: ${note}`, unquoted: failed }] : []),
    ...(lacking.length > 0 ? plain(lacksTools(lacking)) : []),
    ...(lacking.length > 0 || (metrics.failures && metrics.unmatchedCalls) ? remedy(side) : []),
  ];
}

/** Those that show beside the other commit. */
export function faultsAgainst(now: Counted, then: Counted): Cause[] {
  const [turns, turnsBefore] = [Number(now.metrics.turns), Number(then.metrics.turns)];
  const lost = Math.round((then.shownAnswers / turnsBefore) * turns) - now.shownAnswers;
  const stale = [...brokenTools(now, then), ...newCalls(now, then)];
  return [
    ...(lost > 0
      ? plain(
          `In ${figure(lost)} of ${counted(turns, "turn")}, the model's answer no longer reaches the user.`,
        )
      : []),
    ...stale,
    ...(stale.length > 0 ? remedy(now.side) : []),
  ];
}

export function hasMoreUnmatched(one: Counted, other: Counted): boolean {
  return Number(one.metrics.unmatchedCalls) > Number(other.metrics.unmatchedCalls);
}

/** The simulator answers them, so what they cost and what follows from them is unknown. */
function newCalls(now: Counted, then: Counted): Cause[] {
  if (!hasMoreUnmatched(now, then)) return [];
  const roles = [...now.surveyed.askers].filter(([, { unmatched }]) => unmatched.size > 0);
  const known = [...then.surveyed.askers.values()].flatMap(({ unmatched }) => [...unmatched]);
  const fresh = roles.filter(([, { unmatched }]) =>
    [...unmatched].some((one) => !known.includes(one)),
  );
  const found = fresh.length > 0 ? fresh : roles;
  const names = found.map(([role, { costs }]) => `${listed([...costs.keys()])} as ${role}`);
  const opening = found
    .flatMap(([, { unmatched }]) => [...unmatched])
    .find((one) => !known.includes(one));
  const unquoted = `The recording is stale: it has no reply for the calls to ${listed(names)}.`;
  return [
    { unquoted, message: unquoted + (opening ? ` One begins ${JSON.stringify(opening)}.` : "") },
  ];
}

function brokenTools(now: Counted, then: Counted): Cause[] {
  const pairs = [...now.surveyed.results].flatMap(([place, result]) => {
    const before = then.surveyed.results.get(place);
    return before?.tool === result.tool ? [{ result, before }] : [];
  });
  return [...Map.groupBy(pairs, ({ result }) => result.tool)].flatMap(([tool, all]) => {
    const forms = (of: (pair: (typeof all)[0]) => ToolResult): number =>
      new Set(all.map((pair) => of(pair).head)).size;
    const isStuck =
      forms(({ result }) => result) === 1 && forms(({ before }) => before) >= VARIED_RESULTS;
    const isError = ({ result, before }: (typeof all)[0]): boolean =>
      ERROR.test(result.head) &&
      !ERROR.test(before.head) &&
      textLikeness(result.head, before.head) < 0.8;
    // A new recording can hold an error that is meant, but no tool is meant to fail every time.
    const isDead = all.length >= VARIED_RESULTS && all.every(isError);
    const broken = all.filter(
      (pair) => isDead || (!pair.result.isAsRecorded && (isStuck || isError(pair))),
    );
    const [first] = broken;
    if (!first) return [];
    const what = isError(first) ? "an error" : "the same result";
    const unquoted = `The tool ${tool} broke: it gives ${what} in ${figure(broken.length)} of ${counted(all.length, "call")}.`;
    return { unquoted, message: `${unquoted} One begins ${JSON.stringify(first.result.head)}.` };
  });
}

/** A tool that the change broke is a fault. Any other may rightly give results about errors, so it fails no check. */
export function failingToolsText({ surveyed }: Counted): string | undefined {
  const failing = [...Map.groupBy(surveyed.results.values(), ({ tool }) => tool)].flatMap(
    ([tool, all]) =>
      all.length >= VARIED_RESULTS && all.every(({ head }) => ERROR.test(head)) ? tool : [],
  );
  if (failing.length === 0) return undefined;
  return `Every result of ${listed(failing)} reads like an error, so only that path is measured. Check the keys that the agent's tools need, and record again.`;
}

export function remedy({ assignment, options, name }: Side): Cause[] {
  const path = options.source.conversations?.path;
  return assignment.agent && path ? plain(recordAgain(name, path)) : [];
}

function plain(message: string): Cause[] {
  return [{ message, unquoted: message }];
}
