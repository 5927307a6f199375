import { FAILED, LOOP, metric, modeOf, param, REPLIES } from "../../../core/columns.ts";
import { comparisonText, ratioOf } from "../../../core/comparison.ts";
import type { MetricName } from "../../../core/metrics.ts";
import { figure, percent } from "../../../core/numbers.ts";
import type { Results, Row } from "../../../core/results.ts";
import { gatewayBound, total, where } from "../../../core/rows.ts";
import { ratio } from "../../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../../core/table.ts";
import { isPeer, PEERS, type Peer } from "../../../runner/contestants/peers.ts";
import { OUTCOMES, STILL_RUNNING } from "../faults/grade.ts";
import { isShifted, recoveryOf } from "../faults/view.ts";
import { WARM_UP } from "../overhead/tables.ts";
import type { Part } from "./collector.ts";
import { BASELINE, ON_SDK, TIMED_ELSEWHERE } from "./plan.ts";
import { SOURCE_NAMES, SOURCES, surplusMetric } from "./sources.ts";

const NAME: Column<string> = { title: "Loop", align: "left", cell: (loop) => loop };

/** All columns but one are of streamed replies, since every peer can stream. */
export function headlineTable(results: Results): Table {
  const column = (
    title: string,
    where: InPart,
    show: Parameters<typeof cellOf>[3],
  ): Column<string> => ({
    title,
    cell: (loop) => cellOf(results, where, loop, show),
  });
  const streamed = (suite: Part): InPart => ({ suite, stream: true });
  const cpu = ([row]: [Row, ...Row[]]): string => figure(row.metrics.cpuMsPerCall, 2);
  return tableOf(loopsIn(results), [
    NAME,
    column("CPU ms/call, streamed", streamed("overhead"), cpu),
    column("plain", { suite: "overhead", stream: false }, cpu),
    column("Debate p50 ms", streamed("debate"), (rows) =>
      rows.map((row) => latency(row, "p50Ms")).join(" / "),
    ),
    column("Prompt surplus", streamed("surplus"), ([row]) => percent(row.metrics.surplusShare, 1)),
    column("Faults recovered", streamed("faults"), (rows) => {
      const { recovered, recoverable } = recoveryOf(rows);
      return isShifted(rows[0]) ? "not comparable" : `${recovered}/${recoverable}`;
    }),
    column(
      "Triage right",
      streamed("triage"),
      (rows) => `${total(rows, "solved", "explained")}/${total(rows, "runs")}`,
    ),
  ]);
}

function latency(row: Row, name: MetricName): string {
  return `${figure(row.metrics[name])}${gatewayBound(row) ? "‡" : ""}`;
}

function overLoop(results: Results, loop: string, title: string, name: MetricName): Column<Row> {
  const base = ({ params }: Row): Row | undefined => rowsOf(results, params as InPart, loop)[0];
  return { title, cell: (row) => comparisonText(ratioOf({ other: row, base: base(row) }, name)) };
}

export function overheadTable(results: Results): Table {
  return tableOf(rowsOf(results, { suite: "overhead" }), [
    REPLIES,
    LOOP,
    metric("CPU ms per call", "cpuMsPerCall", 3),
    overLoop(results, BASELINE, `Over ${BASELINE}`, "cpuMsPerCall"),
    overLoop(results, ON_SDK, `Over ${ON_SDK}`, "cpuMsPerCall"),
    WARM_UP,
    metric("Peak resident MB", "peakRssMb"),
    metric("Live heap MB", "liveHeapMb"),
    metric("Gateway's share of a core", "gatewayCpuShare"),
    FAILED,
  ]);
}

export function debateTable(results: Results): Table {
  return tableOf(rowsOf(results, { suite: "debate" }), [
    REPLIES,
    param("Model", "profile"),
    param("At once", "concurrency"),
    LOOP,
    { title: "p50 ms", cell: (row) => latency(row, "p50Ms") },
    { title: "p95 ms", cell: (row) => latency(row, "p95Ms") },
    overLoop(results, BASELINE, `p95 over ${BASELINE}`, "p95Ms"),
    metric("CPU ms per call", "cpuMsPerCall"),
    metric("Peak resident MB", "peakRssMb"),
    metric("Live heap MB", "liveHeapMb"),
    metric("Input tokens", "inputTokens"),
    metric("Gateway's share of a core", "gatewayCpuShare"),
    FAILED,
  ]);
}

export function surplusTable(results: Results): Table {
  return tableOf(rowsOf(results, { suite: "surplus" }), [
    LOOP,
    metric("Calls", "modelCalls"),
    metric("Input tokens", "inputTokens"),
    metric("Surplus", "surplusTokens"),
    metric("Share", "surplusShare"),
    ...SOURCE_NAMES.map((source) => metric(SOURCES[source], surplusMetric(source))),
  ]);
}

