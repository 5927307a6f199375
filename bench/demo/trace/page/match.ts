// Puts the steps of two traces side by side: by agent run, and by place within that run.

import { equalJson } from "../../../../shared/text/strings.ts";
import { figure } from "../../../core/numbers.ts";
import type { TraceLine } from "../format.ts";
import type { Column } from "./side.ts";
import { type Entry, linesOf, type Step } from "./steps.ts";

export interface Row {
  readonly id: string;
  readonly run: string;
  readonly number: number;
  /** There is a step for each side. It is undefined where a side has no such step. */
  readonly steps: readonly (Step | undefined)[];
  /** The first entry of each side that is not the other's. */
  readonly difference?: readonly (Entry | undefined)[];
}

export function matchSteps(sides: readonly Column[]): Row[] {
  const byRun = sides.map(({ steps }) => Map.groupBy(steps, ({ run }) => run));
  return inOrder(byRun.map((runs) => [...runs.keys()])).flatMap((run, place) => {
    const own = byRun.map((runs) => runs.get(run) ?? []);
    return Array.from({ length: Math.max(...own.map(({ length }) => length)) }, (_, index) => {
      const steps = own.map((all) => all[index]);
      const id = `step-${place + 1}-${index + 1}`;
      return { id, run, number: index + 1, steps, difference: differenceIn(steps) };
    });
  });
}

/** A run that only one trace has, such as a repaired ballot, goes before the next that both have. */
function inOrder([first = [], second = []]: readonly string[][]): string[] {
  const runs = [...first];
  for (const [index, run] of second.entries()) {
    if (runs.includes(run)) continue;
    const next = second.slice(index).find((later) => runs.includes(later));
    runs.splice(next === undefined ? runs.length : runs.indexOf(next), 0, run);
  }
  return runs;
}

function differenceIn(steps: Row["steps"]): Row["difference"] {
  const [a = [], b] = steps.map((step) => (step ? entriesOf(step) : []));
  if (!b) return undefined;
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    if (!equalJson(a[at], b[at])) return [a[at], b[at]];
  }
  return steps.includes(undefined) ? [undefined, undefined] : undefined;
}

export function entriesOf(step: Step): readonly Entry[] {
  return step.entries ?? step.lines.flatMap((line) => entriesIn(line, step));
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
