// Runs just what the budgets need, at a size that is fixed beforehand, and judges it.

import { z } from "zod";
import { describeIssues } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import { errorText } from "../../shared/text/strings.ts";
import { Failure } from "../core/failure.ts";
import { metricNamed } from "../core/metrics.ts";
import { PROFILES, type ProfileName } from "../gateway/profiles.ts";
import { type LoopName, loopNamed } from "../registry.ts";
import { recordedSource, SIMULATED } from "../runner/model-source.ts";
import type { Measured, SuiteOptions } from "../runner/options.ts";
import { MAX_CONCURRENCY } from "../runner/options.ts";
import { checkOptions, measure } from "../suites/run.ts";
import type { Suite } from "../suites/suite.ts";
import { readRecording } from "../traffic/recording.ts";
import { type Budget, budgetName } from "./budgets.ts";
import type { Check } from "./judge.ts";
import { brokenRun, checkMetric, judgeSuite } from "./judge.ts";

export interface GateRun {
  readonly suite: Suite;
  readonly options: SuiteOptions;
  readonly budgets: readonly Budget[];
}

/** The params that are also flags of `run`. */
const ConditionsSchema = z.object({
  profile: z.enum(Object.keys(PROFILES) as ProfileName[]).optional(),
  concurrency: z.int().min(1).max(MAX_CONCURRENCY).optional(),
  arrivalsPerSec: z.number().positive().max(1e4).optional(),
  thinkMs: z.int().min(1).max(50_000).optional(),
  stream: z.boolean().optional(),
});

/** These share one plan, which can be cut down to what a budget needs. */
const SIZED: readonly string[] = ["debate", "workload"];

/** Budgets with the same suite and conditions share a run. What cannot work is refused now. */
export function planRuns(
  budgets: readonly Budget[],
  suites: readonly Suite[],
  { rounds, sample }: { rounds: number; sample?: number },
): GateRun[] {
  const suiteOf = (budget: Budget): Suite =>
    suites.find(({ name }) => name === budget.suite) as Suite;
  const wishes = budgets.map((budget) => ({ budget, ...conditionsOf(budget, suiteOf(budget)) }));
  const groups = Map.groupBy(wishes, ({ budget, concurrency, ...rest }) =>
    JSON.stringify([
      budget.suite,
      budget.workload,
      budget.recording,
      rest,
      concurrency === undefined,
    ]),
  );
  return [...groups.values()].map((group) => {
    const { budget, profile, stream, countsOnly, arrivalsPerSec, thinkMs } =
      group[0] as (typeof group)[number];
    const levels = [...new Set(group.flatMap(({ concurrency }) => concurrency ?? []))];
    const recording = budget.recording === undefined ? undefined : readRecording(budget.recording);
    const runs = recording?.holds === "runs" ? recording : undefined;
    const options: SuiteOptions = {
      source: recording ? recordedSource(recording) : SIMULATED,
      workload: budget.workload,
      motions: runs?.motions,
      seed: 1,
      loops: [...new Set(group.flatMap((wish) => loopsOf(wish.budget)))],
      concurrency: levels.length > 0 ? levels : undefined,
      rate: arrivalsPerSec,
      thinkMs,
      sample: recording?.holds === "conversations" ? sample : undefined,
      judged: true,
      profile,
      stream: runs?.stream ?? stream ?? recording?.stream ?? false,
      countsOnly,
      // The quick form of another suite may lack the row that a budget asks for.
      quick: SIZED.includes(budget.suite),
      rounds: countsOnly ? 1 : rounds,
    };
    checkOptions(suiteOf(budget), options);
    return { suite: suiteOf(budget), options, budgets: group.map((wish) => wish.budget) };
  });
}

export async function measureAndJudge({ suite, options, budgets }: GateRun): Promise<Check[]> {
  let measured: Measured;
  try {
    measured = await measure(suite, options);
  } catch (error) {
    if (error instanceof Failure) return [brokenRun(suite.name, error)];
    throw error;
  }
  return judgeSuite(suite.name, measured, budgets, { mayBeSample: options.sample !== undefined });
}

function loopsOf(budget: Budget): LoopName[] {
  return [budget.loop, ...(budget.relativeTo ? [budget.relativeTo] : [])].map((name) => {
    try {
      return loopNamed(name);
    } catch (error) {
      throw new InputError(`${budgetName(budget)} matches no row. ${errorText(error)}`);
    }
  });
}

function conditionsOf(
  budget: Budget,
  { run, metrics, params }: Suite,
): z.output<typeof ConditionsSchema> & { countsOnly: boolean } {
  if (!run) throw new InputError(`${budgetName(budget)} needs stored results. Add --results DIR.`);
  if (metrics) checkMetric(budget, metrics);
  const unknown = Object.keys(budget.params).find((name) => params && !params.includes(name));
  const parsed = ConditionsSchema.safeParse({
    ...budget.params,
    ...(budget.recording && budget.params.profile === "recorded" && { profile: undefined }),
  });
  if (unknown || !parsed.success) {
    const why = parsed.error
      ? describeIssues(parsed.error)
      : `"${unknown}" is none of ${params?.join(", ")}`;
    throw new InputError(`${budgetName(budget)} matches no row (${why}). Correct its params.`);
  }
  // Counts are the same at any speed, so they take one round with no model delay.
  const countsOnly =
    SIZED.includes(budget.suite) &&
    metricNamed(budget.metric)?.kind === "count" &&
    !parsed.data.profile &&
    !parsed.data.thinkMs;
  const stream = parsed.data.stream ?? (budget.recording ? undefined : false);
  return {
    ...parsed.data,
    stream,
    profile: countsOnly ? "instant" : parsed.data.profile,
    countsOnly,
  };
}
