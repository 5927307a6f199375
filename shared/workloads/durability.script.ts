import { currentTurn, type Script } from "../agent/script.ts";
import { hashText } from "../random.ts";
import { CLERK_SYSTEM_PROMPT, POST_TOOL } from "./durability.ts";

/** Its answer depends on all that it was shown, so a prompt that a resume changed shows in it. */
export const clerkScript: Script = (request) => {
  if (request.system !== CLERK_SYSTEM_PROMPT) return undefined;
  const { cue, results } = currentTurn(request);
  const entry = results.length + 1;
  if (entry > Number(/\d+/.exec(cue)?.[0] ?? 0)) {
    const shown = request.messages.map(({ role, text }) => `${role}: ${text}`).join("\n");
    return { text: `I posted ${results.length} entries. Their check sum is ${hashText(shown)}.` };
  }
  return { text: `Next is entry ${entry}.`, calls: [{ name: POST_TOOL, args: { entry } }] };
};
