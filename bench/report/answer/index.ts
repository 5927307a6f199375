// The part of the report that answers the question, and the README's copy of its table.
import type { Results } from "../../results/format.ts";

type Chart = (name: "latency" | "overhead" | "tokens" | "storage") => string[];

export function answerBlocks(stored: readonly Results[], chart: Chart): string[] {
  return stored.length > 0 ? chart("latency") : [];
}

export function withHeadline(readme: string, _stored: readonly Results[]): string {
  return readme;
}
