// Puts what was seen to change beside the figure that it bears on.

import { metricText } from "../../core/metrics.ts";
import { capital, counted, figure, listed, percent, timeText } from "../../core/numbers.ts";
import { mean, ratio, sum } from "../../core/statistics.ts";
import { CAUSES, SUMMARY } from "../../gateway/diagnosis/causes.ts";
import { type AskerSurvey, newAskerSurvey } from "../../gateway/diagnosis/survey.ts";
import { MAIN_ROLE } from "../../gateway/turn-time.ts";
import { isFramework, type Versions } from "../../runner/contestants/packages.ts";
import { partsOf } from "../../suites/workload/time.ts";
import type { Check } from "../judge.ts";
import type { Counted } from "./counts.ts";
import { type Compared, type Paired, RULES } from "./tolerances.ts";

export interface Explained {
  readonly checks: Check[];
  /** The changes that stand beside no figure. */
  readonly others: string[];
}

/** One part of the agent, as each commit has it. */
interface Part {
  readonly role: string;
  readonly now: AskerSurvey;
  readonly before: AskerSurvey;
}

/** A smaller change of a count or a size is not worth a line. A timing must have moved by more, for certain. */
const NOTABLE = { count: 0.005, timing: 0.05 };
/** The first line tells when the model reads this much less of a part of its prompt. */
const UNREAD_SHARE = 0.25;
const LISTED = 5;
/** More CPU delays each conversation that shares it. A part that grew by over this many times the CPU is waiting for something else. */
const DELAY_PER_CPU = 16;
const RECOUNTED = "the prompts are the same size, but the new model counts tokens differently";

export function explain(
  checks: readonly Check[],
  now: Counted,
  then: Counted,
  rounds: readonly Paired[] = [],
): Explained {
  const parts = partsIn(now, then);
  const kept = parts.filter((part) => part.now.calls > 0 && part.before.calls > 0);
  const calls = parts.flatMap((part) => callChange(part, now, then));
  const models = kept.flatMap(modelChange);
  const prompts = [...kept.flatMap(promptChanges), ...resultChanges(now, then)];
  const misses = newMisses(now, then);
  const streams = kept.flatMap(streamChange);
  const packages = packageChanges(now.side.packages, then.side.packages);
  const { said: grown } = grownPart(rounds, []);
  const { said: grownOwn, growthMs } = grownPart(rounds, ["model", "host"]);
  const { own: cpu, base: cpuBefore } =
    checks.find(({ metric }) => metric === "cpuMsPerTurn")?.figures ?? {};
  const isWait = growthMs > DELAY_PER_CPU * (Number(cpu) - Number(cpuBefore));
  const or = (...choices: string[][]): string[] => choices.find(({ length }) => length > 0) ?? [];
  const causes: Record<Compared, string[]> = {
    cost: or([...models, ...calls, ...prompts, ...misses], packages),
    uncachedInputTokens: or([...calls, ...prompts, ...misses], packages),
    modelCalls: calls,
    inputTokens: or([...calls, ...prompts], models.length > 0 ? [RECOUNTED] : packages),
    outputTokens: [...calls, ...models],
    turnP95Ms: [...grown, ...calls, ...packages],
    firstTextP95Ms: or(streams, [...grown, ...calls, ...packages], ["the text is passed on later"]),
    cpuMsPerTurn: [...(isWait ? [] : grownOwn), ...calls, ...streams, ...packages],
    ownMsPerTurn: [...grownOwn, ...calls, ...packages],
    heldKbPerTurn: packages,
    allocatedBytesPerTurn: [...calls, ...packages],
  };
  const used = new Set<string>();
  const hasFailed = checks.some(({ verdict }) => verdict === "fail");
  const explained = checks.map((check): Check => {
    const metric = check.metric as Compared;
    if (!check.figures || !isNotable(check)) return check;
    const change = `${capital(RULES[metric].label)} ${changeText(check)}`;
    if (check.verdict === "inconclusive")
      return hasFailed
        ? check
        : { ...check, note: `${change}, but the machine was too noisy to judge it.` };
    const isWorse = Number(check.measured?.value) > 1;
    const own = causes[metric].filter(
      (cause) => isWorse || ![...grown, ...grownOwn].includes(cause),
    );
    for (const cause of own) used.add(cause);
    return { ...check, note: `${change}${own.length > 0 ? `: ${own.join("; ")}` : ""}.` };
  });
  const all = [...models, ...calls, ...prompts, ...misses, ...streams, ...packages];
  return {
    checks: explained,
    others: all.filter((one) => !used.has(one)).map((one) => `Changed: ${one}.`),
  };
}

