// `report --compare`: two folders of results, side by side in the terminal.

import { differenceOf, unpairedRatioOf } from "../core/comparison.ts";
import { metricNamed, namesOf } from "../core/metrics.ts";
import { counted, figure, NO_FIGURE, percent } from "../core/numbers.ts";
import type { Provenance, Results, Row } from "../core/results.ts";
import { paramsText } from "../core/rows.ts";
import { type Table, tableOf, terminalTable } from "../core/table.ts";
import { terminalLine } from "../core/terminal.ts";
import { commitOf, machineOf } from "./provenance.ts";

export interface ResultsFolder {
  readonly folder: string;
  readonly stored: readonly Results[];
}

export const READING =
  'A change is "beyond the intervals" when the 95% intervals of the two runs\' rounds do not overlap. ' +
  'With "no interval", a count may be exact, but a time may be noise.';

export function comparison(before: ResultsFolder, after: ResultsFolder): string {
  const find = ({ stored }: ResultsFolder, name: string): Results | undefined =>
    stored.find(({ suite }) => suite === name);
  const shared = after.stored.flatMap((later) => {
    const earlier = find(before, later.suite);
    return earlier ? suiteLines(earlier, later).join("\n") : [];
  });
  const onlyIn = (side: ResultsFolder, other: ResultsFolder): string[] => {
    const names = side.stored.flatMap(({ suite }) => (find(other, suite) ? [] : suite));
    return names.length > 0 ? [terminalLine(`Only in ${side.folder}: ${names.join(", ")}.`)] : [];
  };
  const heading = terminalLine(`Before: ${before.folder}. After: ${after.folder}.`);
  return [heading, ...shared, ...onlyIn(before, after), ...onlyIn(after, before), READING].join(
    "\n\n",
  );
}

function suiteLines(before: Results, after: Results): string[] {
  const { summary, warnings, unmatched, changes } = suiteChanges(before, after);
  const lines = [
    summary,
    `Commit: ${commitOf(before.provenance)} before, ${commitOf(after.provenance)} after.`,
    ...warnings,
    ...(before.problem ? [`Warning: the run before failed: ${before.problem}`] : []),
    ...(after.problem ? [`Warning: the run after failed: ${after.problem}`] : []),
    ...unmatched,
  ].map(terminalLine);
  return changes.rows.length > 0 ? [...lines, terminalTable(changes)] : lines;
}

interface SuiteChanges {
  readonly summary: string;
  readonly warnings: readonly string[];
  /** A line for each row that only one side has. */
  readonly unmatched: readonly string[];
  readonly changes: Table;
}

export function suiteChanges(before: Results, after: Results): SuiteChanges {
  const { matched, changes, onlyBefore, onlyAfter } = rowChanges(before.rows, after.rows);
  const counts = [...Map.groupBy(changes, ({ verdict }) => verdict)].map(
    ([verdict, own]) => `${figure(own.length)} ${verdict === UNPROVED ? "with " : ""}${verdict}`,
  );
  const outcome = changes.length > 0 ? `Changes: ${counts.join(", ")}.` : "No figure changed.";
  return {
    summary: `${after.suite}: ${counted(matched, "row")} on both sides. ${matched > 0 ? outcome : ""}`,
    warnings: warnings(before.provenance, after.provenance),
    unmatched: [
      ...onlyBefore.map((row) => `Only before: ${row.loop} ${paramsText(row.params)}`),
      ...onlyAfter.map((row) => `Only after: ${row.loop} ${paramsText(row.params)}`),
    ],
    changes: changeTable(changes),
  };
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

function changeTable(changes: readonly Change[]): Table {
  return tableOf(changes, [
    { title: "Loop", align: "left", cell: ({ row }) => row.loop },
    { title: "Metric", align: "left", cell: ({ metric }) => metric },
    { title: "Before", cell: ({ before }) => valueText(before) },
    { title: "After", cell: ({ after }) => valueText(after) },
    { title: "Change", cell: changeText },
    { title: "Verdict", align: "left", cell: verdictText },
    { title: "Conditions", align: "left", cell: ({ row }) => paramsText(row.params) },
  ]);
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
  if (verdict !== BEYOND || better === "neither") return verdict;
  return `${verdict}, ${Number(after) > Number(before) === (better === "higher") ? "better" : "worse"}`;
}

function changeText({ before, after }: Change): string {
  if (!before || after === null) return NO_FIGURE;
  return `${after > before ? "+" : ""}${percent((after - before) / Math.abs(before), 1)}`;
}

// What changed between two runs of one suite, and whether the rounds can tell it from noise.

const [BEYOND, UNPROVED, WITHIN] = ["beyond the intervals", "no interval", "within the intervals"];
/** Changes are shown in this order. */
const VERDICTS = [BEYOND, UNPROVED, WITHIN];
const VERDICT_FOR = {
  higher: BEYOND,
  lower: BEYOND,
  unproved: UNPROVED,
  same: WITHIN,
  unclear: WITHIN,
};

interface Change {
  readonly row: Row;
  readonly metric: string;
  readonly before: number | null;
  readonly after: number | null;
  readonly verdict: string;
}

interface RowChanges {
  readonly matched: number;
  readonly changes: readonly Change[];
  readonly onlyBefore: readonly Row[];
  readonly onlyAfter: readonly Row[];
}

function rowChanges(before: readonly Row[], after: readonly Row[]): RowChanges {
  const waiting = Map.groupBy(before, keyOf);
  const changes: Change[] = [];
  const onlyAfter: Row[] = [];
  for (const row of after) {
    const earlier = waiting.get(keyOf(row))?.shift();
    if (earlier) changes.push(...metricChanges(earlier, row));
    else onlyAfter.push(row);
  }
  changes.sort((a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
  return {
    matched: after.length - onlyAfter.length,
    changes,
    onlyBefore: [...waiting.values()].flat(),
    onlyAfter,
  };
}

export function keyOf({ loop, params }: Row): string {
  return JSON.stringify([
    loop,
    Object.keys(params)
      .sort()
      .map((name) => [name, params[name]]),
  ]);
}

function metricChanges(earlier: Row, row: Row): Change[] {
  return namesOf({ ...earlier.metrics, ...row.metrics }).flatMap((metric) => {
    const [before, after] = [earlier.metrics[metric] ?? null, row.metrics[metric] ?? null];
    if (before === after) return [];
    const found = differenceOf(unpairedRatioOf({ base: earlier, other: row }, metric));
    return { row, metric, before, after, verdict: VERDICT_FOR[found] };
  });
}
