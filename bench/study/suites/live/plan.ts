// The sample sizes of the live suites. They were fixed before the published run, so that the three
// take about an hour in all with a small model on two cores.
import { BUNDLED_MOTIONS } from "../../../../shared/debate/motions.ts";
import { InputError } from "../../../../shared/input-error.ts";
import { hasChinese } from "../../../../shared/text/strings.ts";
import { markdownCode } from "../../../core/markdown.ts";
import type { Results } from "../../../core/results.ts";
import type { Suite } from "../../../suites/suite.ts";

export const SAMPLES = {
  /** Each loop holds one debate in a round. */
  rounds: 4,
  /** Each trial of pressure is played with the anchors and without. */
  pressureTrials: 8,
  /** Each of these trials has two hearings. */
  hearingTrials: 8,
  /** This set of tasks is played once on each loop. */
  triageSet: "known",
};

/** The smallest models know only English. */
export const ENGLISH_MOTIONS = BUNDLED_MOTIONS.filter((motion) => !hasChinese(motion));

/** The parts that each live suite has. `check` is that of the suite that it is a form of. */
export function liveOnly(
  name: string,
  check?: Suite["check"],
): Pick<Suite, "command" | "check" | "leftOut"> {
  return {
    command: `loop-bench run --suite ${name} --local`,
    leftOut: () => "it needs a real model",
    check(options): void {
      if (options.source.kind !== "live") {
        throw new InputError(
          `the ${name} suite needs a real model. Add --local, --live or --base-url.`,
        );
      }
      check?.(options);
    },
  };
}

export function evidenceLabel({ provenance }: Results): string {
  return `These figures are evidence about ${markdownCode(provenance.model)} only, and about no other model.`;
}
