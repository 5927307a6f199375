// What was said in a step, without what depends on the clock or the provider: times, tokens and ids.
import { figure } from "../../core/numbers.ts";
import type { TraceLine } from "../format.ts";
import { linesOf, type Step } from "./steps.ts";

export interface Entry {
  readonly label: string;
  readonly text: string;
  /** Long, and seldom what a reader came for. */
  readonly folded?: boolean;
}

export function entriesOf(step: Step): Entry[] {
  return step.lines.flatMap((line) => entriesIn(line, step));
}

function entriesIn(line: TraceLine, step: Step): Entry[] {
  switch (line.type) {
    case "start":
      return [
        { label: "System prompt", text: line.system, folded: true },
        ...line.messages.map(({ role, text }) => ({ label: `Message from the ${role}`, text })),
      ];
    case "reply": {
      const { text, toolCalls } = line.message;
      const label = line.cutOff ? "Reply, cut off at the output limit" : "Reply";
      const results = linesOf(step, "tool_result").map(({ message }) => message);
      // Tools finish in any order, so each result is put after its call.
      const calls = toolCalls.flatMap((call) => [
        { label: "Tool call", text: `${call.name} ${call.unreadable ?? call.arguments}` },
        ...results
          .filter(({ callId }) => callId === call.id)
          .map(({ isError, text }) => ({ label: isError ? "Tool error" : "Tool result", text })),
      ]);
      return text || calls.length === 0 ? [{ label, text }, ...calls] : calls;
    }
    case "compaction": {
      const { strategy, cause, tokensBefore, tokensAfter } = line;
      const sizes = `from about ${figure(tokensBefore)} to ${figure(tokensAfter)} tokens`;
      return [{ label: "History shortened", text: `${strategy} on ${cause}, ${sizes}` }];
    }
    case "end":
      if (line.stop === "answer") return [];
      return [{ label: "Stop", text: line.error ? `${line.stop}: ${line.error}` : line.stop }];
    default:
      return [];
  }
}
