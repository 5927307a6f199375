// Puts what changed in the prompts and the packages beside the figure that it probably moved.

import type { MetricName, Metrics } from "../../core/metrics.ts";
import { counted, figure, listed, percent } from "../../core/numbers.ts";
import { CAUSES, SUMMARY } from "../../gateway/diagnosis/causes.ts";
import type { Surveyed } from "../../gateway/diagnosis/survey.ts";
import { isFramework, type Versions } from "../../runner/contestants/packages.ts";
import type { Check } from "../judge.ts";
import type { Compared } from "./tolerances.ts";

/** What is known of one commit beside its timings. */
export interface Facts {
  readonly surveyed: Surveyed;
  readonly metrics: Metrics;
  readonly packages: Versions;
}

export interface Explained {
  readonly checks: Check[];
  /** The changes that stand beside no figure. */
  readonly others: string[];
}

const LABELS: Record<Compared, string> = {
  modelCalls: "model calls",
  inputTokens: "input tokens",
  outputTokens: "output tokens",
  cacheHitRate: "cache hit rate",
  cpuMsPerCall: "CPU per call",
  allocatedBytesPerCall: "bytes allocated per call",
  ownMsPerCall: "own time per call",
};

/** A smaller change of a count, or of the size of a prompt's part, is not worth a line. */
const NOTABLE = 0.005;
/** A timing has a line when it has moved this much for certain, or has not passed. */
const NOTABLE_TIMING = 0.05;
const LISTED_PACKAGES = 5;

export function explain(checks: readonly Check[], now: Facts, then: Facts): Explained {
  const tools = toolChanges(now.surveyed, then.surveyed);
  const size = systemSize(now.surveyed, then.surveyed);
  const stamp = systemVariety(now.surveyed, then.surveyed);
  const models = changed("model", listed(now.surveyed.models), listed(then.surveyed.models));
  const calls = unmatchedCalls(now.metrics, then.metrics);
  const packages = packageChanges(now.packages, then.packages);
  const misses = newMisses(now.surveyed, then.surveyed, stamp.length > 0);
  const prompt = [...tools, ...size, ...calls, ...models];
  const or = (...choices: string[][]): string[] => choices.find(({ length }) => length > 0) ?? [];
  const work = or(
    [...packages, ...tools, ...calls],
    ["the same tools and packages, so probably the code"],
  );
  const causes: Record<Compared, string[]> = {
    modelCalls: or(calls, packages, ["calls are repeated or left out"]),
    inputTokens: or(prompt, stamp, packages, ["the messages or the tools' results changed"]),
    outputTokens: or([...calls, ...models], packages),
    cacheHitRate: or([...stamp, ...misses], prompt, packages),
    cpuMsPerCall: work,
    allocatedBytesPerCall: work,
    ownMsPerCall: or(waiting(checks), work),
  };
  const used = new Set<string>();
  const explained = checks.map((check): Check => {
    const metric = check.metric as Compared;
    if (!Object.hasOwn(causes, metric) || !isNotable(check)) return check;
    // Noise has no cause.
    const own = check.verdict === "inconclusive" ? [] : causes[metric];
    for (const cause of own) used.add(cause);
    const doubt =
      check.verdict === "inconclusive" ? ", but too uncertain to judge. Add --rounds" : "";
    return { ...check, note: `${[...own, changeText(check)].join(", ")}${doubt}.` };
  });
  const others = [...prompt, ...stamp, ...misses, ...packages].filter((one) => !used.has(one));
  return { checks: explained, others };
}

/** Such as "input tokens +53%". */
export function changeText({ metric, figures, measured }: Check): string {
  const label = LABELS[metric as Compared];
  if (metric === "cacheHitRate")
    return `${label} ${percent(figures?.base)} to ${percent(figures?.own)}`;
  const change = (measured?.value ?? 1) - 1;
  return `${label} ${change < 0 ? "" : "+"}${percent(change, Math.abs(change) < 0.1 ? 1 : 0)}`;
}

function isNotable({ metric, verdict, measured, figures }: Check): boolean {
  if (!measured) return false;
  if (verdict !== "pass") return true;
  if (metric === "cacheHitRate")
    return Math.abs(measured.value - (figures?.base ?? 0)) >= 2 * NOTABLE;
  const [low, high] = measured.interval ?? [measured.value, measured.value];
  const least = measured.interval ? NOTABLE_TIMING : NOTABLE;
  return low > 1 + least || high < 1 - least;
}

function changed(what: string, now: string, then: string): string[] {
  return now === then ? [] : [`${what} ${then} to ${now}`];
}

function sizeChange(what: string, now: number, then: number): string[] {
  return Math.abs(now - then) > then * NOTABLE
    ? [`${what} ${figure(then)} to ${figure(now)} characters`]
    : [];
}

function toolChanges(now: Surveyed, then: Surveyed): string[] {
  const count = changed("tools", figure(now.tools.length), figure(then.tools.length));
  return count.length > 0 ? count : sizeChange("tool definitions", now.toolChars, then.toolChars);
}

function systemSize(now: Surveyed, then: Surveyed): string[] {
  return sizeChange("system prompt", now.systemChars, then.systemChars);
}

function systemVariety({ systemPrompts, placedCalls }: Surveyed, then: Surveyed): string[] {
  if (systemPrompts <= then.systemPrompts * 1.5) return [];
  if (systemPrompts >= placedCalls * 0.9) return ["system prompt changes on every call"];
  return [
    `system prompt changes between calls (${systemPrompts} forms in ${counted(placedCalls, "call")})`,
  ];
}

function unmatchedCalls(now: Metrics, then: Metrics): string[] {
  const text = ({ unmatchedCalls }: Metrics): string => figure(unmatchedCalls, 1);
  return changed("calls outside the recording (such as a summariser's)", text(now), text(then));
}

function newMisses(now: Surveyed, then: Surveyed, hasStamp: boolean): string[] {
  return now.misses.flatMap(({ cause, lostTokens, count }) => {
    const before = then.misses.find((group) => group.cause === cause)?.lostTokens ?? 0;
    if (lostTokens <= before * 1.1 || (hasStamp && cause === "systemChanged")) return [];
    const title = CAUSES[cause].title.toLowerCase();
    return [
      `${title} in ${counted(count, "call")}${cause === SUMMARY ? "" : ", which miss the cache"}`,
    ];
  });
}

/** The frameworks go first, since they are the likeliest cause. */
function packageChanges(now: Versions, then: Versions): string[] {
  const names = [...new Set([...Object.keys(now), ...Object.keys(then)])];
  const all = names
    .sort((a, b) => Number(isFramework(b)) - Number(isFramework(a)))
    .flatMap((name) => changed(name, now[name] ?? "none", then[name] ?? "none"));
  const rest = all.length - LISTED_PACKAGES;
  return [...all.slice(0, LISTED_PACKAGES), ...(rest > 0 ? [counted(rest, "more package")] : [])];
}

/** Own time that CPU time does not account for. */
function waiting(checks: readonly Check[]): string[] {
  const added = (name: MetricName): number => {
    const { own, base } = checks.find(({ metric }) => metric === name)?.figures ?? {};
    return (own ?? Number.NaN) - (base ?? Number.NaN);
  };
  const ms = added("ownMsPerCall");
  return ms > 0 && ms > 2 * added("cpuMsPerCall")
    ? [`${figure(ms, 1)} ms more in each call, mostly spent waiting`]
    : [];
}
