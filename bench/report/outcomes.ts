// What the suites that grade outcomes say of a rate, and of a tie.
import { equalJson } from "../../shared/text/strings.ts";
import type { Row } from "../results/format.ts";
import { proportion } from "../stats/proportion.ts";
import { counted, figure, NO_FIGURE, percent } from "./numbers.ts";

/** Such as "3/16, 19% (7% to 43%)". */
export function rateText(count?: number | null, trials?: number | null): string {
  const rate = count == null || trials == null ? null : proportion(count, trials);
  if (!rate) return NO_FIGURE;
  const range = rate.interval?.map((end) => percent(end)).join(" to ");
  return `${figure(count)}/${figure(trials)}, ${percent(rate.value)} (${range})`;
}

/** Compares the named metrics between the loops, in the rows with the same params. */
export function tieFinding(rows: readonly Row[], metrics: readonly string[]): string[] {
  const groups = Map.groupBy(rows, ({ params }) => JSON.stringify(params));
  const compared = [...groups.values()].filter((group) => group.length > 1);
  if (compared.length === 0) return [];
  const differing = compared.filter((group) => {
    const [first, ...others] = group.map((row) => metrics.map((name) => row.metrics[name]));
    return others.some((other) => !equalJson(first, other));
  });
  const all = counted(compared.length, "comparison");
  return [
    differing.length === 0
      ? `The loops tie on every outcome, in ${all}.`
      : `The loops' outcomes differ in ${figure(differing.length)} of ${all}.`,
  ];
}
