// An open-ended request: the model chooses the tools, and decides when it has enough.
import type { Loop, RunOptions, RunResult } from "../../agent/loop.ts";
import { userMessage } from "../../agent/messages.ts";
import { repeatGuard } from "../../agent/repeat-guard.ts";
import { type Descriptions, shoppingTools } from "./tools.ts";
import { requestOf, type Wish } from "./wishes.ts";

export const ROLE = `You help a customer to shop, with the tools that you are given.

End your answer with one line, in one of two forms, with nothing else on it. Use the second if no offer meets the request.
Recommendation: <the id of one offer>
Recommendation: none`;

export const STOP_INSTRUCTION =
  "As soon as you know which offer is best, or that none fits, stop calling tools and answer.";

/** Twice what the longest wish needs. A run that meets this limit is a runaway. */
export const MAX_STEPS = 12;

export interface Setup {
  readonly stopInstruction: "present" | "absent";
  readonly descriptions: Descriptions;
  readonly guard: "off" | "on";
}

export interface Errand extends Setup {
  readonly id: string;
  readonly wish: Wish;
}

export function goShopping(
  loop: Loop,
  errand: Errand,
  options: Omit<RunOptions, "beforeTool">,
): Promise<RunResult> {
  const { id, wish, stopInstruction, descriptions, guard } = errand;
  const agent = loop.agent({
    system: stopInstruction === "present" ? `${ROLE}\n\n${STOP_INSTRUCTION}` : ROLE,
    tools: shoppingTools(descriptions),
  });
  return agent.run({
    ...options,
    key: `${id}/shopping`,
    messages: [userMessage(requestOf(wish))],
    limits: { maxSteps: MAX_STEPS, ...options.limits },
    beforeTool: guard === "on" ? repeatGuard() : undefined,
  });
}
