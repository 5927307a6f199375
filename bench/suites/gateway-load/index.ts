import { metric } from "../../core/columns.ts";
import { markdownCode, markdownText } from "../../core/markdown.ts";
import { figure, percent } from "../../core/numbers.ts";
import type { Row } from "../../core/results.ts";
import { ratio } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import type { Suite } from "../suite.ts";
import { simulatedOnly } from "../suite.ts";
import { runGatewayLoad } from "./run.ts";

/** Both leave room for noise. A leak would double the heap, and a quadratic step far more than that. */
const MAX_HEAP_GROWTH = 1.1;
const MAX_CPU_PER_KB_GROWTH = 1.5;

export const gatewayLoadSuite: Suite = {
  question:
    "Does the stand-alone gateway's memory level off, and is its time linear in the size of a request?",
  leftOut: () => "it measures the gateway, and not a loop",
  check: simulatedOnly("gateway-load"),
  run: runGatewayLoad,
  summary: ({ rows }) => [...tables(rows), ...findings(rows)],
  section: ({ rows }) => ({
    setting:
      `The stand-alone gateway with its diagnosis, in front of the \`instant\` model and the ${markdownCode(String(rows[0]?.params.cache))} cache. ` +
      "No two requests are the same. **Simulated.**",
    findings: findings(rows).map(markdownText),
    details: [{ title: "Heap and CPU", blocks: tables(rows) }],
    limits: [
      "CPU is that of the gateway's process, and the heap is what survives a full collection. Each figure is from one run, and has no interval.",
    ],
  }),
};

function split(rows: readonly Row[]): { counts: Row[]; shapes: Row[][] } {
  const sizes = rows.filter(({ params }) => "shape" in params);
  return {
    counts: rows.filter(({ params }) => "requests" in params),
    shapes: [...Map.groupBy(sizes, ({ params }) => params.shape).values()],
  };
}

function tables(rows: readonly Row[]): Table[] {
  const { counts, shapes } = split(rows);
  return [
    tableOf(counts, [
      { title: "After requests", cell: ({ params }) => figure(Number(params.requests)) },
      metric("Live heap MB", "liveHeapMb"),
      metric("CPU ms per call", "cpuMsPerCall"),
      metric("Misses explained", "avoidableMisses"),
    ]),
    tableOf(shapes, [
      { title: "CPU µs per kB of", align: "left", cell: ([row]) => String(row?.params.shape) },
      ...(shapes[0] ?? []).map(({ params }, index) => ({
        title: `${params.sizeKb} kB`,
        cell: (shape: Row[]) => figure(shape[index]?.metrics.cpuUsPerKb),
      })),
    ]),
  ];
}

function findings(rows: readonly Row[]): string[] {
  const { counts, shapes } = split(rows);
  const peak = (part: readonly Row[]): number =>
    Math.max(...part.map(({ metrics }) => metrics.liveHeapMb ?? 0));
  const [early, late] = [counts.slice(0, counts.length / 2), counts.slice(counts.length / 2)];
  return [
    `The heap's peak in the second half of the requests was ${figure(peak(late), 1)} MB, or ${percent(ratio(peak(late), peak(early)))} of that in the first. ${verdict(peak(late) <= peak(early) * MAX_HEAP_GROWTH, `at most ${percent(MAX_HEAP_GROWTH)}`)}`,
    ...shapes.map((shape) => {
      const [small, large] = [shape[0] as Row, shape.at(-1) as Row];
      const size = ratio(Number(large.params.sizeKb), Number(small.params.sizeKb));
      const time = ratio(large.metrics.cpuMsPerCall, small.metrics.cpuMsPerCall);
      const linear = (time ?? Infinity) <= (size ?? 0) * MAX_CPU_PER_KB_GROWTH;
      return `With ${small.params.shape === "long message" ? "one " : ""}${small.params.shape}, ${figure(size)} times the size took ${figure(time)} times the CPU. ${verdict(linear, `at most ${MAX_CPU_PER_KB_GROWTH} times the CPU per kB`)}`;
    }),
  ];
}

function verdict(met: boolean, bound: string): string {
  return `The target, ${bound}, is ${met ? "met" : "missed"}.`;
}
