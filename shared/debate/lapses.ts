// What a weak model does wrong in a debate. docs/debate.md states the outcome of each lapse.
import type { AgentEvent } from "../agent/events.ts";
import type { RunResult } from "../agent/loop.ts";
import { brokenReply, httpError } from "../model/errors.ts";

/** In the order in which they are shown. One reply can count under several. */
export const LAPSE_TITLES = {
  badArguments: "Tool calls with bad arguments",
  unknownTools: "Calls of an unknown tool",
  callsAsText: "Turns with a tool call written as text",
  unsearchedSpeeches: "Speeches without a search",
  stepCaps: "Runs that reached the step cap",
  emptyReplies: "Empty replies",
  unparsedReplies: "Replies that the server could not parse",
  cutOffSpeeches: "Speeches cut off at the output limit",
  thinkingReplies: "Replies with thinking in their text",
  unverifiedQuotes: "Unverified quotations",
  fullContexts: "Prompts too long for the context",
  forfeitedTurns: "Forfeited turns",
  repairedBallots: "Ballots valid only after a repair",
  invalidBallots: "Invalid ballots",
  splitBallots: "Debates whose ballots disagree",
  missingVerdicts: "Debates without a verdict",
} as const;

export type Lapse = keyof typeof LAPSE_TITLES;

/** How often each lapse occurred. */
export type Lapses = Record<Lapse, number>;

export const LAPSES = Object.keys(LAPSE_TITLES) as readonly Lapse[];

const NONE = Object.fromEntries(LAPSES.map((lapse) => [lapse, 0])) as Lapses;

/** With no counts given, every lapse is zero. */
export function sumLapses(counts: readonly Partial<Lapses>[] = []): Lapses {
  const total = { ...NONE };
  for (const one of counts) for (const lapse of LAPSES) total[lapse] += one[lapse] ?? 0;
  return total;
}

const EMPTY = ["it was empty", "its tool call is missing"].map((why) => brokenReply(why).message);
/** llama.cpp answers with status 500 when the model's output does not fit its chat format. */
const UNPARSED =
  /failed to parse (?:input at pos|tool call arguments)|output that does not match the expected/i;

/** The lapse behind a failed call, unless the provider is at fault. A run gives only the cause's text. */
function lapseBehind(cause: string): Lapse | undefined {
  if (EMPTY.includes(cause)) return "emptyReplies";
  if (UNPARSED.test(cause)) return "unparsedReplies";
  return httpError(400, {}, cause).kind === "overflow" ? "fullContexts" : undefined;
}

/** The lapse that left a run without a reply. Any other such ending ends the debate too. */
export function endingLapse({ stop, text, error = "" }: RunResult): Lapse | undefined {
  if (stop === "max_steps") return "stepCaps";
  if (stop === "error") return lapseBehind(error);
  return (stop === "answer" || stop === "truncated") && !text.trim() ? "emptyReplies" : undefined;
}

/** The lapse that made the loop try a call again. */
export function retriedLapse(event: AgentEvent): Lapse | undefined {
  return event.type === "retry" ? lapseBehind(event.reason) : undefined;
}
