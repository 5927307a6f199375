// What a loop may declare that it can do. A suite or a check that needs more is "not supported".
import type { CreateLoop } from "./loop.ts";

/** Each with the words that follow "needs" in a message. */
export const ABILITIES = {
  plain: "replies that are not streamed",
  stream: "streamed replies",
  responses: "OpenAI's Responses API",
  breakpoints: "cache breakpoints",
  beforeTool: "a hook before each tool",
  context: "a context budget",
  ownSummaries: "a summariser of its own",
  resume: "saved runs",
  graphs: "a graph engine",
  parallelCalls: "several calls in one reply, and text beside them",
  truncation: "word of a reply that was cut off",
  costCap: "a cost cap",
  retryPolicy: "the shared retry policy, and its wording of failures",
  toolPolicy: "the shared limits on tools, and their wording of errors",
  dialects: "replies in any provider's dialect, passed back unchanged",
  exactEvents: "each event as it happens, and nothing new after an abort",
} as const;

export type Ability = keyof typeof ABILITIES;

/** Of a loop that declares none. */
export const BASIC_ABILITIES: readonly Ability[] = ["plain"];

/** What the file of a loop exports. */
export interface LoopModule {
  readonly createLoop: CreateLoop;
  readonly abilities?: readonly Ability[];
}
