// What each side had to write, from the source suite.

import { figure } from "../../core/numbers.ts";
import { total } from "../../core/rows.ts";
import { followsRule, LINES_RULE } from "../suites/source/index.ts";
import { type Part, SHARED } from "../suites/source/parts.ts";
import type { Finding, Stored } from "./evidence.ts";
import {
  command,
  DEFAULT,
  greater,
  HAND,
  nameOf,
  rowsIn,
  STOCK,
  soundRun,
  TUNED,
} from "./evidence.ts";

const suite = "source";

export function linesOf(stored: Stored, owner: string, ...parts: Part[]): number {
  return total(
    parts.flatMap((part) => rowsIn(stored, suite, owner, { part })),
    "lines",
  );
}

/** Counts the lines that the author of an agent with tools writes, shared code included. */
export function agentLines(stored: Stored, loop: string): number {
  const [own = 0, shared = 0] = [loop, SHARED].map((owner) =>
    linesOf(stored, owner, "loop", "tools"),
  );
  return own && (loop === HAND || loop === TUNED) ? own + shared : own;
}

/** Says what the counts of `agentLines` hold. It is undefined where no lines were counted. */
export function linesNote(stored: Stored): string | undefined {
  const rows = soundRun(stored, suite)?.rows;
  if (!rows) return undefined;
  return followsRule(rows)
    ? LINES_RULE
    : `These counts are of whole files, with code that serves only this benchmark. Run ${command(suite)} to leave that out.`;
}

export function agentLineFindings(stored: Stored): Finding[] {
  const [hand = 0, stock = 0, tuned = 0, quick = 0] = [HAND, STOCK, TUNED, DEFAULT].map((loop) =>
    agentLines(stored, loop),
  );
  if (!hand || !(stock || quick)) return [];
  const client = linesOf(stored, HAND, "tools") + linesOf(stored, SHARED, "tools");
  const sentences = [
    `An agent with tools takes ${figure(hand)} lines by hand, of which ${figure(client)} are its own model client and tool protocol.`,
    stock &&
      `It takes ${figure(stock)} on stock LangGraph, with retries, limits, timeouts and summaries.`,
    quick && `The quick start, with no middleware, takes ${figure(quick)}.`,
    tuned && `Tuned LangGraph takes ${figure(tuned)}.`,
  ];
  return [
    {
      suite,
      lead: greater(stock || quick, hand),
      topic: "code for an agent with tools",
      gain: "less code for an agent with tools",
      brief: `It takes ${figure(stock || quick)} lines on ${nameOf(stock ? STOCK : DEFAULT)} and ${figure(hand)} by hand, of which ${figure(client)} are the model client and the tool protocol.`,
      text: sentences.filter(Boolean).join(" "),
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
