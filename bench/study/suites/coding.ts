// The workload suite on the built-in coding workload, with results of its own.

import type { Results } from "../../core/results.ts";
import type { Section } from "../../core/section.ts";
import { CODING } from "../../runner/contestants/workload-file.ts";
import { runClosedLoad, type WarmUp } from "../../runner/load/closed-load.ts";
import { withOwnWork } from "../../runner/load/own-work.ts";
import { planLoad } from "../../runner/load/plan.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { type Suite, simulatedOnly } from "../../suites/suite.ts";
import { figuresOf, withCodingDefaults, workloadSuite } from "../../suites/workload/index.ts";

/** The warm-up plays each task three times. A call here is several times the work of a debate's. */
const MAX_WARM_UP_RUNS = 30;

export const codingSuite: Suite = {
  name: "coding",
  speaksResponses: true,
  question:
    "With a coding agent's long prompts, many tools and long streamed arguments, what does each loop cost?",
  params: ["workload", "profile", "concurrency", "stream"],
  metrics: workloadSuite.metrics,
  check: simulatedOnly("coding"),
  needs: () => ["stream"],
  run,
  summary: workloadSuite.summary,
  section,
};

function run(given: SuiteOptions): Promise<Measured> {
  const options = withCodingDefaults({ ...given, workload: CODING, stream: true });
  const shortened = (warmUps: readonly WarmUp[] = []): WarmUp[] =>
    warmUps.map((one) => ({ ...one, runs: Math.min(one.runs, MAX_WARM_UP_RUNS) }));
  return withOwnWork(options, (gateway, work) => {
    const plan = planLoad(options, { ...work, params: { workload: CODING } });
    return runClosedLoad(gateway, options, {
      ...plan,
      primer: shortened(plan.primer),
      rounds: plan.rounds.map((round) => ({ ...round, warmUps: shortened(round.warmUps) })),
      work: work.workload,
      unit: "run",
      figures: figuresOf,
    });
  });
}

function section(results: Results): Section {
  const { limits = [], ...usual } = workloadSuite.section(results);
  return {
    ...usual,
    limits: [
      "The text is generated. Its sizes are fitted to 441 calls of a real coding agent, from kv-cache-tester by Callan Fox of WEKA (Apache-2.0).",
      "A run starts from one long user message, so its history has fewer messages than a real one of that length.",
      ...limits,
    ],
  };
}
