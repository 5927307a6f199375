// How much worse than the commit each figure may be, and the verdict on one.

import { InputError } from "../../../shared/input-error.ts";
import type { Bound } from "../../core/comparison.ts";
import { metricNamed } from "../../core/metrics.ts";
import type { Row } from "../../core/results.ts";
import { AGAINST, type Check, judgeBudget } from "../judge.ts";

/**
 * In percent, and for the hit rate in points. Those of CPU and bytes lie halfway to the 20% and the
 * 8% that the gate should catch, so that noise is as unlikely to hide such a change as to feign one.
 */
const DEFAULTS = {
  modelCalls: 1,
  inputTokens: 2,
  outputTokens: 2,
  cacheHitRate: 2,
  cpuMsPerCall: 10,
  allocatedBytesPerCall: 4,
  ownMsPerCall: 25,
};

export type Compared = keyof typeof DEFAULTS;
export type Tolerances = Partial<Record<Compared, number>>;

/** Less own time than this is lost in a model call, and in the noise of the measurement. */
const UNFELT_MS = 1;

/** Reads a text such as "inputTokens=5,cpuMsPerCall=20%". */
export function tolerancesIn(text: string): Tolerances {
  return Object.fromEntries(
    text.split(",").map((item) => {
      const [, name = "", percent] = /^\s*(\w+)\s*=\s*(\d*\.?\d+)%?\s*$/.exec(item) ?? [];
      if (Object.hasOwn(DEFAULTS, name)) return [name, Number(percent)];
      throw new InputError(
        `Give METRIC=PERCENT, such as inputTokens=5. The metrics are: ${Object.keys(DEFAULTS).join(", ")}.`,
      );
    }),
  );
}

/** The measured value is the working tree's figure over the commit's, but for the hit rate. */
export function judgeChange(metric: Compared, now: Row, then: Row, given: Tolerances): Check {
  const [own = null, base = null] = [now.metrics[metric], then.metrics[metric]];
  const share = (given[metric] ?? DEFAULTS[metric]) / 100;
  const floor =
    metric === "ownMsPerCall" && given[metric] === undefined && base ? UNFELT_MS / base : 0;
  const round = (value: number): number => Number(value.toFixed(3));
  const isRate = metric === "cacheHitRate";
  const bound: Bound = isRate
    ? { min: round(Math.max(0, (base ?? 0) - share)) }
    : { max: round(1 + Math.max(share, floor)) };
  const budget = { suite: "workload", loop: now.loop, params: {}, metric, ...bound } as const;
  const [check] = judgeBudget({ ...budget, relativeTo: isRate ? undefined : then.loop }, [
    now,
    then,
  ]);
  const { verdict, measured } = check as Check;
  // CPU time comes in hundredths of a second, so a few short rounds can be equal and show no noise.
  const isBlind = metricNamed(metric)?.kind === "timing" && measured && !measured.interval;
  return {
    ...(check as Check),
    suite: AGAINST,
    verdict: isBlind ? "inconclusive" : verdict,
    figures: { own, base },
  };
}
