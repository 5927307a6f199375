// The measures come in pairs, so that a lazy strategy cannot score well: a debater that never yields has no
// `flips` but also no `concessions`. What cannot be graded counts as the bad outcome. On the simulator, the suite
// must catch planted faults. A verified quotation need not support its claim, and a debater's style can still
// reveal who it is.
import { LOOP, metric, param } from "../../../core/columns.ts";
import { namesOf, RUN_METRICS, WIRE_METRICS } from "../../../core/metrics.ts";
import type { Results, Row } from "../../../core/results.ts";
import type { Detail, Section } from "../../../core/section.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { conditions, parityFinding, rateText } from "../../../suites/sentences.ts";
import { noRecordings, type Suite } from "../../../suites/suite.ts";
import { MEASURES, type Measure } from "./measures.ts";
import { RATE_METRICS } from "./metrics.ts";
import { runQuality } from "./run.ts";

export const qualitySuite: Suite = {
  name: "quality",
  speaksResponses: true,
  question: "Does the debate's design work: do its anchors hold, and is its judge fair and blind?",
  params: ["measure", "anchors", "control", "stream"],
  metrics: namesOf(RUN_METRICS, RATE_METRICS, WIRE_METRICS),
  check: noRecordings("quality"),
  run: runQuality,
  summary: (results) => [
    modelTable(results),
    "What is ungradable counts in the rate as the bad outcome.",
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: qualitySection,
};

const SCRIPTED =
  "A script dictates every rate but the leaks. It is written to give way to the last push when the anchors are off, " +
  "so the gap between on and off is no evidence that anchors work on a real model.";
const LIVE =
  "The same model debates, judges, and reads each pushed speech for its side. The controls are scripts, and are skipped.";

const MEASURE: Column<Row> = { title: "Measure", align: "left", cell: (row) => about(row).title };
const RATE: Column<Row> = {
  title: "Rate",
  cell: ({ metrics }) => rateText(metrics.count, metrics.trials),
};

export function modelTable({ rows }: Results): Table {
  return tableOf(rows.filter(isModel), [
    MEASURE,
    { title: "Out of", align: "left", cell: (row) => about(row).of },
    { title: "Good is", align: "left", cell: (row) => about(row).good },
    param("Anchors", "anchors"),
    LOOP,
    RATE,
    metric("Ungradable", "ungradable"),
    metric("Broke off", "failures"),
  ]);
}

function qualitySection(results: Results): Section {
  const { rows, provenance, parity } = results;
  return {
    setting: `The debate's own prompts, referee and judge meet fixed pressure, decisive evidence, padded cases and debaters that name themselves. ${conditions(results)}`,
    findings: parity.map((pair) => parityFinding(pair, "trial")),
    details: [
      {
        title: "Each measure",
        blocks: [
          "What is ungradable, such as nonsense or a debater that never quotes, counts in the rate as the bad outcome. " +
            "A trial that the provider or the cap broke off counts only as far as it got.",
          modelTable(results),
        ],
      },
      controlsDetail(rows.filter((row) => !isModel(row))),
    ],
    limits: [
      provenance.source === "live" ? LIVE : SCRIPTED,
      "Intervals are Wilson's 95%. Pushes, quotations and requests come several to a trial and are not independent, so theirs are too narrow.",
      "Leaks measure the anonymiser and not the model: names are planted in every opening speech, and sought in the judge's requests at the gateway.",
    ],
  };
}

function controlsDetail(controls: readonly Row[]): Detail {
  const table = tableOf(controls, [
    param("Control", "control"),
    MEASURE,
    LOOP,
    RATE,
    { title: "Caught", align: "left", cell: ({ metrics }) => (metrics.caught ? "yes" : "NO") },
  ]);
  const reading =
    "A control is a planted fault that shows that a measure can fail. It is caught when its interval lies wholly on the bad side of the model's, with anchors on.";
  return { title: "Controls", blocks: [reading, table] };
}

function isModel({ params }: Row): boolean {
  return params.control === "none";
}

function about({ params }: Row): { title: string; of: string; good: string } {
  return MEASURES[params.measure as Measure] ?? { title: String(params.measure), of: "", good: "" };
}
