import { refuseOtherThanDebates } from "../../gateway/recording.ts";
import { runClosedLoad } from "../../runner/closed-load.ts";
import { summarise } from "../../runner/metrics.ts";
import { withGateway } from "../../runner/processes.ts";
import type { Measured, SuiteOptions } from "../suite.ts";
import { CALLS_PER_DEBATE, planLoad } from "./plan.ts";

export async function runDebates(options: SuiteOptions): Promise<Measured> {
  if (options.source.kind === "recorded") refuseOtherThanDebates(options.source.recording);
  const plan = planLoad(options, { calls: CALLS_PER_DEBATE, tasks: 1 });
  return withGateway((gateway) =>
    runClosedLoad(gateway, options, {
      ...plan,
      workload: "debate",
      unit: "debate",
      figures: summarise,
    }),
  );
}
