import { bulletList, markdownText } from "../../report/markdown.ts";
import { parityFinding } from "../../report/rows.ts";
import { markdownTable, terminalTable } from "../../report/table.ts";
import type { Results } from "../../results/format.ts";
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
  unseen:
    "Faults that were added after the scripts and the scripted model were fixed. One model wrote both the contestants and these faults, so this is no blind test.",
};

export function triageSummary({ rows, provenance }: Results): string[] {
  return [
    terminalTable(totalsTable(rows)),
    ...bySet(rows).map(([set, inSet]) => `On the ${set} faults, ${gainFindings(inSet).conclusion}`),
    provenance.source === "live" ? LIVE : SCRIPTED,
  ];
}

export function triageSection({ rows, provenance, parity }: Results): string[] {
  const live = provenance.source === "live";
  const source = live ? `**Live.** ${LIVE}` : `**Simulated.** ${SCRIPTED}`;
  return [
    TASK,
    `${source} Replies are ${rows[0]?.params.stream ? "" : "not "}streamed.`,
    markdownTable(totalsTable(rows)),
    GRADING,
    ...parity.map((pair) => parityFinding(pair, "task")),
    ...bySet(rows).flatMap(([set, inSet]) => {
      const { steps, conclusion } = gainFindings(inSet);
      return [
        `### The ${markdownText(set)} faults`,
        SETS[set] ?? [],
        markdownTable(classTable(inSet)),
        steps.length > 0 ? bulletList(steps) : [],
        `${live ? "In this sample" : "As scripted"}, ${conclusion}`,
        set === "known" ? `${quotedFinding(inSet)}${live ? "" : SCRIPTED_SCORES}` : [],
      ].flat();
    }),
  ];
}
