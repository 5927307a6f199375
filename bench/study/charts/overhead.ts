// The CPU time of one model call, for each way to run the agent.

import { axisEnd, type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { overRounds } from "../../core/comparison.ts";
import { counted, figure } from "../../core/numbers.ts";
import type { Results } from "../../core/results.ts";
import { terminalLine } from "../../core/terminal.ts";
import { INK } from "../../report/svg.ts";
import { isStockChange, ladderEntry, MAIN_STEPS, STOCK } from "../suites/overhead/plan.ts";
import { mainRows } from "../suites/overhead/tables.ts";

export function overheadChart({ rows }: Results, colours: Colours): Chart | undefined {
  const measured = mainRows(rows).flatMap((row) => {
    const value = row.metrics.cpuMsPerCall;
    if (value == null) return [];
    const [low, high] = overRounds(row, "cpuMsPerCall")?.interval ?? [];
    const name = ladderEntry(row.loop)?.label ?? terminalLine(row.loop);
    // The changes to the stock loop share its colour.
    const loop = isStockChange(row.loop) ? STOCK : terminalLine(row.loop);
    return { loop, name, mode: row.params.stream ? "streamed" : "whole", value, low, high };
  });
  if (measured.length === 0) return undefined;
  const { end, cut } = axisEnd(measured);
  const bars = measured.map((bar) => ({
    ...bar,
    label: figure(bar.value, 2),
    labelAt: Math.max(bar.value, bar.high ?? 0),
  }));
  const panels = [...Map.groupBy(bars, ({ mode }) => mode)];
  const scale = namedScale(
    colours,
    bars.map(({ loop }) => ({ loop })),
  );
  const title = "CPU time of one model call, for each way to run the agent";
  const figures = panels.map(
    ([mode, own]) =>
      `With ${mode} replies: ${own.map(({ name, label }) => `${name} ${label} ms`).join("; ")}.`,
  );
  return {
    title,
    subtitle: [
      `Simulated model that answers at once, ${MAIN_STEPS + 1} calls a run, one run at a time. Lower is better.`,
      `${counted(rows[0]?.rounds?.length ?? 0, "round")}. A thin line is the 95% interval, which takes two rounds or more.${cut}`,
    ],
    alt: [`${title}.`, ...figures].join(" "),
    spec: {
      hconcat: panels.map(([mode, values], index) => ({
        title: `With ${mode} replies`,
        data: { values },
        width: 500 / panels.length,
        height: { step: 26 },
        encoding: {
          y: {
            field: "name",
            type: "nominal",
            scale: { domain: [...new Set(bars.map(({ name }) => name))] },
            axis:
              index === 0 ? { title: null, ticks: false, labelPadding: 6, labelLimit: 220 } : null,
          },
          x: {
            field: "value",
            type: "quantitative",
            title: "Milliseconds of CPU time",
            scale: { domain: [0, end], clamp: true, nice: true },
            axis: { tickCount: 5 },
          },
        },
        layer: [
          {
            mark: "bar",
            encoding: { color: { field: "loop", type: "nominal", scale, legend: null } },
          },
          {
            transform: [{ filter: { field: "low", valid: true } }],
            mark: { type: "rule", color: INK },
            encoding: { x: { field: "low", type: "quantitative" }, x2: { field: "high" } },
          },
          {
            mark: { type: "text", align: "left", dx: 5 },
            encoding: { x: { field: "labelAt", type: "quantitative" }, text: { field: "label" } },
          },
        ],
      })),
    },
  };
}
