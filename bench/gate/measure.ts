// Runs just what the budgets need, at a size that is fixed beforehand, and judges it.
import { z } from "zod";
import { describeIssues } from "../../shared/agent/tools.ts";
import { InputError } from "../../shared/input-error.ts";
import { Failure } from "../failure.ts";
import { PROFILES, type ProfileName } from "../gateway/profiles.ts";
import { LOOP_NAMES, type LoopName } from "../registry.ts";
import { SUITES, type SuiteName } from "../suites/index.ts";
import { MAX_CONCURRENCY, type Measured, SIMULATED, type SuiteOptions } from "../suites/suite.ts";
import { type Budget, budgetName } from "./budgets.ts";
import { brokenRun, type Check, checkMetric, isTiming, judgeBudget, judgeHealth } from "./judge.ts";

export interface GateRun {
  readonly suite: SuiteName;
  readonly options: SuiteOptions;
  readonly budgets: readonly Budget[];
}

/** The params that are also flags of `run`. */
const ConditionsSchema = z.object({
  profile: z.enum(Object.keys(PROFILES) as ProfileName[]).optional(),
  concurrency: z.int().min(1).max(MAX_CONCURRENCY).optional(),
  stream: z.boolean().default(false),
});

/** Budgets with the same suite and conditions share a run. What cannot work is refused now. */
export function planRuns(budgets: readonly Budget[], rounds: number): GateRun[] {
  const wishes = budgets.map((budget) => ({ budget, ...conditionsOf(budget) }));
  const groups = Map.groupBy(wishes, ({ budget, concurrency, ...rest }) =>
    JSON.stringify([budget.suite, rest, concurrency === undefined]),
  );
  return [...groups.values()].map((group) => {
    const { budget, profile, stream, countsOnly } = group[0] as (typeof group)[number];
    const levels = [...new Set(group.flatMap(({ concurrency }) => concurrency ?? []))];
    const options: SuiteOptions = {
      source: SIMULATED,
      seed: 1,
      loops: [...new Set(group.flatMap((wish) => loopsOf(wish.budget)))],
      concurrency: levels.length > 0 ? levels : undefined,
      profile,
      stream,
      countsOnly,
      // The quick form of another suite may lack the row that a budget asks for.
      quick: budget.suite === "debate",
      rounds: countsOnly ? 1 : rounds,
    };
    SUITES[budget.suite].check?.(options);
    return { suite: budget.suite, options, budgets: group.map((wish) => wish.budget) };
  });
}

export async function measureAndJudge({ suite, options, budgets }: GateRun): Promise<Check[]> {
  let measured: Measured;
  try {
    measured = (await SUITES[suite].run?.(options)) as Measured;
  } catch (error) {
    if (error instanceof Failure) return [brokenRun(suite, error.message)];
    throw error;
  }
  const broken = judgeHealth(suite, measured);
  // A run that gave up early lacks rows, which is no fault of the budgets.
  return broken.length > 0
    ? broken
    : budgets.flatMap((budget) => judgeBudget(budget, measured.rows));
}

function loopsOf(budget: Budget): LoopName[] {
  return [budget.loop, ...(budget.relativeTo ? [budget.relativeTo] : [])].map((name) => {
    const loop = LOOP_NAMES.find((known) => known === name);
    if (loop) return loop;
    throw new InputError(
      `${budgetName(budget)} matches no row: there is no loop "${name}". Choose from: ${LOOP_NAMES.join(", ")}.`,
    );
  });
}

function conditionsOf(budget: Budget): z.output<typeof ConditionsSchema> & { countsOnly: boolean } {
  const { run, metrics, params } = SUITES[budget.suite];
  if (!run) throw new InputError(`${budgetName(budget)} needs stored results. Add --results DIR.`);
  if (metrics) checkMetric(budget, metrics);
  const unknown = Object.keys(budget.params).find((name) => params && !params.includes(name));
  const parsed = ConditionsSchema.safeParse(budget.params);
  if (unknown || !parsed.success) {
    const why = parsed.error
      ? describeIssues(parsed.error)
      : `"${unknown}" is none of ${params?.join(", ")}`;
    throw new InputError(`${budgetName(budget)} matches no row (${why}). Correct its params.`);
  }
  // Counts are the same at any speed, so they take one round with no model delay.
  const countsOnly = budget.suite === "debate" && !isTiming(budget.metric) && !parsed.data.profile;
  return { ...parsed.data, profile: countsOnly ? "instant" : parsed.data.profile, countsOnly };
}
