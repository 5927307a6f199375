// From budgets and results to verdicts. Nothing passes by default.

import { InputError } from "../../shared/input-error.ts";
import { equalJson } from "../../shared/text/strings.ts";
import type { Bound, Verdict } from "../core/comparison.ts";
import { verdictOn } from "../core/comparison.ts";
import type { MetricName } from "../core/metrics.ts";
import { metricNamed } from "../core/metrics.ts";
import { counted, figure } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import { gatewayBound, hasFewCalls, paramsText, total, where } from "../core/rows.ts";
import type { Estimate } from "../core/statistics.ts";
import { estimate, estimateRatio, ratio, samplesNeededFor } from "../core/statistics.ts";
import { contestantOf } from "../runner/contestants/contestant.ts";
import type { Measured } from "../runner/options.ts";
import { missesIn } from "../suites/sentences.ts";
import type { Budget } from "./budgets.ts";
import { budgetName } from "./budgets.ts";

/** The checks against a commit stand under this name, in place of a suite's. */
export const AGAINST = "against";

/** Only a timing's noise is "inconclusive". Any other hole is "unmeasured", which is never green. */
export type GateVerdict = Verdict | "unmeasured";

export interface Judged {
  readonly checks: readonly Check[];
  /** What a reader must know first, such as the money and the p95. */
  readonly headlines?: readonly string[];
  /** What changed, or was left out, with no effect on a verdict. */
  readonly remarks?: readonly string[];
  /** It goes on the first line, beside the verdict. */
  readonly warning?: string;
}

export interface Check {
  readonly suite: string;
  readonly name: string;
  readonly verdict: GateVerdict;
  /** It is null when there is no figure. With no interval, the value alone decided. */
  readonly measured: Estimate | null;
  readonly bound: Bound;
  /** A check of a budget names its metric. */
  readonly metric?: string;
  /** The two figures of which `measured` is the ratio. Where the bound is an amount and no share, `scale` turns the ratio into the metric's unit. */
  readonly figures?: {
    readonly own: number | null;
    readonly base: number | null;
    readonly scale?: number;
  };
  readonly note?: string;
  /** It stands in files in place of a note that may quote a log or a conversation. */
  readonly unquotedNote?: string;
}

/** Why there is no figure. A `Failure` is one. */
export interface Cause {
  readonly message: string;
  readonly unquoted?: string;
}

/** A budget on a loop that was not supported, or that a failed run has no row of, fails. */
export function judgeSuite(
  suite: string,
  measured: Measured,
  budgets: readonly Budget[],
  { mayBeSample = false } = {},
): Check[] {
  const broken = judgeHealth(suite, measured);
  const checks = budgets.map(withRowNames).flatMap((budget) => {
    const { loop, relativeTo, metric, params, min, max } = budget;
    const unmet = (note: string): Check[] => {
      const name = [loop, metric, paramsText(params)].join(" ").trim();
      return [{ suite, name, verdict: "fail", measured: null, bound: { min, max }, note }];
    };
    const unsupported = measured.unsupported?.find(
      (one) =>
        [loop, relativeTo].includes(one.loop) &&
        Object.entries(one.params).every(([name, value]) => (params[name] ?? value) === value),
    );
    if (unsupported) {
      return unmet(
        `${unsupported.loop} is not supported here: it lacks ${unsupported.lacks.join(", ")}.`,
      );
    }
    try {
      const failed = measured.rows.some((row) => row.loop === loop && row.metrics.failures);
      return judgeBudget(budget, measured.rows).map(
        (check): Check =>
          failed ? { ...check, verdict: "fail", note: "Some runs of this loop failed." } : check,
      );
    } catch (error) {
      // A run that gave up early lacks rows, which is no fault of the budgets.
      if (error instanceof InputError && broken.length > 0) return unmet("The run gave no figure.");
      throw error;
    }
  });
  const part = partPlayed(measured);
  const onPart = (check: Check): Check => {
    if (!part || check.verdict !== "pass") return check;
    const note = [`Only ${part} were played.`, check.note].filter(Boolean).join(" ");
    return { ...check, verdict: mayBeSample ? "pass" : "unmeasured", note };
  };
  return [...broken, ...checks.map(onPart)];
}

