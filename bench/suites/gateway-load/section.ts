// The suite's tables and verdicts, computed from its rows.

import { metric, modeOf } from "../../core/columns.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { figure, listed, percent } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import type { Block, Section } from "../../core/section.ts";
import { ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";

/** Both leave room for noise. A leak would double the heap, and a quadratic step far more than that. */
const MAX_HEAP_GROWTH = 1.1;
const MAX_CPU_PER_KB_GROWTH = 1.5;

const FIRST_BYTE_TARGETS = [
  { name: "addedP50Ms", title: "p50", where: "at the median", underMs: 1 },
  { name: "addedP99Ms", title: "p99", where: "at p99", underMs: 10 },
] as const;
type Target = (typeof FIRST_BYTE_TARGETS)[number];

/** One kind of call, by both routes. */
interface Routes {
  readonly kind: string;
  readonly direct: Row | undefined;
  readonly forwarded: Row;
}

interface Parts {
  readonly routes: readonly Routes[];
  /** A series of rows for each backend. */
  readonly counts: readonly Row[][];
  readonly shapes: readonly Row[][];
}

const HEAP_METHOD =
  "The heap is also read in a gateway that forwards to that model. Half of the calls use Responses, mostly in chains of `previous_response_id`, and the rest use chat completions and Messages.";
const LATENCY_METHOD =
  "For the first byte, agents with six tools and a history that grows from 8 to 40 kB call a simulator in another process, in blocks that go straight to it and through a forwarding gateway in turn. " +
  "The simulator reports how long it held each call, and that is taken off the call's time to the first byte of its body. " +
  "What forwarding adds is a percentile of the remainder, less the same percentile of the direct calls.";
const LATENCY_LIMIT =
  "A difference of two percentiles is not the percentile of each call's own delay, and noise can make it negative. " +
  "The client, the gateway and the upstream share the machine, so the figure includes their waits for a core. " +
  "Connections are open beforehand, and on loopback with no TLS.";

export function summary({ rows }: Results): Block[] {
  const parts = split(rows);
  return [...latencyTables(parts), ...resourceTables(parts), ...findings(parts)];
}

export function section({ rows }: Results): Section {
  const parts = split(rows);
  const cache = rows[0]?.params.cache;
  const timed = parts.routes.length > 0;
  return {
    setting: [
      `The stand-alone gateway with its diagnosis. For heap and CPU, it stands in front of the \`instant\` model${cache ? ` and the ${markdownCode(String(cache))} cache` : ""}, and no two requests are the same.`,
      ...(timed ? [HEAP_METHOD, LATENCY_METHOD] : []),
      "**Simulated.**",
    ].join(" "),
    findings: findings(parts).map(markdownText),
    details: [
      ...(timed ? [{ title: "The first byte", blocks: latencyTables(parts) }] : []),
      { title: "Heap and CPU", blocks: resourceTables(parts) },
    ],
    limits: [
      "CPU is that of the gateway's process, and the heap is what survives a full collection. Each figure is from one run, and has no interval.",
      ...(timed ? [LATENCY_LIMIT] : []),
    ],
  };
}

function split(rows: readonly Row[]): Parts {
  const groups = (name: string, keyOf: (row: Row) => unknown): Row[][] => [
    ...Map.groupBy(
      rows.filter(({ params }) => name in params),
      keyOf,
    ).values(),
  ];
  const kindOf = ({ params }: Row): string => `${modeOf(params.stream)} ${params.protocol}`;
  return {
    routes: groups("route", kindOf).flatMap((pair) => {
      const by = (route: string): Row | undefined =>
        pair.find(({ params }) => params.route === route);
      const forwarded = by("forwarded");
      return forwarded ? { kind: kindOf(forwarded), direct: by("direct"), forwarded } : [];
    }),
    counts: groups("requests", backendOf),
    shapes: groups("shape", ({ params }) => params.shape),
  };
}

function backendOf(row: Row | undefined): string {
  return row?.params.backend === "forwarding" ? "While forwarding" : "On the simulator";
}

function addedMs({ direct, forwarded }: Routes, { name }: Target): number | null {
  const [before, after] = [direct?.metrics[name], forwarded.metrics[name]];
  return before == null || after == null ? null : after - before;
}

function latencyTables({ routes }: Parts): Table[] {
  if (routes.length === 0) return [];
  const columns = (target: Target): Column<Routes>[] => [
    {
      title: `Direct ${target.title} ms`,
      cell: ({ direct }) => figure(direct?.metrics[target.name], 2),
    },
    {
      title: `Forwarded ${target.title} ms`,
      cell: ({ forwarded }) => figure(forwarded.metrics[target.name], 2),
    },
    { title: "Added", cell: (pair) => figure(addedMs(pair, target), 2) },
  ];
  return [
    tableOf(routes, [
      { title: "Time outside the upstream", align: "left", cell: ({ kind }) => kind },
      ...FIRST_BYTE_TARGETS.flatMap(columns),
      {
        title: "CPU ms per call",
        cell: ({ forwarded }) => figure(forwarded.metrics.cpuMsPerCall, 2),
      },
    ]),
  ];
}

function resourceTables({ counts, shapes }: Parts): Table[] {
  return [
    ...counts.map((series) =>
      tableOf(series, [
        {
          title: `${backendOf(series[0])}, after requests`,
          cell: ({ params }) => figure(Number(params.requests)),
        },
        metric("Live heap MB", "liveHeapMb"),
        metric("CPU ms per call", "cpuMsPerCall"),
        metric("Misses explained", "avoidableMisses"),
      ]),
    ),
    tableOf(shapes, [
      { title: "CPU µs per kB of", align: "left", cell: ([row]) => String(row?.params.shape) },
      ...(shapes[0] ?? []).map(({ params }, index) => ({
        title: `${params.sizeKb} kB`,
        cell: (shape: Row[]) => figure(shape[index]?.metrics.cpuUsPerKb),
      })),
    ]),
  ];
}

function findings({ routes, counts, shapes }: Parts): string[] {
  return [
    ...FIRST_BYTE_TARGETS.flatMap((target) => firstByteFinding(routes, target) ?? []),
    ...counts.map(heapFinding),
    ...shapes.map(cpuFinding),
  ];
}

function firstByteFinding(routes: readonly Routes[], target: Target): string | undefined {
  if (!routes[0]) return undefined;
  const { params, metrics } = routes[0].forwarded;
  const added = routes.flatMap((pair) => addedMs(pair, target) ?? []);
  const over = routes.filter((pair) => (addedMs(pair, target) ?? Infinity) >= target.underMs);
  const some = over.length > 0 && over.length < routes.length;
  return (
    `With ${params.concurrency} calls at once on the ${params.profile} model, and ${figure(metrics.calls)} timed for each kind of call and route, ` +
    `forwarding added ${figure(Math.min(...added), 2)} to ${figure(Math.max(...added), 2)} ms to the first byte ${target.where}. ` +
    verdict(over.length === 0, `under ${target.underMs} ms`) +
    (some ? ` The calls over it are ${listed(over.map(({ kind }) => kind))}.` : "")
  );
}

function heapFinding(series: readonly Row[]): string {
  const peak = (part: readonly Row[]): number =>
    Math.max(...part.map(({ metrics }) => metrics.liveHeapMb ?? 0));
  const half = series.length / 2;
  const [early, late] = [peak(series.slice(0, half)), peak(series.slice(half))];
  return `${backendOf(series[0])}, the heap's peak in the second half of ${figure(Number(series.at(-1)?.params.requests))} requests was ${figure(late, 1)} MB, or ${percent(ratio(late, early))} of that in the first. ${verdict(late <= early * MAX_HEAP_GROWTH, `at most ${percent(MAX_HEAP_GROWTH)}`)}`;
}

function cpuFinding(shape: readonly Row[]): string {
  const [small, large] = [shape[0] as Row, shape.at(-1) as Row];
  const size = ratio(Number(large.params.sizeKb), Number(small.params.sizeKb));
  const time = ratio(large.metrics.cpuMsPerCall, small.metrics.cpuMsPerCall);
  const linear = (time ?? Infinity) <= (size ?? 0) * MAX_CPU_PER_KB_GROWTH;
  return `With ${small.params.shape === "long message" ? "one " : ""}${small.params.shape}, ${figure(size)} times the size took ${figure(time)} times the CPU. ${verdict(linear, `at most ${MAX_CPU_PER_KB_GROWTH} times the CPU per kB`)}`;
}

function verdict(met: boolean, bound: string): string {
  return `The target, ${bound}, is ${met ? "met" : "missed"}.`;
}
