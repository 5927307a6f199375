// `report --compare`: two folders of results, side by side in the terminal.

import { metricNamed } from "../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../core/numbers.ts";
import type { Provenance, Results } from "../core/results.ts";
import { paramsText } from "../core/rows.ts";
import { tableOf, terminalTable } from "../core/table.ts";
import { terminalLine } from "../core/terminal.ts";
import { type Change, rowChanges, VERDICTS } from "./changes.ts";
import { commitOf, machineOf } from "./provenance.ts";

export interface Side {
  readonly folder: string;
  readonly stored: readonly Results[];
}

const READING =
  'A change is "beyond the intervals" when the 95% intervals of the two runs\' rounds do not overlap. ' +
  'With "no interval", a count may be exact, but a time may be noise.';

export function comparison(before: Side, after: Side): string {
  const find = ({ stored }: Side, name: string): Results | undefined =>
    stored.find(({ suite }) => suite === name);
  const shared = after.stored.flatMap((later) => {
    const earlier = find(before, later.suite);
    return earlier ? suiteLines(earlier, later).join("\n") : [];
  });
  const onlyIn = (side: Side, other: Side): string[] => {
    const names = side.stored.flatMap(({ suite }) => (find(other, suite) ? [] : suite));
    return names.length > 0 ? [terminalLine(`Only in ${side.folder}: ${names.join(", ")}.`)] : [];
  };
  const heading = terminalLine(`Before: ${before.folder}. After: ${after.folder}.`);
  return [heading, ...shared, ...onlyIn(before, after), ...onlyIn(after, before), READING].join(
    "\n\n",
  );
}

function suiteLines(before: Results, after: Results): string[] {
  const { matched, changes, onlyBefore, onlyAfter } = rowChanges(before.rows, after.rows);
  const counts = [...Map.groupBy(changes, ({ verdict }) => verdict)].map(
    ([verdict, own]) => `${figure(own.length)} ${verdict === VERDICTS[1] ? "with " : ""}${verdict}`,
  );
  const outcome = changes.length > 0 ? `Changes: ${counts.join(", ")}.` : "No figure changed.";
  const lines = [
    `${after.suite}: ${counted(matched, "row")} on both sides. ${matched > 0 ? outcome : ""}`,
    `Commit: ${commitOf(before.provenance)} before, ${commitOf(after.provenance)} after.`,
    ...warnings(before.provenance, after.provenance),
    ...(before.problem ? [`Warning: the run before failed: ${before.problem}`] : []),
    ...(after.problem ? [`Warning: the run after failed: ${after.problem}`] : []),
    ...onlyBefore.map((row) => `Only before: ${row.loop} ${paramsText(row.params)}`),
    ...onlyAfter.map((row) => `Only after: ${row.loop} ${paramsText(row.params)}`),
  ].map(terminalLine);
  return changes.length > 0 ? [...lines, changeTable(changes)] : lines;
}

/** What differs besides the code, and so may be the cause of a change. */
function warnings(before: Provenance, after: Provenance): string[] {
  const facts = (run: Provenance): Record<string, string> => ({
    "the machine": machineOf(run),
    "the version of Node": run.node,
    ...Object.fromEntries(
      Object.entries(run.packages).map(([name, version]) => [`the version of ${name}`, version]),
    ),
    "the model": `${run.model} (${run.source})`,
    "the seed": String(run.seed),
    "the command": run.command,
  });
  const [a, b] = [facts(before), facts(after)];
  return Object.keys({ ...a, ...b })
    .filter((what) => a[what] !== b[what])
    .map(
      (what) =>
        `Warning: ${what} differs: ${a[what] ?? "none"} before, ${b[what] ?? "none"} after.`,
    );
}

function changeTable(changes: readonly Change[]): string {
  return terminalTable(
    tableOf(changes, [
      { title: "Loop", align: "left", cell: ({ row }) => row.loop },
      { title: "Metric", align: "left", cell: ({ metric }) => metric },
      { title: "Before", cell: ({ before }) => valueText(before) },
      { title: "After", cell: ({ after }) => valueText(after) },
      { title: "Change", cell: changeText },
      { title: "Verdict", align: "left", cell: verdictText },
      { title: "Conditions", align: "left", cell: ({ row }) => paramsText(row.params) },
    ]),
  );
}

function valueText(value: number | null): string {
  const digits = {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
  } as const;
  return value === null ? NO_FIGURE : value.toLocaleString("en-US", digits);
}

/** Only a change beyond the intervals is called better or worse. */
function verdictText({ metric, before, after, verdict }: Change): string {
  const better = metricNamed(metric)?.better ?? "neither";
  if (verdict !== VERDICTS[0] || better === "neither") return verdict;
  return `${verdict}, ${Number(after) > Number(before) === (better === "higher") ? "better" : "worse"}`;
}

function changeText({ before, after }: Change): string {
  if (!before || after === null) return NO_FIGURE;
  return `${after > before ? "+" : ""}${percent((after - before) / Math.abs(before), 1)}`;
}