/** Such as "10 of the 50 conversations". It is undefined where the whole was played. */
export function partPlayed({
  recording,
  sample,
}: Pick<Measured, "recording" | "sample">): string | undefined {
  if (sample) return `${figure(sample.played)} of the ${counted(sample.of, "task")}`;
  if (!recording || recording.played === recording.conversations) return undefined;
  return `${figure(recording.played)} of the ${counted(recording.conversations, "conversation")}`;
}

/** In the gateway's results, a loop is any name that its user gave. */
function withRowNames(budget: Budget): Budget {
  const { suite, loop, relativeTo } = budget;
  if (suite === "gateway") return budget;
  return {
    ...budget,
    loop: contestantOf(loop).rowName,
    relativeTo: relativeTo && contestantOf(relativeTo).rowName,
  };
}

/** Gives a check for each row that the budget selects. */
export function judgeBudget(budget: Budget, rows: readonly Row[]): Check[] {
  const { suite, loop, relativeTo, min, max } = budget;
  const metric = budget.metric as MetricName; // It is checked against each row.
  return selectRows(budget, rows).map((row) => {
    const base = relativeTo === undefined ? undefined : baseOf(budget, row, rows);
    for (const { metrics } of [row, base ?? row]) checkMetric(budget, Object.keys(metrics));
    const measured = base ? measureRatio(row, base, metric) : measure(row, metric);
    const verdict = verdictOf(measured, budget);
    const cause = verdict === "fail" && measured ? missNote(budget, rows) : undefined;
    return {
      suite,
      name: [loop, metric, relativeTo && `over ${relativeTo}`, paramsText(row.params)]
        .filter(Boolean)
        .join(" "),
      metric,
      verdict,
      figures: base && { own: row.metrics[metric] ?? null, base: base.metrics[metric] ?? null },
      measured,
      bound: { min, max },
      note: measured ? (cause ?? sampleNote(row, metric)) : noFigureNote(row, metric),
    };
  });
}

/** Percentiles leave failed runs out, so those must fail the gate by themselves. */
export function judgeHealth(suite: string, { rows, problem }: Measured): Check[] {
  const failures = total(rows, "failures", "untimedFailures");
  // Another's agent is known only by its calls. Uncounted ones would bring it under any token budget.
  const uncounted = total(rows, "failedCalls", "callsWithoutUsage");
  const unquoted =
    (failures > 0 ? `${counted(failures, "run")} failed.` : undefined) ??
    (uncounted > 0 ? `${counted(uncounted, "call")} failed or reported no tokens.` : undefined);
  const message = problem ?? unquoted;
  return message === undefined ? [] : [brokenRun(suite, { message, unquoted })];
}

export function brokenRun(suite: string, cause: Cause): Check {
  const verdict = "fail";
  return { suite, name: "the run itself", verdict, measured: null, bound: {}, ...notesOn(cause) };
}

export function unmeasured(loop: string, cause: Cause): Check {
  return {
    ...brokenRun(AGAINST, cause),
    name: `${loop} against the commit`,
    verdict: "unmeasured",
  };
}

export function notesOn({ message, unquoted }: Cause): Pick<Check, "note" | "unquotedNote"> {
  if (unquoted === message) return { note: message };
  const rest = "The command's output has the whole message, and --quote stores it here.";
  return { note: message, unquotedNote: `${unquoted ?? "An error ended it."} ${rest}` };
}

export function withoutQuotes(check: Check): Check {
  return { ...check, note: check.unquotedNote ?? check.note };
}

export function checkMetric(budget: Budget, known: readonly string[]): void {
  if (known.includes(budget.metric)) return;
  throw new InputError(
    `${budgetName(budget)} names an unknown metric. Choose from: ${known.join(", ")}.`,
  );
}

export function overall(checks: readonly Check[]): GateVerdict {
  const worstFirst = ["fail", "unmeasured", "inconclusive"] as const;
  return worstFirst.find((one) => checks.some(({ verdict }) => verdict === one)) ?? "pass";
}

