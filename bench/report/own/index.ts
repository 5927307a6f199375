// The report of a user's own run: their agent, their conversations or their choice of loops.
import type { Results } from "../../core/results.ts";

export function isOwnRun(stored: readonly Results[]): boolean {
  return stored.length === 1 && stored[0]?.suite === "workload";
}
