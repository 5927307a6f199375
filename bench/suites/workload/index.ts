import { namesOf } from "../../core/metrics.ts";
import { runClosedLoad } from "../../runner/drivers/closed-load.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { checkOwnWork, withOwnWork } from "../../runner/own-work.ts";
import { planLoad } from "../debate/plan.ts";
import type { Suite } from "../suite.ts";
import { figuresOf } from "./rows.ts";
import { workloadSection, workloadSummary } from "./section.ts";

export const workloadSuite: Suite = {
  question:
    "On real conversations or your own task, what does each loop cost in time, CPU, memory and tokens?",
  params: ["workload", "profile", "concurrency", "stream"],
  metrics: namesOf(figuresOf([]).metrics),
  command: "loop-bench run --recording FILE",
  check: checkOwnWork,
  leftOut: ({ workload, source }) =>
    workload || source.kind === "recorded" ? undefined : "it needs --recording or --workload",
  run,
  summary: workloadSummary,
  section: workloadSection,
};

function run(options: SuiteOptions): Promise<Measured> {
  return withOwnWork(options, async (gateway, { workload, warmUpOn, recording, ...size }) => {
    const measured = await runClosedLoad(gateway, options, {
      ...planLoad(options, { ...size, params: { workload: workload.name } }),
      work: workload,
      warmUpOn,
      unit: recording ? "conversation" : "run",
      figures: figuresOf,
    });
    return { ...measured, ...(recording && { recording }) };
  });
}
