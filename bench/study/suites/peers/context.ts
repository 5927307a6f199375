// Each loop's own summariser, on the task of the context suite.

import { where } from "../../../core/rows.ts";
import type { LoopName } from "../../../registry.ts";
import { admit } from "../../../runner/load/admit.ts";
import type { Measured, SuiteOptions } from "../../../runner/options.ts";
import { contextSuite } from "../context/index.ts";

/** Gives those of `loops` that summarise, by the shared strategy or by one of their own. */
export async function summarising(loops: readonly LoopName[]): Promise<LoopName[]> {
  const shared = await admit(loops, ["context"]);
  const own = await admit(loops, ["ownSummaries"]);
  return loops.filter((loop) => shared.loops.includes(loop) || own.loops.includes(loop));
}

/** Not every client sends reasoning back, so only the task that drops it is like for like. */
export async function summarise(alone: SuiteOptions): Promise<Pick<Measured, "rows" | "problem">> {
  const all = await (contextSuite.run as (options: SuiteOptions) => Promise<Measured>)(alone);
  const rows = where(all.rows, { strategy: "summarise", reasoning: "dropped" });
  return { rows, problem: rows[0] ? rows[0].note : all.problem };
}
