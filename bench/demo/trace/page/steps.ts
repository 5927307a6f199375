// A trace as steps. A step is one model call, the tools that it asks for, and the time until the next.

import { capital } from "../../../core/numbers.ts";
import type { TraceLine } from "../format.ts";
import { type Span, spansOf } from "./spans.ts";

export interface Step {
  /** The agent run's key without the debate's id, such as "turn-3", so that seeds can be compared. */
  readonly run: string;
  readonly lines: readonly TraceLine[];
  readonly spans: readonly Span[];
  /** A step of a recording has these two. Its only line is its reply, and its only span the model's. */
  readonly entries?: readonly Entry[];
  readonly firstMs?: number;
}

/** What was said in a step, without what depends on the clock or the provider: times, tokens and ids. */
export interface Entry {
  readonly label: string;
  readonly text: string;
  /** Long, and seldom what a reader came for. */
  readonly folded?: boolean;
}

export function stepsOf(lines: readonly TraceLine[]): Step[] {
  const groups: TraceLine[][] = [];
  let called = false;
  for (const line of lines) {
    if (line.type === "delta") continue;
    if (groups.length === 0 || line.type === "start" || (line.type === "step" && called)) {
      groups.push([]);
      called = false;
    }
    called ||= line.type === "step";
    groups.at(-1)?.push(line);
  }
  let fromMs = 0;
  return groups.map((own, index) => {
    const toMs = Math.max(fromMs, (groups[index + 1]?.[0] ?? lines.at(-1))?.atMs ?? 0);
    const spans = spansOf(own, fromMs, toMs);
    fromMs = toMs;
    return { run: own[0]?.run.replace(/^.*\//, "") ?? "", lines: own, spans };
  });
}

export function linesOf<Type extends TraceLine["type"]>(
  { lines }: { readonly lines: readonly TraceLine[] },
  type: Type,
): Extract<TraceLine, { type: Type }>[] {
  return lines.filter((line): line is Extract<TraceLine, { type: Type }> => line.type === type);
}

/** Such as "Round 2, for" and "Judge 1". */
export function runTitle(run: string): string {
  const turn = Number(/^turn-(\d+)$/.exec(run)?.[1]);
  if (turn) return `Round ${Math.ceil(turn / 2)}, ${turn % 2 === 1 ? "for" : "against"}`;
  return capital(run.replaceAll("-", " "));
}
