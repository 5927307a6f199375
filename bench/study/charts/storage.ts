// What one run leaves in its store, as it gets longer.

import { type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { figure } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import { terminalLine } from "../../core/terminal.ts";
import { columnTitle } from "../answer/evidence.ts";
import { SIZES } from "../suites/durability/plan.ts";

const STORES: Readonly<Record<string, string>> = {
  journal: "log file",
  sqlite: "SQLite",
  postgres: "PostgreSQL",
};
const HEIGHT = 280;
const LABEL_HEIGHT = 14;

export function storageChart({ rows }: Results, colours: Colours): Chart | undefined {
  // When a step is saved, and whether it waits for the disk, does not change what is saved.
  const saved = where(rows, { part: "crash" }).filter(({ params }) => params.store !== "none");
  const bySetUp = Map.groupBy(saved, ({ loop, params }) => {
    const words = [
      columnTitle(loop),
      STORES[String(params.store)] ?? params.store,
      params.durability === "exit" && "saved only at the end",
      params.deltaMessages && "only new messages",
    ];
    return terminalLine(words.filter(Boolean).join(", "));
  });
  const lines = [...bySetUp].map(([name, [row]]) =>
    SIZES.flatMap((steps) => {
      const bytes = row?.metrics[`bytesAt${steps}Steps`];
      return bytes ? { name, loop: terminalLine(row.loop), steps, kB: bytes / 1000 } : [];
    }),
  );
  const points = lines.flat();
  if (points.length === 0) return undefined;
  const powers = points.map(({ kB }) => Math.log10(kB));
  const [bottom, top] = [Math.floor(Math.min(...powers)), Math.floor(Math.max(...powers)) + 1];
  const ends = lines.flatMap((line) => line.at(-1) ?? []).sort((a, b) => b.kB - a.kB);
  // From the top down, each label keeps clear of the one above it.
  const gap = 10 ** (((top - bottom) * LABEL_HEIGHT) / HEIGHT);
  let ceiling = Infinity;
  const labels = ends.map(({ name, steps, kB }) => {
    ceiling = Math.min(kB, ceiling / gap);
    return { steps, kB: ceiling, label: `${name}: ${figure(kB)} kB` };
  });
  const title = "What one run stores, as it gets longer";
  const scale = namedScale(
    colours,
    points.map(({ loop }) => ({ loop })),
  );
  const steps = [...new Set(points.map((point) => point.steps))];
  return {
    title,
    subtitle: [
      "Simulated task, each step a model call and a tool result of 1 kB. Both axes are logarithmic.",
      "Every step is saved, unless the label says otherwise. Lower is better.",
    ],
    alt: `${title}. ${labels.map(({ label, steps }) => `${label} at ${steps} steps`).join("; ")}.`,
    spec: {
      width: 380,
      height: HEIGHT,
      encoding: {
        x: {
          field: "steps",
          type: "quantitative",
          title: "Steps",
          scale: { type: "log", nice: false },
          axis: { values: steps },
        },
        y: {
          field: "kB",
          type: "quantitative",
          title: "kB stored",
          scale: { type: "log", domain: [10 ** bottom, 10 ** top] },
          axis: {
            values: Array.from({ length: top - bottom + 1 }, (_, at) => 10 ** (bottom + at)),
          },
        },
      },
      layer: [
        {
          data: { values: points },
          mark: { type: "line", point: true, strokeWidth: 2 },
          encoding: {
            detail: { field: "name" },
            color: { field: "loop", type: "nominal", scale, legend: null },
          },
        },
        {
          data: { values: labels },
          mark: { type: "text", align: "left", dx: 8, fontSize: 12 },
          encoding: { text: { field: "label" } },
        },
      ],
    },
  };
}