/** Such as "+53%". A change of next to nothing is given in the metric's unit. */
export function changeText(
  { metric, figures, measured }: Check,
  value = measured?.value ?? 1,
): string {
  const change = Math.abs(value - 1);
  const signed = (text: string): string =>
    (/[1-9]/.test(text) ? (value < 1 ? "-" : "+") : "") + text;
  if (!figures?.scale) return signed(percent(change, change < 0.0995 ? 1 : 0));
  const unit = metric === "heldKbPerTurn" ? " kB" : metric?.includes("Ms") ? " ms" : "";
  return signed(metricText(metric as Compared, change * figures.scale) + unit);
}

/** Replay gives the recorded answers whatever the model reads. */
export function unreadText(now: Counted, then: Counted): string | undefined {
  const main = partsIn(now, then).find(({ role }) => role === MAIN_ROLE);
  const names = { systemChars: "the system prompt", historyChars: "the earlier messages" } as const;
  const unread = (["systemChars", "historyChars"] as const).flatMap((size) => {
    const share =
      1 - (ratio(main && perCall(main.now, size), main && perCall(main.before, size)) ?? 1);
    return share < UNREAD_SHARE
      ? []
      : `${share > 0.99 ? "" : `${percent(share)} of `}${names[size]}`;
  });
  if (unread.length === 0) return undefined;
  return `The model no longer reads ${listed(unread)}, and a replay cannot judge what that does to its answers.`;
}

function isNotable({ verdict, measured }: Check): boolean {
  if (verdict !== "pass") return true;
  const { value = 1, interval } = measured ?? {};
  const [low, high] = interval ?? [value, value];
  const least = interval ? NOTABLE.timing : NOTABLE.count;
  return low > 1 + least || high < 1 - least;
}

function partsIn(...sides: [Counted, Counted]): Part[] {
  const roles = new Set(sides.flatMap(({ surveyed }) => [...surveyed.askers.keys()]));
  return [...roles].map((role) => {
    const [now, then] = sides.map(({ surveyed }) => surveyed.askers.get(role) ?? newAskerSurvey());
    return { role, now, before: then } as Part;
  });
}

function perCall(asker: AskerSurvey, size: `${"tool" | "system" | "history"}Chars`): number {
  return ratio(asker[size], asker.calls) ?? 0;
}

function modelsOf({ costs }: AskerSurvey): string {
  return listed([...costs.keys()].sort());
}

function callChange({ role, ...part }: Part, now: Counted, then: Counted): string[] {
  const perRun =
    part.now.calls / Number(now.metrics.runs) - part.before.calls / Number(then.metrics.runs);
  if (Math.abs(perRun) < NOTABLE.count) return [];
  const perTurn = (perRun * Number(now.metrics.runs)) / Number(now.metrics.turns);
  const to = `to ${modelsOf(perRun > 0 ? part.now : part.before)} as ${role}`;
  if (Math.abs(Math.abs(perTurn) - 1) < NOTABLE.count)
    return [`${perRun > 0 ? "a new call" : "one call fewer"} in each turn, ${to}`];
  const unit = now.metrics.turns ? "conversation" : "run";
  return [
    `${figure(Math.abs(perRun), 2)} ${perRun > 0 ? "more" : "fewer"} calls in a ${unit}, ${to}`,
  ];
}

function modelChange({ role, now, before: then }: Part): string[] {
  const [from, to] = [modelsOf(then), modelsOf(now)];
  return from === to ? [] : [`the model of ${role} went from ${from} to ${to}`];
}

function streamChange({ role, now, before: then }: Part): string[] {
  const streams = now.streamedCalls > 0;
  if (streams === then.streamedCalls > 0) return [];
  return [`${role} ${streams ? "now" : "no longer"} streams its replies`];
}

