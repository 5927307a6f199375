import { idPrefixFor, PATTERNS } from "../../../shared/patterns/patterns.ts";
import { isBuiltIn } from "../../registry.ts";
import type { ClosedPlan, WarmUp } from "../../runner/drivers/closed-load.ts";
import { runClosedLoad } from "../../runner/drivers/closed-load.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { parityPairs } from "../../runner/parity.ts";
import { withGateway } from "../../runner/processes.ts";
import { guessMs, plannedCalls, planPatterns } from "./plan.ts";
import { figuresOf } from "./rows.ts";

export function runPatterns(options: SuiteOptions): Promise<Measured> {
  const plan = planPatterns(options);
  const { loops, warmUpRuns, conditions } = plan;
  const rounds = Array.from({ length: plan.rounds }, (_, index) => ({
    title: `patterns, round ${index + 1} of ${plan.rounds}`,
    index,
    guessMs: guessMs(plan),
    warmUps: warmUpsOf(warmUpRuns),
    conditions,
  }));
  const load: ClosedPlan = {
    work: "patterns",
    unit: "run",
    loops,
    primer: warmUpsOf(4 * warmUpRuns),
    rounds,
    plannedCalls: plannedCalls(plan),
    needsEveryTrial: false,
    pairs: parityPairs(loops).map((pair) => ({
      ...pair,
      required: options.source.kind !== "live" && pair.loops.every(isBuiltIn),
    })),
    figures: figuresOf,
  };
  return withGateway((gateway) => runClosedLoad(gateway, options, load));
}

function warmUpsOf(runs: number): WarmUp[] {
  return PATTERNS.map((pattern) => {
    return { idPrefix: idPrefixFor(pattern, "warm"), concurrency: 1, runs, staggerMs: 0 };
  });
}
