import { InputError } from "../../../shared/input-error.ts";
import { statInput } from "../../../shared/text/files.ts";
import { holdsDebates } from "../../gateway/recording.ts";
import { whereTyped } from "../../user-path.ts";
import { legendFor, summaryTable } from "../debate/tables.ts";
import type { Suite, SuiteOptions } from "../suite.ts";
import { figuresOf } from "./rows.ts";
import { workloadSection } from "./section.ts";

export const workloadSuite: Suite = {
  question: "On your own task, what does each loop cost in time, CPU, memory and tokens?",
  params: ["workload", "profile", "concurrency", "stream"],
  metrics: Object.keys(figuresOf([], 1).metrics),
  command: "loop-bench run --workload FILE",
  check,
  leftOut: ({ workload }) => (workload ? undefined : "it needs --workload FILE"),
  run: async (options) => (await import("./run.ts")).runWorkload(options),
  summary: ({ rows }) => [{ ...summaryTable(rows), notes: legendFor(rows, 95) }],
  section: workloadSection,
};

function check({ workload, source }: SuiteOptions): void {
  const recording = source.kind === "recorded" ? source.recording : undefined;
  if (recording && holdsDebates(recording)) {
    throw new InputError(
      `the recording ${recording.name} holds debates. Play it with --suite debate, and no --workload.`,
    );
  }
  const [first] = recording?.runs ?? [];
  if (workload !== undefined) statInput(whereTyped(workload), "workload file");
  else if (!first?.task) {
    const which = first?.workload ? `, such as the ${first.workload} that was recorded` : "";
    throw new InputError(
      `the workload suite needs a workload file${which}. Name it with --workload, or as a budget's "workload".`,
    );
  }
}
