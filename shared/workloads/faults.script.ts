import type { Script } from "../agent/script.ts";
import { GATE_ROUNDS, GATE_TOOL, GATES, GATES_SYSTEM_PROMPT, SHIFT, SHIFT_TOOL } from "./faults.ts";

/**
 * Asks for whatever no tool result has told it yet, and then answers. It thus corrects any failed
 * call, however the loop words the failure.
 */
export const gatesScript: Script = ({ system, messages }) => {
  if (system !== GATES_SYSTEM_PROMPT) return undefined;
  const results = messages.flatMap(({ role, text }) => (role === "tool" ? text : [])).join("\n");
  const reading = (subject: string): string | undefined =>
    new RegExp(`^The ${subject} reads \\d+\\.`, "m").exec(results)?.[0];

  for (const round of GATE_ROUNDS) {
    const unread = round.filter((gate) => !reading(gate));
    if (unread.length > 0)
      return { calls: unread.map((gate) => ({ name: GATE_TOOL, args: { gate } })) };
  }
  if (!reading(SHIFT)) return { calls: [{ name: SHIFT_TOOL, args: {} }] };
  return { text: [...GATES, SHIFT].map(reading).join(" ") };
};
