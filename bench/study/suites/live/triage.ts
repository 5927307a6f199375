// The triage suite with a real model choosing each step, and results of its own.
import { type TriageTask, triageTasks } from "../../../../shared/workloads/triage/tasks.ts";
import { markdownCode } from "../../../core/markdown.ts";
import type { Results } from "../../../core/results.ts";
import { total } from "../../../core/rows.ts";
import type { Section } from "../../../core/section.ts";
import { rateText } from "../../../suites/sentences.ts";
import type { Suite } from "../../../suites/suite.ts";
import { runTriage, triageSuite, triageWork } from "../triage/index.ts";
import { evidenceLabel, liveOnly, SAMPLES } from "./plan.ts";

const PLAN = {
  module: import.meta.url,
  tasks: (options: { seed: number; quick: boolean }): TriageTask[] =>
    triageTasks(options).filter(({ set }) => set === SAMPLES.triageSet),
};

export const prepare = triageWork(PLAN);

export const liveTriageSuite: Suite = {
  ...triageSuite,
  name: "live-triage",
  speaksResponses: true,
  ...liveOnly("live-triage", triageSuite.check),
  question: "When a real model chooses the next step, does it find more causes than a script?",
  run: (options) => runTriage(options, PLAN),
  summary: (results) => [
    ...triageSuite.summary(results),
    rightAnswers(results),
    evidenceLabel(results),
  ],
  section(results): Section {
    const usual = triageSuite.section(results);
    return {
      ...usual,
      setting: `${usual.setting} ${evidenceLabel(results)}`,
      findings: [rightAnswers(results)],
      limits: [
        ...usual.limits,
        "Intervals are Wilson's 95%. Tasks of one class are alike, so they are too narrow.",
      ],
    };
  },
};

function rightAnswers({ rows }: Results): string {
  const scores = [...Map.groupBy(rows, ({ loop }) => loop)].map(
    ([loop, own]) =>
      `${markdownCode(loop)} ${rateText(total(own, "solved", "explained"), total(own, "runs"))}`,
  );
  return `The right answers are: ${scores.join("; ")}.`;
}
