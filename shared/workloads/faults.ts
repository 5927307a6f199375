// The task of the faults suite: a few tool rounds, and an answer that is either right or wrong.
import { z } from "zod";
import { defineTool, type Tool } from "../agent/tools.ts";
import { hashText } from "../random.ts";

export const GATES_SYSTEM_PROMPT =
  "You report the codes of gates, and the shift on duty. Use your tools, and correct any call that fails.";
export const GATE_TOOL = "read_gate";
export const SHIFT_TOOL = "read_shift";

/** One call alone, and then two side by side. A call with no arguments comes third. */
export const GATE_ROUNDS = [["north gate"], ["east gate", "west gate"]] as const;
export const GATES: readonly string[] = GATE_ROUNDS.flat();
export const SHIFT = "shift";
export const GATES_PROMPT = `Report the codes of: ${GATES.join(", ")}. Then the ${SHIFT}.`;

/** What the tools return. The model has no other way to learn it. */
export function readingOf(subject: string, seed: number): string {
  return `The ${subject} reads ${hashText(`${seed} ${subject}`)}.`;
}

export function rightAnswer(seed: number): string {
  return [...GATES, SHIFT].map((subject) => readingOf(subject, seed)).join(" ");
}

/** Like most real tools, the first takes any text, so its schema cannot tell a cut-off name. */
export function gateTools(read: (subject: string, signal: AbortSignal) => Promise<string>): Tool[] {
  return [
    defineTool({
      name: GATE_TOOL,
      description: "Reads the code of one gate.",
      schema: z.object({ gate: z.string() }),
      run: ({ gate }, signal) => read(gate, signal),
    }),
    defineTool({
      name: SHIFT_TOOL,
      description: "Reads the number of the shift on duty.",
      schema: z.object({}),
      run: (_args, signal) => read(SHIFT, signal),
    }),
  ];
}
