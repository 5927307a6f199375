// Puts the steps of two traces side by side: by agent run, and by place within that run.
import { equalJson } from "../../../shared/text/strings.ts";
import { type Entry, entriesOf } from "./entries.ts";
import type { Side } from "./side.ts";
import type { Step } from "./steps.ts";

export interface Row {
  readonly id: string;
  readonly run: string;
  readonly number: number;
  /** One for each side. Undefined where a side has no such step. */
  readonly steps: readonly (Step | undefined)[];
  /** The first entry of each side that is not the other's. */
  readonly difference?: readonly (Entry | undefined)[];
}

export function matchSteps(sides: readonly Side[]): Row[] {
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
