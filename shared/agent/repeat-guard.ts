import { equalJson } from "../text/strings.ts";
import type { Decision } from "./loop.ts";
import type { ToolCall } from "./messages.ts";

export const REPEAT_NOTICE =
  "you have already made this call with the same arguments. " +
  "Use what it returned, try something different, or give your answer.";

/**
 * A `beforeTool` hook that lets an identical call run `times` times, and from then on tells the
 * model that it repeats itself. It remembers calls, so make one for each run.
 */
export function repeatGuard(times = 1): (call: Pick<ToolCall, "name">, args: unknown) => Decision {
  const allowed: unknown[] = [];
  return ({ name }, args) => {
    const call = { name, args };
    const before = allowed.filter((earlier) => equalJson(earlier, call)).length;
    if (before >= times) return { allow: false, reason: REPEAT_NOTICE };
    allowed.push(call);
    return { allow: true };
  };
}
