import { FAILED, LOOP, metric, REPLIES } from "../../../core/columns.ts";
import { comparisonText, type Pair, perRound, ratioOf } from "../../../core/comparison.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { figure, NO_FIGURE, percent, ratioText } from "../../../core/numbers.ts";
import type { Row } from "../../../core/results.ts";
import type { Estimate } from "../../../core/statistics.ts";
import { estimateRatio, ratio, sum } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { CONTROL, GROWTH_STEPS, LADDER, ladderEntry } from "./plan.ts";
import { SHARE_PREFIX } from "./profile.ts";

const RUNGS = Object.keys(LADDER);
const PACKAGES_SHOWN = 7;
const MEMORY = [metric("Peak resident MB", "peakRssMb"), metric("Live heap MB", "liveHeapMb")];

/** Without `steps`, this finds the row of the 21-call run. */
export function findRow(
  rows: readonly Row[],
  loop: string | undefined,
  stream: unknown,
  steps?: number,
): Row | undefined {
  return rows.find(
    (row) => row.loop === loop && row.params.stream === stream && row.params.steps === steps,
  );
}

export function mainRows(rows: readonly Row[]): Row[] {
  return rows.filter(({ loop, params }) => params.steps === undefined && loop !== CONTROL);
}

export function cpuRatio(other: Row | undefined, base: Row | undefined): Estimate | null {
  return ratioOf({ base, other }, "cpuMsPerCall");
}

function overHandwritten(rows: readonly Row[], title: string, name: MetricName): Column<Row> {
  const base = (row: Row): Row | undefined => findRow(rows, "handwritten", row.params.stream);
  return { title, cell: (row) => comparisonText(ratioOf({ other: row, base: base(row) }, name)) };
}

export function summaryTable(rows: readonly Row[]): Table {
  return tableOf(
    rows.toSorted(
      (a, b) =>
        Number(a.params.steps ?? 0) - Number(b.params.steps ?? 0) ||
        Number(a.params.stream) - Number(b.params.stream),
    ),
    [
      LOOP,
      REPLIES,
      metric("Calls", "modelCalls"),
      metric("CPU ms/call", "cpuMsPerCall", 3),
      metric("p50 ms", "p50Ms"),
      ...MEMORY,
      metric("Cold start ms", "coldStartMs"),
    ],
  );
}

export function ladderTable(rows: readonly Row[], stream: boolean): Table {
  const below = ({ loop }: Row): Row | undefined =>
    findRow(rows, RUNGS[RUNGS.indexOf(loop) - 1], stream);
  return tableOf(
    mainRows(rows).filter(({ params }) => params.stream === stream),
    [
      LOOP,
      {
        title: "What changes",
        align: "left",
        cell: ({ loop }) => ladderEntry(loop)?.change ?? NO_FIGURE,
      },
      metric("CPU ms per call", "cpuMsPerCall", 3),
      { title: "Over the row above", cell: (row) => comparisonText(cpuRatio(row, below(row))) },
      overHandwritten(rows, "Over handwritten, client included", "cpuMsPerCall"),
      metric("Run p50 ms", "p50Ms"),
      ...MEMORY,
      FAILED,
    ],
  );
}

export function startTable(rows: readonly Row[]): Table {
  const stream = rows[0]?.params.stream;
  const surplus = ({ metrics }: Row): string => {
    const share = ratio(
      metrics.inputTokens,
      findRow(rows, "handwritten", stream)?.metrics.inputTokens,
    );
    return percent(share === null ? null : share - 1, 1);
  };
  return tableOf(
    mainRows(rows).filter(({ params }) => params.stream === stream),
    [
      LOOP,
      metric("Cold start ms", "coldStartMs"),
      overHandwritten(rows, "Over handwritten", "coldStartMs"),
      metric("Input tokens per run", "inputTokens"),
      { title: "More than handwritten", cell: surplus },
    ],
  );
}

function growthOf(rows: readonly Row[], { loop, params }: Row): Estimate | null {
  const at = (steps: number | undefined): Row | undefined =>
    findRow(rows, loop, params.stream, steps);
  return cpuRatio(at(GROWTH_STEPS.at(-1)), at(GROWTH_STEPS[0]));
}

export function growthTable(rows: readonly Row[]): Table {
  const longest = GROWTH_STEPS.at(-1);
  return tableOf(
    rows.filter(({ params }) => params.steps === longest),
    [
      LOOP,
      REPLIES,
      ...GROWTH_STEPS.map((steps) => ({
        title: `${steps} steps`,
        cell: ({ loop, params }: Row) =>
          figure(findRow(rows, loop, params.stream, steps)?.metrics.cpuMsPerCall, 3),
      })),
      {
        title: `${longest} over ${GROWTH_STEPS[0]}`,
        cell: (row) => comparisonText(growthOf(rows, row)),
      },
      ...MEMORY,
      { title: "Rounds", cell: ({ rounds }) => figure(rounds?.length) },
    ],
  );
}

export function controlPairs(rows: readonly Row[]): Pair[] {
  return rows.flatMap((other) => {
    const base = findRow(rows, "handwritten", other.params.stream);
    return base && other.loop === CONTROL ? { base, other } : [];
  });
}

export function controlTable(rows: readonly Row[]): Table {
  return tableOf(
    controlPairs(rows).map(({ other }) => other),
    [
      REPLIES,
      overHandwritten(rows, "CPU per call", "cpuMsPerCall"),
      overHandwritten(rows, "Run p50", "p50Ms"),
    ],
  );
}

export const WARM_UP: Column<Row> = {
  title: "CPU of the last warm-up batch over timed",
  cell: (row) =>
    ratioText(estimateRatio(perRound(row, "warmUpCpuMsPerCall"), perRound(row, "cpuMsPerCall"))),
};

export function warmUpTable(rows: readonly Row[]): Table {
  return tableOf(
    rows.filter(({ params }) => params.steps === undefined),
    [LOOP, REPLIES, WARM_UP, { title: "Widest margin", cell: widestMargin }],
  );
}

function widestMargin(row: Row): string {
  const margins = perRound(row, "latencyMargin").flatMap((margin) => margin ?? []);
  return margins.length > 0 ? percent(Math.max(...margins), 1) : NO_FIGURE;
}

export function profileTable(rows: readonly Row[]): Table {
  return tableOf(
    rows.filter((row) => sharesOf(row).length > 0),
    [LOOP, REPLIES, { title: "Where the time goes", align: "left", cell: sharesText }],
  );
}

function sharesOf({ metrics }: Row): [name: string, share: number][] {
  return Object.entries(metrics)
    .filter(([name]) => name.startsWith(SHARE_PREFIX))
    .map(([name, share]): [string, number] => [name.slice(SHARE_PREFIX.length), share ?? 0])
    .sort((a, b) => b[1] - a[1]);
}

function sharesText(row: Row): string {
  const shares = sharesOf(row);
  const rest = shares.splice(PACKAGES_SHOWN).map(([, share]) => share);
  if (rest.length > 0) shares.push(["the rest", sum(rest)]);
  return shares.map(([name, share]) => `${name} ${percent(share)}`).join(", ");
}
