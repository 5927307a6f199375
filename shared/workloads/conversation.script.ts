import { currentTurn, type Script } from "../agent/script.ts";
import { searchFor, sentencesOf } from "../tools/search.script.ts";
import { readPassages } from "../tools/search.ts";
import { CUES, LIBRARIAN, READ_TOOL } from "./conversation.ts";

/** Searches or reads when asked to, and otherwise goes on about the latest passage. */
export const conversationScript: Script = (request) => {
  if (!request.system.includes(LIBRARIAN)) return undefined;
  const { cue, results } = currentTurn(request);
  if (results.length > 0) {
    const findings = results
      .flatMap(readPassages)
      .map((passage) => `- ${sentencesOf(passage)[0]} [${passage.id}]`);
    return { text: ["Here is what the library holds:", ...findings].join("\n") };
  }

  const subject = cue.split(CUES.search)[1];
  if (subject) return searchFor(request, [subject]);
  const ids = cue.split(CUES.read)[1]?.split(" ");
  if (ids) return { calls: ids.map((id) => ({ name: READ_TOOL, args: { id } })) };

  const result = request.messages.findLast(({ role }) => role === "tool");
  const latest = readPassages(result?.text ?? "").at(-1);
  if (!latest) return { text: "We have not read a passage yet." };
  return { text: `It goes on: ${sentencesOf(latest).slice(1).join(" ")} [${latest.id}]` };
};
