import { figure, ratioText } from "../../bench/core/numbers.ts";
import { estimate, estimateRatio } from "../../bench/core/statistics.ts";
import { type Table, tableOf } from "../../bench/core/table.ts";

export interface CpuTrial {
  readonly contestant: { readonly name: string };
  readonly params: object;
  /** The CPU time of a call, in milliseconds. */
  readonly result: number;
}

/** Gives the CPU time of `base` under each set of params, and the others' as ratios to it. */
export function cpuTable(trials: readonly CpuTrial[], base: string): Table {
  const lines = Map.groupBy(trials, ({ params }) => Object.values(params).join(", "));
  const others = new Set(trials.map(({ contestant }) => contestant.name));
  others.delete(base);
  const timesOf = (line: string, name: string): number[] =>
    (lines.get(line) ?? []).flatMap((one) => (one.contestant.name === name ? one.result : []));
  const table = tableOf(
    [...lines.keys()],
    [
      { title: "Requests", align: "left", cell: (line) => line },
      {
        title: `${base}, CPU ms a call`,
        cell: (line) => figure(estimate(timesOf(line, base)).value, 3),
      },
      ...[...others].map((name) => ({
        title: name,
        cell: (line: string) => ratioText(estimateRatio(timesOf(line, name), timesOf(line, base))),
      })),
    ],
  );
  return { ...table, notes: ["A ratio is taken round by round, and has its 95% interval."] };
}
