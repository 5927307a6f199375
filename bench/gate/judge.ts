// From budgets and results to verdicts. Nothing passes by default.
import { InputError } from "../../shared/input-error.ts";
import { equalJson } from "../../shared/text/strings.ts";
import { counted } from "../core/numbers.ts";
import type { Row } from "../core/results.ts";
import {
  type Estimate,
  estimate,
  estimateRatio,
  ratio,
  samplesNeededFor,
  sum,
} from "../core/statistics.ts";
import type { Measured } from "../runner/options.ts";
import { gatewayBound } from "../suites/debate/tables.ts";
import { type Budget, budgetName, paramsText } from "./budgets.ts";

export type Verdict = "pass" | "fail" | "inconclusive";

export interface Check {
  readonly suite: string;
  readonly name: string;
  readonly verdict: Verdict;
  /** Null when there is no figure. With no interval, the value alone decided. */
  readonly measured: Estimate | null;
  readonly bound: Pick<Budget, "min" | "max">;
  readonly note?: string;
}

/** A budget on a loop that was not supported, or that a failed run has no row of, fails. */
export function judgeSuite(suite: string, measured: Measured, budgets: readonly Budget[]): Check[] {
  const broken = judgeHealth(suite, measured);
  const checks = budgets.flatMap((budget) => {
    const { loop, relativeTo, metric, params, min, max } = budget;
    const unmet = (note: string): Check[] => {
      const name = [loop, metric, paramsText(params)].join(" ").trim();
      return [{ ...brokenRun(suite, note), name, bound: { min, max } }];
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
      return judgeBudget(budget, measured.rows);
    } catch (error) {
      // A run that gave up early lacks rows, which is no fault of the budgets.
      if (error instanceof InputError && broken.length > 0) return unmet("The run gave no figure.");
      throw error;
    }
  });
  const failed = new Set(
    measured.rows.filter(({ metrics }) => metrics.failures).map(({ loop }) => loop),
  );
  const doubted = (check: Check): boolean =>
    [...failed].some((loop) => check.name.startsWith(`${loop} `));
  return [
    ...broken,
    ...checks.map(
      (check): Check =>
        doubted(check)
          ? { ...check, verdict: "fail", note: "Some runs of this loop failed." }
          : check,
    ),
  ];
}

/** One check for each row that the budget selects. */
export function judgeBudget(budget: Budget, rows: readonly Row[]): Check[] {
  const { suite, loop, metric, relativeTo, min, max } = budget;
  return selectRows(budget, rows).map((row) => {
    const base = relativeTo === undefined ? undefined : baseOf(budget, row, rows);
    for (const { metrics } of [row, base ?? row]) checkMetric(budget, Object.keys(metrics));
    const measured = base ? measureRatio(row, base, metric) : measure(row, metric);
    return {
      suite,
      name: [loop, metric, relativeTo && `over ${relativeTo}`, paramsText(row.params)]
        .filter(Boolean)
        .join(" "),
      verdict: verdictOn(measured, budget),
      measured,
      bound: { min, max },
      note: measured ? sampleNote(row, metric) : "There is no figure: it was not reported.",
    };
  });
}

/** Percentiles leave failed runs out, so those must fail the gate by themselves. */
export function judgeHealth(suite: string, { rows, problem }: Measured): Check[] {
  const failures = sum(
    rows.map(({ metrics }) => (metrics.failures ?? 0) + (metrics.untimedFailures ?? 0)),
  );
  // Another's agent is known only by its calls. Uncounted ones would bring it under any token budget.
  const uncounted = sum(
    rows.map(({ metrics }) => (metrics.failedCalls ?? 0) + (metrics.callsWithoutUsage ?? 0)),
  );
  const why =
    problem ??
    (failures > 0 ? `${counted(failures, "run")} failed.` : undefined) ??
    (uncounted > 0 ? `${counted(uncounted, "call")} failed or reported no tokens.` : undefined);
  return why === undefined ? [] : [brokenRun(suite, why)];
}

export function brokenRun(suite: string, note: string): Check {
  return { suite, name: "the run itself", verdict: "fail", measured: null, bound: {}, note };
}

export function checkMetric(budget: Budget, known: readonly string[]): void {
  if (known.includes(budget.metric)) return;
  throw new InputError(
    `${budgetName(budget)} names an unknown metric. Choose from: ${known.join(", ")}.`,
  );
}

export function overall(checks: readonly Check[]): Verdict {
  const has = (verdict: Verdict): boolean => checks.some((check) => check.verdict === verdict);
  return has("fail") ? "fail" : has("inconclusive") ? "inconclusive" : "pass";
}

function selectRows(budget: Budget, rows: readonly Row[]): Row[] {
  const wanted = Object.entries(budget.params);
  const own = rows.filter(({ loop }) => loop === budget.loop);
  const selected = own.filter(({ params }) =>
    wanted.every(([name, value]) => params[name] === value),
  );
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

function verdictOn(
  measured: Estimate | null,
  { min = -Infinity, max = Infinity }: Budget,
): Verdict {
  if (!measured) return "fail";
  const [low, high] = measured.interval ?? [measured.value, measured.value];
  if (low > max || high < min) return "fail";
  return low >= min && high <= max ? "pass" : "inconclusive";
}

function measure(row: Row, metric: string): Estimate | null {
  const value = row.metrics[metric];
  if (value == null) return null;
  const rounds = replicates(row, metric);
  return around(value, rounds && new Set(rounds).size > 1 ? estimate(rounds) : null);
}

function measureRatio(row: Row, base: Row, metric: string): Estimate | null {
  const value = ratio(row.metrics[metric], base.metrics[metric]);
  if (value === null) return null;
  const [own, other] = [replicates(row, metric), replicates(base, metric)];
  const varies = new Set(own).size > 1 || new Set(other).size > 1;
  return around(value, own && other && varies ? estimateRatio(own, other) : null);
}

/** Each round's figure, if those are repeated measurements of the row's. For a total they are not. */
function replicates({ metrics, rounds = [] }: Row, metric: string): number[] | undefined {
  const values = rounds.map((round) => round.metrics[metric] ?? 0);
  const [least, most, value] = [Math.min(...values), Math.max(...values), metrics[metric] ?? 0];
  return least > 0 && least <= value && value <= most ? values : undefined;
}

/** A pooled percentile can lie outside the rounds' interval, which is then widened to hold it. */
function around(value: number, fromRounds: Estimate | null): Estimate {
  const ends = fromRounds?.interval;
  return { value, interval: ends ? [Math.min(ends[0], value), Math.max(ends[1], value)] : null };
}

function sampleNote(row: Row, metric: string): string | undefined {
  const {
    metrics: { runs },
    rounds,
  } = row;
  if (metric.endsWith("Ms") && gatewayBound(row))
    return "The gateway may have been the bottleneck.";
  const p = /^p(\d\d)Ms$/.exec(metric)?.[1];
  if (p && runs && runs < samplesNeededFor(Number(p)))
    return `This is the slowest of ${counted(runs, "run")}.`;
  return isTiming(metric) && rounds?.length === 1 ? "One round gives no interval." : undefined;
}

/** Whether a metric depends on the machine's speed, which its unit tells. */
export function isTiming(metric: string): boolean {
  return !/(Calls|Tokens|HitRate|^failures|^runs|^turns)$/.test(metric);
}
