// One pass over all the work, with no model delay. It gives the counts, which no noise can move.

import type { Metrics } from "../../core/metrics.ts";
import { listed } from "../../core/numbers.ts";
import { sum } from "../../core/statistics.ts";
import type { Surveyed } from "../../gateway/diagnosis/survey.ts";
import type { Versions } from "../../runner/contestants/packages.ts";
import { runExperiment } from "../../runner/experiment.ts";
import { type ClosedLoad, closedLoadDriver } from "../../runner/load/closed-load.ts";
import { tryFirstTurn } from "../../runner/load/first-turn.ts";
import { recordedRuns, type SuiteOptions } from "../../runner/options.ts";
import type { Assignment, GatewayHandle, Timing } from "../../runner/processes.ts";
import type { LoadPlan } from "../../runner/worker/lanes.ts";
import { figuresOf } from "../../suites/workload/index.ts";
import type { Played } from "../../traffic/play.ts";
import type { Check } from "../judge.ts";
import { type Compared, judgeChange, type Tolerances } from "./tolerances.ts";

/** What one of the two commits runs. */
export interface Version {
  readonly name: string;
  readonly assignment: Assignment;
  readonly packages: Versions;
}

export interface Side extends Version {
  readonly gateway: GatewayHandle;
  readonly options: SuiteOptions;
  /** How many different runs its work has. */
  readonly tasks: number;
}

export interface Counted {
  readonly side: Side;
  readonly metrics: Metrics;
  readonly surveyed: Surveyed;
  /** The cause of the first run that failed. */
  readonly note?: string;
  readonly shownAnswers: number;
  readonly msPerRun: number;
}

/** Without a `pace`, the model answers at once. */
export function loadOn(
  { options }: Side,
  plan: Pick<LoadPlan, "idPrefix" | "runs"> & Partial<LoadPlan>,
  pace?: object,
): ClosedLoad {
  const backend = { ...options.source.backendOf(options, "instant", 0), ...pace };
  const usual = { firstNumber: 0, concurrency: 1, staggerMs: 0, stream: options.stream };
  return { backend, plan: { ...usual, recorded: recordedRuns(options, backend), ...plan } };
}

/** Rejects with a `Failure` if the side cannot run. An agent gets the first trial before anything else. */
export async function count(side: Side): Promise<Counted> {
  const { assignment, gateway, tasks: runs } = side;
  const { agent } = assignment;
  if (agent) await tryFirstTurn(agent, side.options);
  const watched = { ...assignment, agent: agent && { ...agent, notesAnswers: true } };
  const load = { ...loadOn(side, { idPrefix: "count", runs }), surveys: true };
  const { trials } = await runExperiment({
    contestants: [side],
    driver: closedLoadDriver(gateway, () => watched),
    rounds: [{ index: 0, steps: () => [{ load, params: {} }] }],
  });
  const timing = trials[0]?.result as Timing;
  const { metrics, note } = figuresOf([timing]);
  const { inputTokens, cacheReadTokens } = metrics;
  const surveyed = timing.surveyed as Surveyed;
  const priced = [...costsOf(surveyed).values()].filter(Number.isFinite);
  return {
    side,
    metrics: {
      ...metrics,
      cost: priced.length > 0 && inputTokens != null ? sum(priced) / runs : null,
      uncachedInputTokens: inputTokens && inputTokens - (cacheReadTokens ?? 0),
    },
    surveyed,
    note,
    shownAnswers: sum(timing.samples.map(({ outcome }) => (outcome as Played).shownAnswers ?? 0)),
    msPerRun: timing.windowMs / runs,
  };
}

/** The cost by model, which is NaN for one with no price. */
export function costsOf({ askers }: Surveyed): Map<string, number> {
  const costs = new Map<string, number>();
  for (const [model, cost] of [...askers.values()].flatMap((asker) => [...asker.costs]))
    costs.set(model, (costs.get(model) ?? 0) + cost);
  return costs;
}

export function unpricedIn({ surveyed }: Counted): string[] {
  return [...costsOf(surveyed)].flatMap(([model, cost]) => (Number.isNaN(cost) ? model : []));
}

/** `hasOwnPrice` says whether a model's price is its own, and not the user's one for all. */
export function judgeCounts(
  now: Counted,
  then: Counted,
  tolerances: Tolerances,
  hasOwnPrice: (model: string) => boolean,
): Check[] {
  const judged = (metric: Compared): Check =>
    judgeChange(metric, [[now.metrics, then.metrics]], tolerances);
  const [models, before] = [costsOf(now.surveyed), costsOf(then.surveyed)];
  const added = [...models.keys()].filter((model) => !before.has(model));
  const removed = [...before.keys()].filter((model) => !models.has(model));
  const unknown = (added.length > 0 ? [...added, ...removed] : []).filter(
    (model) => Number.isNaN(models.get(model) ?? before.get(model)) || !hasOwnPrice(model),
  );
  const note = `The models changed, and ${listed(unknown)} has no known price. Give it in LLM_PRICES.`;
  const money: Check[] =
    unknown.length > 0
      ? [{ ...judged("cost"), verdict: "unmeasured", measured: null, figures: undefined, note }]
      : [
          ...(now.metrics.cost === null ? [] : [judged("cost")]),
          // Without a price, only this would show that the cache broke.
          ...(unpricedIn(now).length > 0 ? [judged("uncachedInputTokens")] : []),
        ];
  return [...money, ...(["modelCalls", "inputTokens", "outputTokens"] as const).map(judged)].filter(
    ({ metric }) => tolerances[metric as Compared] !== Infinity,
  );
}
