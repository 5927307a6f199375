// What a weak model does wrong in a debate. docs/debate.md says how the debate goes on.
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
/** Stock LangGraph's guard has words of its own, and tries a call again that it cannot read. */
const STOCK = { empty: "The reply is empty.", unreadable: "A tool call is unreadable." };
/** llama.cpp answers with status 500 when the model's output does not fit its chat format. */
const UNPARSED = /Failed to parse (?:input at pos|tool call arguments)|Invalid diff: /;
/** llama.cpp's words for a full context, beside those on which a loop shortens the history. */
const FULL = /Context size has been exceeded|larger than the max context size/;

/** The lapse behind a failed call, unless the provider is at fault. A run gives only the cause's text. */
export function lapseBehind(cause: string): Lapse | undefined {
  if ([...EMPTY, STOCK.empty].some((text) => cause.includes(text))) return "emptyReplies";
  if (cause.includes(STOCK.unreadable)) return "badArguments";
  if (UNPARSED.test(cause)) return "unparsedReplies";
  const isFull = FULL.test(cause) || httpError(400, {}, cause).kind === "overflow";
  return isFull ? "fullContexts" : undefined;
}