export function cacheTable(results: Results, cache: string): Table {
  const rows = rowsOf(results, { suite: "cache", cache });
  const saving = ({ loop, params, metrics }: Row): string => {
    const name = params.breakpoints ? loop : peerOf(loop)?.control;
    const off = rows.find((row) => row.loop === name && !row.params.breakpoints);
    return off ? percent(ratio(metrics.costInInputTokens, off.metrics.costInInputTokens)) : "";
  };
  const turnedOn = ({ loop, params }: Row): string =>
    params.breakpoints ? "our breakpoints" : (peerOf(loop)?.feature ?? "");
  return tableOf(rows, [
    LOOP,
    ...(rows.some(turnedOn) ? [{ title: "With", align: "left" as const, cell: turnedOn }] : []),
    metric("Calls", "modelCalls"),
    metric("Input", "inputTokens"),
    metric("Cache reads", "cacheReadTokens"),
    metric("Cache writes", "cacheWriteTokens"),
    metric("Cost", "costInInputTokens"),
    ...(rows.some(saving) ? [{ title: "Of the cost with that off", cell: saving }] : []),
    FAILED,
  ]);
}

/** Sums `counts`, by title, for each loop and form of reply. */
export function totalsTable(rows: readonly Row[], counts: Record<string, MetricName>): Table {
  const groups = Map.groupBy(rows, ({ loop, params }) => `${params.stream} ${loop}`);
  return tableOf(
    [...groups.values()],
    [
      ...[REPLIES, LOOP].map((column) => ({
        ...column,
        cell: ([row]: Row[]) => column.cell(row as Row),
      })),
      ...Object.entries(counts).map(([title, name]) => ({
        title,
        cell: (group: Row[]) => figure(total(group, name)),
      })),
    ],
  );
}

/** The faults on which the loops' outcomes differ. */
export function faultMatrix(results: Results, stream: boolean): Table {
  const rows = rowsOf(results, { suite: "faults", stream });
  const outcomeOf = ({ metrics, note }: Row): string =>
    note === STILL_RUNNING
      ? "hung, or still retrying"
      : OUTCOMES.filter((name) => metrics[name])
          .join()
          .replace("Wrong", " wrong");
  const differing = [...Map.groupBy(rows, ({ params }) => String(params.fault))].filter(
    ([, own]) => new Set(own.map(outcomeOf)).size > 1,
  );
  return tableOf(differing, [
    {
      title: `Fault, ${modeOf(stream)}`,
      align: "left",
      cell: ([fault, [row]]) => `${fault}${row?.params.timerMs ? " †" : ""}`,
    },
    ...loopsIn(results).map(
      (loop): Column<[string, Row[]]> => ({
        title: loop,
        align: "left",
        cell: ([fault]) =>
          cellOf(results, { suite: "faults", stream, fault }, loop, ([row]) => outcomeOf(row)),
      }),
    ),
  ]);
}

export function footprintTable(results: Results): Table {
  return tableOf(rowsOf(results, { suite: "footprint" }), [
    LOOP,
    { title: "Version", align: "left", cell: ({ loop }) => versionOf(results, loop) },
    metric("Packages", "packages"),
    metric("Installed MB", "installedMb"),
    metric("Cold start ms", "coldStartMs"),
    metric("Own lines", "ownLines"),
    metric("Shared lines", "sharedLines"),
  ]);
}

// Finds rows in stored results, and words their absence.

export type InPart = { readonly suite: Part } & Row["params"];

export function rowsOf({ rows }: Results, params: InPart, loop?: string): Row[] {
  return where(rows, params).filter((row) => loop === undefined || row.loop === loop);
}

function peerOf(loop: string): Peer | undefined {
  return isPeer(loop) ? PEERS[loop] : undefined;
}

/** Gives the loops that took part in more than the cache, or than the timing of a call. */
function loopsIn({ rows }: Results): string[] {
  const main = rows.filter(
    ({ loop, params }) =>
      params.suite !== "cache" && !(loop === ON_SDK && params.suite === "overhead"),
  );
  return [...new Set(main.map(({ loop }) => loop))];
}

/** `show` words the loop's rows, if it has any. */
function cellOf(
  results: Results,
  wanted: InPart,
  loop: string,
  show: (rows: [Row, ...Row[]]) => string,
): string {
  const [first, ...rest] = rowsOf(results, wanted, loop);
  if (first) return show([first, ...rest]);
  const lacks = results.unsupported?.some(
    (entry) =>
      entry.loop === loop &&
      entry.params.suite === wanted.suite &&
      entry.params.stream === wanted.stream,
  );
  if (lacks) return "not supported";
  const elsewhere = wanted.suite === "overhead" && !wanted.stream && TIMED_ELSEWHERE.includes(loop);
  return elsewhere ? "in the overhead suite" : "not measured";
}

function versionOf({ provenance: { packages } }: Results, loop: string): string {
  const name = peerOf(loop)?.package ?? (loop.startsWith("langgraph") && "langchain");
  return name && packages[name] ? `${name} ${packages[name]}` : "";
}
