// What each side had to write, from the source suite.

import { figure } from "../../core/numbers.ts";
import { total } from "../../core/rows.ts";
import { type Part, SHARED } from "../../suites/source-parts.ts";
import type { Finding, Stored } from "./evidence.ts";
import { DEFAULT, greater, HAND, rowsIn, TUNED } from "./evidence.ts";

const suite = "source";

export function linesOf(stored: Stored, owner: string, ...parts: Part[]): number {
  return total(
    parts.flatMap((part) => rowsIn(stored, suite, owner, { part })),
    "lines",
  );
}

/** Counts the lines of an agent that calls tools, with all the shared code that it needs for that. */
export function agentLines(stored: Stored, loop: string): number {
  const [own = 0, shared = 0] = [loop, SHARED].map((owner) =>
    linesOf(stored, owner, "loop", "tools"),
  );
  return own && loop !== DEFAULT ? own + shared : own;
}

export function agentLineFindings(stored: Stored): Finding[] {
  const [hand = 0, tuned, quick = 0] = [HAND, TUNED, DEFAULT].map((loop) =>
    agentLines(stored, loop),
  );
  if (!hand || !quick) return [];
  const text =
    `A first agent takes ${figure(quick)} lines on default LangGraph. By hand, with a client and an error policy ` +
    `of its own, it takes ${figure(hand)}. LangGraph tuned to match that takes ${figure(tuned)}.`;
  return [
    {
      suite,
      lead: greater(quick, hand),
      topic: "code for a first agent",
      gain: "less code for a first agent",
      text,
    },
  ];
}

export function graphLineFindings(stored: Stored): Finding[] {
  const [hand = 0, tuned = 0] = [HAND, TUNED].map((loop) => linesOf(stored, loop, "graphs"));
  if (!hand || !tuned) return [];
  const text = `The same graphs take ${figure(tuned)} lines on LangGraph, and ${figure(hand)} by hand, engine included.`;
  return [
    {
      suite,
      lead: greater(tuned, hand),
      topic: "code for graphs",
      gain: "less code for graphs",
      text,
    },
  ];
}

export function forkFindings(stored: Stored): Finding[] {
  const [hand = 0, tuned = 0] = [HAND, TUNED].map((loop) => linesOf(stored, loop, "forks"));
  if (Boolean(hand) === Boolean(tuned)) return [];
  const [has, lacks] = tuned
    ? ["LangGraph", "The hand-written loop"]
    : ["the hand-written loop", "LangGraph"];
  const text = `Forking a saved run from any step takes ${figure(hand || tuned)} lines on ${has}. ${lacks} cannot fork.`;
  return [{ suite, lead: greater(hand, tuned), topic: "forks", gain: "forking a saved run", text }];
}
