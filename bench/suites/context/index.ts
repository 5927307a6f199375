// A task that outgrows the window: what does each way of making room cost, and what does it lose?
import { InputError } from "../../../shared/input-error.ts";
import { terminalTable } from "../../report/table.ts";
import type { Suite } from "../suite.ts";
import { contextSection, contextTable, unmanaged } from "./section.ts";

const SCRIPTED = "A script dictates the reasoning, and what a summary keeps.";

export const contextSuite: Suite = {
  check({ source }): void {
    if (source.kind === "recorded" || (source.kind === "live" && source.live.record)) {
      throw new InputError(
        "recordings hold debates, and not the context suite's task. Leave out --record and --recording, or choose another --suite.",
      );
    }
  },
  // Loaded late, since the tokenizer would slow the start of every command.
  run: async (options) => (await import("./run.ts")).runContext(options),
  summary: (results) => [
    terminalTable(contextTable(results)),
    unmanaged(results.rows),
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: contextSection,
};
