import { formOf, noRecordings, type Suite } from "../suite.ts";
import { contextSection, contextTable, unmanaged } from "./section.ts";

const SCRIPTED = "A script dictates the reasoning, and what a summary keeps.";

export const contextSuite: Suite = {
  question:
    "When a task outgrows the window, what does each way of making room cost, and what does it lose?",
  check: noRecordings("context"),
  needs: (options) => [...formOf(options), "context"],
  // Loaded late, since the tokenizer would slow the start of every command.
  run: async (options) => (await import("./run.ts")).runContext(options),
  summary: (results) => [
    contextTable(results),
    unmanaged(results.rows),
    ...(results.provenance.source === "simulated" ? [SCRIPTED] : []),
  ],
  section: contextSection,
};
