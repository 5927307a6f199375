import { bulletList, markdownText } from "../../core/markdown.ts";
import type { Results } from "../../core/results.ts";
import type { Block, Section } from "../../core/section.ts";
import { conditions, parityFinding } from "../sentences.ts";
import { gainFindings, quotedFinding } from "./findings.ts";
import { bySet, classTable, totalsTable } from "./tables.ts";

const TASK =
  "Each contestant must find the planted cause of an outage in a real folder, with the same tools to list, read and run. " +
  "`fixed-script` runs one entry point and knows its exit codes. `branching-script` has a branch for each known fault. In a loop, the model chooses each step.";
const GRADING =
  "An answer is right if it names the cause (solved), or the true reason why none can be found (explained). " +
  "It is wrong if it names another cause, or hedges on one. All else has failed. Calls and tokens are means per task.";
const SCRIPTED =
  "A script plays the model, and dictates the loops' scores. They test the machinery, and are no evidence about real models.";
const SCRIPTED_SCORES = " Our loops' scores are scripted.";
const LIVE =
  "Each task is played once on each loop, so a small difference may be chance. The tasks of a class are variations of one fault.";

const SETS: Readonly<Record<string, string>> = {
  known: "The faults that the branching script and the scripted model were written for.",
  unseen: "Faults that were added after the scripts and the scripted model were fixed.",
};

export function triageSummary({ rows, provenance }: Results): Block[] {
  return [
    totalsTable(rows),
    ...bySet(rows).map(([set, inSet]) => `On the ${set} faults, ${gainFindings(inSet).conclusion}`),
    provenance.source === "live" ? LIVE : SCRIPTED,
  ];
}

export function triageSection(results: Results): Section {
  const { rows, provenance, parity } = results;
  const live = provenance.source === "live";
  return {
    setting: `${TASK} ${conditions(results)}`,
    findings: [
      ...bySet(rows).map(
        ([set, inSet]) =>
          `On the ${markdownText(set)} faults, ${live ? "in this sample" : "as scripted"}, ${gainFindings(inSet).conclusion}`,
      ),
      ...parity.map((pair) => parityFinding(pair, "task")),
    ],
    table: { ...totalsTable(rows), notes: [GRADING] },
    details: bySet(rows).map(([set, inSet]) => ({
      title: `The ${set} faults`,
      blocks: [
        SETS[set] ?? [],
        classTable(inSet),
        bulletList(gainFindings(inSet).steps) || [],
        set === "known" ? `${quotedFinding(inSet)}${live ? "" : SCRIPTED_SCORES}` : [],
      ].flat(),
    })),
    limits: [
      live ? LIVE : SCRIPTED,
      "One model wrote both the contestants and the unseen faults, so those are no blind test.",
    ],
  };
}
