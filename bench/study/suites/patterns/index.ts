import { idPrefixFor, PATTERNS } from "../../../../shared/patterns/patterns.ts";
import { type MetricName, type Metrics, namesOf, only } from "../../../core/metrics.ts";
import { kindOf, refuseGraphless } from "../../../registry.ts";
import { type Figures, summarise } from "../../../runner/figures.ts";
import { type ClosedPlan, runClosedLoad, type WarmUp } from "../../../runner/load/closed-load.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { parityPairs } from "../../../runner/parity.ts";
import { type Timing, withGateway } from "../../../runner/processes.ts";
import { formOf, noRecordings, type Suite } from "../../../suites/suite.ts";
import { guessMs, plannedCalls, planPatterns } from "./plan.ts";
import { patternsSection, patternsSummary } from "./view.ts";
import "./metrics.ts";

const SHARED_METRICS: readonly MetricName[] = [
  "p50Ms",
  "p95Ms",
  "p99Ms",
  "cpuMsPerCall",
  "runs",
  "failures",
  "untimedFailures",
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "meanConcurrency",
  "gatewayCpuShare",
  "gatewayLateP95Ms",
];

export const patternsSuite: Suite = {
  name: "patterns",
  speaksResponses: true,
  question: "What does a graph engine cost, and what do several agents cost against one?",
  params: ["pattern", "profile", "concurrency", "stream"],
  metrics: namesOf(figuresOf([]).metrics),
  check(options): void {
    refuseGraphless(options.loops);
    noRecordings("patterns")(options);
  },
  needs: (options) => [...formOf(options), "graphs"],
  run: runPatterns,
  summary: patternsSummary,
  section: patternsSection,
};

function runPatterns(options: SuiteOptions): Promise<Measured> {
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
    pairs: parityPairs(loops, options).map((pair) => ({
      ...pair,
      required:
        options.source.kind !== "live" && pair.loops.every((loop) => kindOf(loop) === "builtIn"),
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

function figuresOf(timings: readonly Timing[]): Figures {
  return summarise(timings, ownMetrics);
}

function ownMetrics(all: Metrics): Metrics {
  const { cpuMsPerCall: cpu, modelCalls: calls, inputTokens: input, outputTokens: output } = all;
  return {
    ...only(all, SHARED_METRICS),
    cpuMsPerRun: cpu == null || calls == null ? null : cpu * calls,
    totalTokens: input == null || output == null ? null : input + output,
  };
}
