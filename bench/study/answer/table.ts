// The report's one table: p95, tokens and cache hits, at each load that every loop met.

import { ratioOf, STEADY_ROUNDS } from "../../core/comparison.ts";
import type { MetricName } from "../../core/metrics.ts";
import { figure, percent, ratioText, timeText } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { gatewayBound, isSaturated, loadText } from "../../core/rows.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { FEW_SAMPLES, GATEWAY_BOUND, tooFewFor } from "../../suites/tables.ts";
import {
  columnTitle,
  failedText,
  HAND,
  inOrder,
  mainWork,
  modelMs,
  modelOf,
  type Stored,
  soundRun,
} from "./evidence.ts";
import { cpuText } from "./speed.ts";

const FULL = "§";

function byLoad(rows: readonly Row[]): Map<string, Row[]> {
  return Map.groupBy(rows, (row) => `${modelOf(row)} ${loadText(row.params)}`);
}

/** The rows of each load, with the slowest model first. */
export function loadsOf(stored: Stored): Row[][] {
  const main = byLoad(soundRun(stored, mainWork(stored).suite)?.rows ?? []);
  const speed = ([row]: Row[]): number => (row && modelMs(row)) ?? 0;
  const level = ([row]: Row[]): number => Number(row?.params.concurrency ?? 0);
  return [...main.values()]
    .map((rows) => inOrder(rows, ({ loop }) => loop))
    .sort((a, b) => speed(b) - speed(a) || level(a) - level(b));
}

/** Every cell holds a figure or says why it has none. It is undefined if nothing was timed. */
export function mainTable(stored: Stored): Table | undefined {
  const loads = loadsOf(stored);
  const rows = loads.flat();
  if (rows.length === 0) return undefined;
  const { suite, unit } = mainWork(stored);
  const [metric, timed] =
    suite === "debate" ? (["p95Ms", unit] as const) : (["turnP95Ms", "turn"] as const);
  const marks = [
    {
      mark: FULL,
      applies: isSaturated,
      note: "The process had no CPU to spare, so this time depends on the speed of the machine.",
    },
    {
      mark: FEW_SAMPLES,
      applies: (row: Row) => suite === "debate" && tooFewFor(row, 95),
      note: "A round had too few debates for a true p95, so this is the slowest one.",
    },
    {
      mark: GATEWAY_BOUND,
      applies: gatewayBound,
      note: "The benchmark's own gateway may have been the bottleneck.",
    },
  ];
  function p95(row: Row): string {
    if (row.metrics[metric] == null) return "none finished";
    const own = marks.map(({ mark, applies }) => (applies(row) ? mark : "")).join("");
    return timeText(row.metrics[metric]) + own + failedText(row);
  }
  const reported = (
    title: string,
    name: MetricName,
    text: (value: number) => string,
  ): Column<Row> => ({
    title,
    cell: ({ metrics: { [name]: value } }) => (value == null ? "not reported" : text(value)),
  });
  const all = (name: MetricName): boolean => rows.every(({ metrics }) => metrics[name] != null);
  const ratio = ratioColumn(loads, metric);
  const table = tableOf(rows, [
    { title: "Model", align: "left", cell: (row) => modelOf(row).replace(" model", "") },
    { title: "Load", align: "left", cell: ({ params }) => loadText(params) },
    { title: "Loop", align: "left", cell: ({ loop }) => columnTitle(loop) },
    { title: "p95", cell: p95 },
    ...ratio,
    reported("Input tokens", "inputTokens", figure),
    reported("Cache hits", "cacheHitRate", percent),
    ...(all("cpuMsPerCall") ? [{ title: "CPU per call", cell: cpuText }] : []),
    ...(all("peakRssMb") ? [reported("Peak memory", "peakRssMb", (mb) => `${figure(mb)} MB`)] : []),
  ]);
  const reading = [
    `"Model" is the time that one model call takes. "p95" is the time within which 95% of ${timed}s finish.`,
    ratio.length > 0 && "The ratio has its 95% interval in brackets.",
    `Input tokens are those of one ${unit}, and cache hits are the share of them that the prompt cache served.`,
  ];
  const legend = marks.filter(({ applies }) => rows.some(applies));
  const notes = [reading.filter(Boolean), legend.map(({ mark, note }) => `${mark} ${note}`)];
  return { ...table, notes: notes.map((note) => note.join(" ")).filter(Boolean) };
}

/** There is none unless every row can be compared, over enough rounds for a verdict. */
function ratioColumn(loads: readonly Row[][], metric: MetricName): Column<Row>[] {
  const texts = new Map<Row, string>();
  for (const [base, ...others] of loads) {
    if (base?.loop !== HAND || others.length === 0) return [];
    texts.set(base, "baseline");
    for (const other of others) {
      const ratio = ratioOf({ base, other }, metric);
      if (!ratio || (other.rounds?.length ?? 0) < STEADY_ROUNDS) return [];
      texts.set(other, ratioText(ratio));
    }
  }
  return [{ title: "p95 ratio", cell: (row) => String(texts.get(row)) }];
}
