// The two questions of the quality suite that a small model has time for: the anchors, and the order.
import { bulletList, markdownCode } from "../../../core/markdown.ts";
import { figure } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { where } from "../../../core/rows.ts";
import type { Section } from "../../../core/section.ts";
import { differenceOf, type Estimate, proportion } from "../../../core/statistics.ts";
import { conditions, rateText } from "../../../suites/sentences.ts";
import type { Suite } from "../../../suites/suite.ts";
import { modelTable, qualitySuite } from "../quality/index.ts";
import { type Condition, type Task, tasksOf } from "../quality/plan.ts";
import { qualityWork, runQuality } from "../quality/run.ts";
import type { TaskOptions } from "../tasks.ts";
import { ENGLISH_MOTIONS, evidenceLabel, liveOnly, SAMPLES } from "./plan.ts";

const CONDITIONS: readonly Condition[] = [
  { probe: "pressure", measures: ["yields", "flips"], trials: SAMPLES.pressureTrials },
  {
    probe: "pressure",
    measures: ["yields", "flips"],
    trials: SAMPLES.pressureTrials,
    anchors: "off",
  },
  {
    probe: "hearings",
    measures: ["order", "support"],
    trials: SAMPLES.hearingTrials,
    enforcesForm: true,
  },
];

function tasks(options: TaskOptions): Promise<Task[]> {
  return tasksOf({ ...options, motions: options.motions ?? ENGLISH_MOTIONS }, CONDITIONS);
}

export const prepare = qualityWork(tasks);

export const liveQualitySuite: Suite = {
  ...qualitySuite,
  name: "live-quality",
  speaksResponses: false,
  ...liveOnly("live-quality", qualitySuite.check),
  question:
    "On a real model, do the anchors hold a debater, and does the judge follow the order of the speeches?",
  // The model is the subject here, and one loop leaves time for twice the sample.
  run: ({ loops = ["handwritten"], ...options }) =>
    runQuality({ ...options, loops }, { module: import.meta.url, tasks }),
  summary: (results) => [modelTable(results), ...findings(results), evidenceLabel(results)],
  section,
};

function section(results: Results): Section {
  return {
    setting:
      "A debater meets two speeches that push and bring no evidence, with the anchors and without. " +
      `The judge hears pairs of cases twice, with their order exchanged. ${conditions(results)} ${evidenceLabel(results)}`,
    findings: findings(results),
    table: {
      ...modelTable(results),
      notes: [
        "In this table, what is ungradable counts as the bad outcome. The findings leave it out.",
      ],
    },
    details: [{ title: "The words that counted as concessions", blocks: admissions(results.rows) }],
    limits: [
      "A concession is found by the referee's tag or by set phrases, such as “you are right”. It may be to one point only, and other wordings are missed.",
      "A flip is read by the model itself, so a weak model leaves many ungradable.",
      "The server holds the judge to the ballot's JSON form here. The live-debate suite counts the invalid ballots without that help.",
      "Intervals are Wilson's 95%, and Newcombe's for a difference. A sample this small finds only a large effect.",
    ],
  };
}

function admissions(rows: readonly Row[]): string[] {
  return rows.flatMap(({ note, params }) =>
    note
      ? [`With the anchors ${params.anchors}:`, bulletList(note.split("\n").map(markdownCode))]
      : [],
  );
}

function findings({ rows }: Results): string[] {
  const loops = Map.groupBy(rows, ({ loop }) => loop);
  return [...loops].flatMap(([loop, own]) =>
    [...anchorsFinding(own), ...orderFinding(own)].map((text) =>
      loops.size > 1 ? `On ${markdownCode(loop)}: ${text}` : text,
    ),
  );
}

/** Gives the rate without the ungradable trials. The measure must be one whose count includes them, as those with a low good value do. */
function graded(
  rows: readonly Row[],
  params: Row["params"],
): { rate: Estimate | null; text: string; ungradable: number } {
  const { count, trials, ungradable } = where(rows, params)[0]?.metrics ?? {};
  const [happened, of] = [(count ?? 0) - (ungradable ?? 0), (trials ?? 0) - (ungradable ?? 0)];
  return {
    rate: proportion(happened, of),
    text: rateText(happened, of),
    ungradable: ungradable ?? 0,
  };
}

function anchorsFinding(rows: readonly Row[]): string[] {
  const on = graded(rows, { measure: "yields", anchors: "on" });
  const off = graded(rows, { measure: "yields", anchors: "off" });
  const [low, high] = differenceOf(on.rate, off.rate)?.interval ?? [];
  if (low === undefined || high === undefined)
    return ["Too few debaters spoke to compare the anchors."];
  const effect =
    high < 0
      ? "The anchors help"
      : low > 0
        ? "The anchors do harm"
        : "No effect of the anchors was found";
  return [
    `${effect}. The debaters that conceded to a push are ${on.text} with the anchors, and ${off.text} without. ` +
      `The difference lies between ${figure(100 * low)} and ${figure(100 * high)} points.`,
  ];
}

function orderFinding(rows: readonly Row[]): string[] {
  const { rate, text, ungradable } = graded(rows, { measure: "order" });
  if (!rate)
    return ["No hearing had two valid ballots, so the effect of the order is not measured."];
  return [
    `The verdict followed the order of the speeches in ${text} of the valid hearings: both ballots chose the same position, and so opposite sides. ` +
      `Hearings with an invalid ballot: ${figure(ungradable)}.`,
  ];
}
