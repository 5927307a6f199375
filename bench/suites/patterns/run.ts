import { idPrefixFor, PATTERNS } from "../../../shared/patterns/patterns.ts";
import { isBuiltIn } from "../../registry.ts";
import { type ClosedLoad, runClosedLoad, type WarmUp } from "../../runner/closed-load.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { orderIn } from "../../runner/order.ts";
import { parityPairs } from "../../runner/parity.ts";
import { withGateway } from "../../runner/processes.ts";
import { guessMs, plannedCalls, planPatterns } from "./plan.ts";
import { figuresOf } from "./rows.ts";

export function runPatterns(options: SuiteOptions): Promise<Measured> {
  const plan = planPatterns(options);
  const { loops, warmUpRuns, cells } = plan;
  const rounds = Array.from({ length: plan.rounds }, (_, index) => ({
    title: `patterns, round ${index + 1} of ${plan.rounds}`,
    index,
    loops: orderIn(index, loops),
    warmUps: warmUpsOf(warmUpRuns),
    cells,
  }));
  const load: ClosedLoad = {
    workload: "patterns",
    unit: "run",
    loops,
    primers: [{ loop: "handwritten", warmUps: warmUpsOf(4 * warmUpRuns) }],
    rounds,
    plannedCalls: plannedCalls(plan),
    steps: rounds.flatMap(({ loops }) => loops.map((kind) => ({ kind, guessMs: guessMs(plan) }))),
    stepForEachCell: false,
    needsEveryCell: false,
    parity: parityPairs(loops).map((pair) => ({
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