function selectRows(budget: Budget, rows: readonly Row[]): Row[] {
  const own = rows.filter(({ loop }) => loop === budget.loop);
  const selected = where(own, budget.params);
  if (selected.length > 0) return selected;
  const choices =
    own.length > 0 ? own.map(({ params }) => paramsText(params)) : rows.map(({ loop }) => loop);
  const examples = [...new Set(choices)].slice(0, 5).join("; ");
  throw new InputError(
    `${budgetName(budget)} matches no row. The results have, for example: ${examples}.`,
  );
}

function baseOf(budget: Budget, row: Row, rows: readonly Row[]): Row {
  const base = rows.find(
    ({ loop, params }) => loop === budget.relativeTo && equalJson(params, row.params),
  );
  if (base) return base;
  throw new InputError(
    `${budgetName(budget)} matches no row of ${budget.relativeTo} with ${paramsText(row.params)}. Check "relativeTo".`,
  );
}

/** With no interval the value alone decides, and with no figure the budget fails. */
function verdictOf(measured: Estimate | null, bound: Bound): Verdict {
  if (!measured) return "fail";
  const { value, interval } = measured;
  return verdictOn({ value, interval: interval ?? [value, value] }, bound);
}

function measure(row: Row, metric: MetricName): Estimate | null {
  const value = row.metrics[metric];
  if (value == null) return null;
  const rounds = replicates(row, metric);
  return around(value, rounds && new Set(rounds).size > 1 ? estimate(rounds) : null);
}

function measureRatio(row: Row, base: Row, metric: MetricName): Estimate | null {
  const value = ratio(row.metrics[metric], base.metrics[metric]);
  if (value === null) return null;
  const [own, other] = [replicates(row, metric), replicates(base, metric)];
  const varies = new Set(own).size > 1 || new Set(other).size > 1;
  return around(value, own && other && varies ? estimateRatio(own, other) : null);
}

/** Each round's figure, if those are repeated measurements of the row's. For a total they are not. */
function replicates({ metrics, rounds = [] }: Row, metric: MetricName): number[] | undefined {
  const values = rounds.map((round) => round.metrics[metric] ?? 0);
  const [least, most, value] = [Math.min(...values), Math.max(...values), metrics[metric] ?? 0];
  return least > 0 && least <= value && value <= most ? values : undefined;
}

/** A pooled percentile can lie outside the rounds' interval, which is then widened to hold it. */
function around(value: number, fromRounds: Estimate | null): Estimate {
  const ends = fromRounds?.interval;
  return { value, interval: ends ? [Math.min(ends[0], value), Math.max(ends[1], value)] : null };
}

/** Only some of a loop's rows were looked at for misses. */
function missNote({ loop, metric }: Budget, rows: readonly Row[]): string | undefined {
  if (!/^cache|Misses$|[lL]ost|^cost/.test(metric)) return undefined;
  const [miss] = rows.filter((row) => row.loop === loop).flatMap(missesIn);
  return miss && `${miss.title} lost ${counted(miss.lostTokens, "token")} a run. ${miss.remedy}`;
}

function noFigureNote({ metrics }: Row, metric: MetricName): string {
  const isFew = /^(cpuMs|allocatedBytes)PerCall$/.test(metric) && hasFewCalls(metrics);
  return isFew
    ? "There were too few calls for a figure."
    : "There is no figure: it was not reported.";
}

function sampleNote(row: Row, metric: MetricName): string | undefined {
  const {
    metrics: { runs },
    rounds,
  } = row;
  if (metric.endsWith("Ms") && gatewayBound(row))
    return "The gateway may have been the bottleneck.";
  const p = /^p(\d\d)Ms$/.exec(metric)?.[1];
  if (p && runs && runs < samplesNeededFor(Number(p)))
    return `This is the slowest of ${counted(runs, "run")}.`;
  return metricNamed(metric)?.kind === "timing" && rounds?.length === 1
    ? "One round gives no interval."
    : undefined;
}
