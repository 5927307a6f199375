// Who should choose the next step: a script, or the model? And does the framework matter to that?
import { InputError } from "../../../shared/input-error.ts";
import { GRADES } from "../../../shared/workloads/triage/grade.ts";
import type { Suite } from "../suite.ts";
import { triageSection, triageSummary } from "./section.ts";

export const triageSuite: Suite = {
  params: ["set", "class", "stream"],
  metrics: [
    "runs",
    ...GRADES,
    "failures",
    "toolCalls",
    "modelCalls",
    "inputTokens",
    "outputTokens",
    "cacheReadTokens",
    "cacheWriteTokens",
    "cacheHitRate",
    "cost",
  ],
  check({ source }): void {
    if (source.kind === "recorded" || (source.kind === "live" && source.live.record)) {
      throw new InputError(
        "recordings hold debates, and not the triage suite's tasks. Leave out --record and --recording, or choose another --suite.",
      );
    }
  },
  // Loaded late, since the tokenizer would slow the start of every command.
  run: async (options) => (await import("./run.ts")).runTriage(options),
  summary: triageSummary,
  section: triageSection,
};
