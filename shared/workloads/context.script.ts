import { SUMMARY_REQUEST } from "../agent/context.ts";
import { currentTurn, type Script } from "../agent/script.ts";
import { FINAL_QUESTION, REPORT_TOOL, WATCH_SYSTEM_PROMPT } from "./context.ts";

const FACT = /The access code of the [a-z ]+ is \d+\./g;
const QUOTED_REPORT = /Report of day \d+\nThe \w+ brought /;

/**
 * Thinks before each reply, and repeats a fact only when it is asked to. Its summary keeps every
 * fact that it is shown, which no real model promises.
 */
export const watchScript: Script = (request) => {
  const { cue, results } = currentTurn(request);
  // A framework's own summariser sends the history, as messages or as one text, with none of the agent's tools.
  const isTranscript =
    request.tools.length === 0 && request.messages.some(({ text }) => QUOTED_REPORT.test(text));
  if (request.system !== WATCH_SYSTEM_PROMPT && !isTranscript) return undefined;
  if (isTranscript || cue.startsWith(SUMMARY_REQUEST) || cue === FINAL_QUESTION) {
    const facts = new Set(request.messages.flatMap(({ text }) => text.match(FACT) ?? []));
    const known = facts.size > 0 ? [...facts].join(" ") : "I have no access code on record.";
    return { text: `I have read the harbour's report on each day so far. ${known}` };
  }

  const day = /Day (\d+)\./.exec(cue)?.[1];
  const [report] = results;
  if (report === undefined) {
    return {
      reasoning: `This is day ${day} of the watch. I have not seen today's report, and cannot say how the day went without it. I should call the tool once, read what it returns, and note any access code without repeating it.`,
      calls: [{ name: REPORT_TOOL, args: { purpose: `the watch of day ${day}` } }],
    };
  }
  const ships = report.split("\n").filter((line) => line.includes(" tonnes "));
  return {
    reasoning: `Let me go through the movements that stand out. ${ships.slice(0, 4).join(" ")} None of that needs action, so one sentence will do.`,
    text: `On day ${day} the harbour handled ${ships.length} ships.`,
  };
};
