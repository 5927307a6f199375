import { currentTurn, type Script } from "../agent/script.ts";
import { LOG_SYSTEM_PROMPT, PAGE_TOOL } from "./overhead.ts";

const FINDING =
  "Every move of the ship was entered with its berth, and the seals were whole at each check.";

/** Says a sentence and reads a page, as often as it was asked to, and then answers in a paragraph. */
export const auditScript: Script = (request) => {
  if (request.system !== LOG_SYSTEM_PROMPT) return undefined;
  const { cue, results } = currentTurn(request);
  const pages = Number(/\d+/.exec(cue)?.[0] ?? 0);
  const page = results.length + 1;
  if (page > pages) return { text: `I read ${pages} pages.${` ${FINDING}`.repeat(5)}` };
  return {
    text: `Nothing is amiss so far, so I will go on to page ${page}.`,
    calls: [{ name: PAGE_TOOL, args: { page, lookFor: "missing entries" } }],
  };
};
