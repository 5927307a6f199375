// What changed between two runs of one suite, in the words of a verdict.
import { type Pair, unpairedRatioOf } from "../../core/comparison.ts";
import type { Results, Row } from "../../core/results.ts";
import { keyOf } from "../compare.ts";
import { gapsText } from "./gaps.ts";
import { heaviest } from "./scope.ts";
import {
  caveatsOf,
  conditionsOf,
  failedText,
  roundsCaveat,
  type Verdict,
  workOf,
} from "./verdict.ts";

/** Gives undefined where no contestant met the same conditions in both runs. */
export function changeOf(before: Results, after: Results): Verdict | undefined {
  const earlier = new Map(before.rows.map((row) => [keyOf(row), row]));
  const pairs = heaviest(after.rows.filter((row) => earlier.has(keyOf(row)))).map(
    (other): Pair => ({ base: earlier.get(keyOf(other)) as Row, other }),
  );
  const [first] = pairs;
  if (!first) return undefined;
  const sides = ({ base, other }: Pair): Row[] => [dated(base, "before"), dated(other, "after")];
  return {
    title: `Before and after, ${workOf(after)}`,
    lead: `After the change, ${conditionsOf(first.other, after)}:`,
    findings: pairs.map(
      (pair) =>
        `${pair.other.loop}: ${failedText(sides(pair), after) ?? gapsText(pair, after, unpairedRatioOf)}`,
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
