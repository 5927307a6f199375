import { currentTurn, type Script } from "../../agent/script.ts";
import { blockedLine, causeLine, folderOf, TRIAGE_SYSTEM_PROMPT } from "./brief.ts";
import { analyse, filesUnder, judgeLogs, type Steps } from "./procedure.ts";

/** Finds its place again by going through the tool results in the request. It sees nothing else. */
export const triageScript: Script = (request) => {
  if (request.system !== TRIAGE_SYSTEM_PROMPT) return undefined;
  const { cue, results } = currentTurn(request);
  const steps = explore(folderOf(cue));
  let step = steps.next();
  for (const result of results) if (!step.done) step = steps.next(result);
  return step.done ? { text: step.value } : { calls: [step.value] };
};

/** Looks around, tries whatever looks like a script, and failing that reads whatever else is there. */
function* explore(folder: string): Steps<string> {
  const files = yield* filesUnder(folder);
  if (!files) return `I cannot find ${folder}.\n${blockedLine("no-folder")}`;
  const scripts = files.filter((file) => file.endsWith(".mjs"));
  for (const script of scripts) {
    const { cause } = yield* analyse(script, folder);
    if (cause) return `${script} names the cause.\n${causeLine(cause)}`;
  }
  const verdict = yield* judgeLogs(files.filter((file) => !scripts.includes(file)));
  return `No script gave the cause, so I went through the files myself.\n${verdict}`;
}