function promptChanges({ role, now, before: then }: Part): string[] {
  const size = (what: string, name: Parameters<typeof perCall>[1]): string[] =>
    sizeChange(`${what} of ${role}`, perCall(now, name), perCall(then, name));
  const tools = (verb: string, one: AskerSurvey, other: AskerSurvey): string[] => {
    const names = [...one.tools].filter((name) => !other.tools.has(name));
    return names.length > 0
      ? [`${role} ${verb} ${counted(names.length, "tool")} (${some(names).join(", ")})`]
      : [];
  };
  const changedTools = [...tools("gained", now, then), ...tools("lost", then, now)];
  const forms = now.systemPrompts.size;
  // Where a guard was added or removed beside another of its role, the means move and no prompt has changed.
  const [fewer, more] = now.calls < then.calls ? [now, then] : [then, now];
  const isMixed =
    now.calls !== then.calls &&
    [...fewer.systemPrompts].every((one) => more.systemPrompts.has(one));
  if (isMixed && forms !== then.systemPrompts.size) return changedTools;
  return [
    ...(now.path === then.path ? [] : [`${role} now calls ${now.path} in place of ${then.path}`]),
    ...(changedTools.length > 0 ? changedTools : size("the tool definitions", "toolChars")),
    ...size("the system prompt", "systemChars"),
    ...(forms > then.systemPrompts.size * 1.5
      ? [`the system prompt of ${role} has ${figure(forms)} forms in ${counted(now.calls, "call")}`]
      : []),
    // A removed or added call moves the mean, though no history has changed.
    ...(now.calls === then.calls ? size("the history", "historyChars") : []),
  ];
}

function resultChanges(...sides: [Counted, Counted]): string[] {
  const [now, then] = sides.map(({ surveyed }) =>
    Map.groupBy(surveyed.results.values(), ({ tool }) => tool),
  );
  return [...(now ?? [])].flatMap(([tool, results]) => {
    const [chars = 0, before = 0] = [results, then?.get(tool) ?? results].map((all) =>
      mean(all.map((one) => one.chars)),
    );
    return sizeChange(`the results of the tool ${tool}`, chars, before);
  });
}

function sizeChange(what: string, now: number, then: number): string[] {
  return Math.abs(now - then) > Math.max(1, then * NOTABLE.count)
    ? [`${what} went from ${figure(then)} to ${figure(now)} characters on average`]
    : [];
}

function newMisses(now: Counted, then: Counted): string[] {
  const [rate = 0, before = 0] = [now, then].map(({ metrics }) => metrics.cacheHitRate ?? 0);
  const found = now.surveyed.misses.flatMap(({ cause, lostTokens, count }) => {
    const lostBefore = then.surveyed.misses.find((group) => group.cause === cause)?.lostTokens ?? 0;
    if (lostTokens <= lostBefore * 1.1) return [];
    const effect = cause === SUMMARY ? "" : ", which miss the cache";
    return `${CAUSES[cause].title.toLowerCase()} in ${counted(count, "call")}${effect}`;
  });
  const hasMoved = Math.abs(rate - before) >= 4 * NOTABLE.count;
  return [
    ...found,
    ...(hasMoved ? [`the cache hit rate went from ${percent(before)} to ${percent(rate)}`] : []),
  ];
}

/** The part of a turn that grew most, of which nothing is said if it grew by next to nothing. */
function grownPart(
  rounds: readonly Paired[],
  leftOut: readonly string[],
): { said: string[]; growthMs: number } {
  const [now = [], then = []] = [0, 1].map((side) =>
    rounds
      .flatMap((round) => partsOf({ metrics: round[side] ?? {} }))
      .filter(({ kind }) => !leftOut.includes(kind)),
  );
  const msOf = (parts: typeof now, key: string): number =>
    sum(parts.filter((part) => part.key === key).map(({ ms }) => ms)) / rounds.length;
  const changes = now.map(({ key, kind, name }) => ({
    // The wire does not show where a tool ends, so a wait before the next call is no proof against it.
    name: kind === "tool" ? `the time from calling ${name} to the next model call` : name,
    from: msOf(then, key),
    to: msOf(now, key),
  }));
  const [most] = changes.sort((a, b) => b.to - b.from - (a.to - a.from));
  const turnMs = sum(then.map(({ ms }) => ms)) / rounds.length;
  if (!most || most.to - most.from < turnMs * NOTABLE.count) return { said: [], growthMs: 0 };
  const { name, from, to } = most;
  return {
    said: [`${name} grew most, from ${timeText(from)} to ${timeText(to)} in a turn`],
    growthMs: to - from,
  };
}

/** The frameworks go first, since they are the likeliest cause. */
function packageChanges(now: Versions, then: Versions): string[] {
  const names = [...new Set([...Object.keys(now), ...Object.keys(then)])];
  return some(
    names
      .filter((name) => now[name] !== then[name])
      .sort((a, b) => Number(isFramework(b)) - Number(isFramework(a)))
      .map((name) => `${name} ${then[name] ?? "none"} to ${now[name] ?? "none"}`),
  );
}

function some(all: readonly string[]): string[] {
  return [...all.slice(0, LISTED), ...(all.length > LISTED ? [`${all.length - LISTED} more`] : [])];
}
