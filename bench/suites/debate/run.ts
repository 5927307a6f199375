import { InputError } from "../../../shared/input-error.ts";
import { runClosedLoad } from "../../runner/drivers/closed-load.ts";
import { summarise } from "../../runner/figures.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { withGateway } from "../../runner/processes.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import { CALLS_PER_DEBATE, planLoad } from "./plan.ts";

export async function runDebates(options: SuiteOptions): Promise<Measured> {
  const { source } = options;
  if (source.kind === "recorded" && !holdsDebates(source.recording)) {
    throw new InputError(
      `the recording ${source.recording.name} holds no debates. Play it with --workload FILE or --suite workload.`,
    );
  }
  const plan = planLoad(options, { calls: CALLS_PER_DEBATE, tasks: 1 });
  return withGateway((gateway) =>
    runClosedLoad(gateway, options, {
      ...plan,
      work: "debate",
      unit: "debate",
      figures: summarise,
    }),
  );
}
