import { InputError } from "../../../shared/input-error.ts";
import { namesOf } from "../../core/metrics.ts";
import { runClosedLoad } from "../../runner/drivers/closed-load.ts";
import { summarise } from "../../runner/figures.ts";
import type { Measured, SuiteOptions } from "../../runner/options.ts";
import { withGateway } from "../../runner/processes.ts";
import { holdsDebates } from "../../traffic/recording.ts";
import type { Suite } from "../suite.ts";
import { CALLS_PER_DEBATE, planLoad } from "./plan.ts";
import { debateSection, summaryTable } from "./view.ts";

export const debateSuite: Suite = {
  question: "How much slower is the same debate on one loop than on another, as more run at once?",
  params: ["profile", "concurrency", "stream"],
  metrics: namesOf(summarise([]).metrics),
  run: runDebates,
  summary: ({ rows }) => [summaryTable(rows)],
  section: debateSection,
};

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
