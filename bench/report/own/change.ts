// What changed between two runs of one suite, in the words of a verdict.
import type { Pair } from "../../core/comparison.ts";
import type { Results, Row } from "../../core/results.ts";
import { ratio } from "../../core/statistics.ts";
import { keyOf, verdictBetween } from "../compare.ts";
import { gapsText, type Judge } from "./gaps.ts";
import { heaviest, latencyOf } from "./scope.ts";
import {
  caveatsOf,
  conditionsOf,
  failedText,
  roundsCaveat,
  type Verdict,
  workOf,
} from "./verdict.ts";

const FINDINGS = {
  "beyond the intervals": "differs",
  "within the intervals": "unclear",
  "no interval": "unproved",
} as const;

const unpairedGap: Judge = ({ base, other }, metric) => {
  const value = ratio(other.metrics[metric], base.metrics[metric]);
  if (value === null) return undefined;
  const finding = value === 1 ? "same" : FINDINGS[verdictBetween(base, other, metric)];
  return { ratio: value, finding };
};

/** Gives undefined where no contestant met the same conditions in both runs. */
export function changeOf(before: Results, after: Results): Verdict | undefined {
  const earlier = new Map(before.rows.map((row) => [keyOf(row), row]));
  const pairs = heaviest(after.rows.filter((row) => earlier.has(keyOf(row)))).map(
    (other): Pair => ({ base: earlier.get(keyOf(other)) as Row, other }),
  );
  const [first] = pairs;
  if (!first) return undefined;
  const isLive = after.provenance.source === "live";
  const wording = { judge: unpairedGap, p95: latencyOf(after).p95, isLive };
  const sides = ({ base, other }: Pair): Row[] => [dated(base, "before"), dated(other, "after")];
  return {
    title: `Before and after, ${workOf(after)}`,
    lead: `After the change, ${conditionsOf(first.other, after)}:`,
    findings: pairs.map(
      (pair) => `${pair.other.loop}: ${failedText(sides(pair), after) ?? gapsText(pair, wording)}`,
    ),
    caveats: [
      ...new Set([first.base, first.other].flatMap(roundsCaveat)),
      ...caveatsOf(pairs.flatMap(sides), after),
    ],
  };
}

/** The rows of both runs as those of one, with each contestant's before next to its after. */
export function together(before: Results, after: Results): Results {
  const loops = new Set([...after.rows, ...before.rows].map(({ loop }) => loop));
  const rows = [...loops].flatMap((loop) => [
    ...before.rows.filter((row) => row.loop === loop).map((row) => dated(row, "before")),
    ...after.rows.filter((row) => row.loop === loop).map((row) => dated(row, "after")),
  ]);
  return { ...after, rows };
}

function dated(row: Row, when: "before" | "after"): Row {
  return { ...row, loop: `${row.loop} (${when})` };
}
