// The load at which each loop begins to make users wait, against the speed of the model.

import { type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { MARGIN } from "../../core/comparison.ts";
import { capital } from "../../core/numbers.ts";
import { terminalLine } from "../../core/terminal.ts";
import { type Capacity, capacityText, roughly } from "../../suites/load/capacity.ts";
import { capacities, formOf } from "../answer/capacity.ts";
import { columnTitle, type Stored, speedOf } from "../answer/evidence.ts";

const HEIGHT = 320;
/** The height of a label, in pixels. */
const LINE = 13;

interface Point {
  readonly loop: string;
  readonly name: string;
  readonly ms: number;
  readonly atOnce: number;
  readonly low: number;
  readonly high: number;
  readonly isBound: boolean;
}

/** Where the trials gave only a lower bound, that is drawn apart from the line. */
function pointsOf(group: readonly Capacity[]): Point[] {
  return group.map(({ loop, callMs, value, low, high }) => {
    const names = { loop: terminalLine(loop), name: terminalLine(columnTitle(loop)) };
    const atOnce = value ?? low;
    const ends = value && high < Infinity ? { low, high } : { low: atOnce, high: atOnce };
    return { ...names, ms: Math.round(callMs), atOnce, ...ends, isBound: !value };
  });
}

export function capacityChart(stored: Stored, colours: Colours): Chart | undefined {
  const measured = capacities(stored).filter(({ value, low }) => value || low > 0);
  const all = pointsOf(measured);
  if (all.every(({ isBound }) => isBound)) return undefined;
  const panels = [...Map.groupBy(measured, formOf)];
  const speeds = [...new Set(all.map(({ ms }) => ms))].sort((a, b) => a - b);
  const range = [
    Math.min(...all.map(({ low }) => low)) / 1.3,
    Math.max(...all.map(({ high }) => high)) * 1.3,
  ] as const;
  const color = {
    field: "name",
    type: "nominal",
    title: null,
    scale: namedScale(colours, all),
  } as const;
  const title = `Debates that one process holds before users wait ${MARGIN} longer`;
  return {
    title,
    subtitle: [
      "Below its line, a loop keeps up. Above it, you need more processes. Higher is better.",
      "Each point was measured with whole debates, and its bar is the 95% interval. Both axes are logarithmic.",
      ...(all.some(({ isBound }) => isBound)
        ? ["A triangle is a lower bound: the limit is higher."]
        : []),
    ],
    alt: [`${title}.`, ...panels.map(altOf)].join(" "),
    spec: {
      hconcat: panels.map(([form, group], index) => ({
        title: capital(form),
        width: panels.length > 1 ? 600 / panels.length : 440,
        height: HEIGHT,
        data: { values: pointsOf(group) },
        encoding: {
          x: {
            field: "ms",
            type: "quantitative",
            title: "Time of a model call",
            scale: {
              type: "log",
              domain: [Math.min(...speeds) / 1.3, Math.max(...speeds) * 2.2],
              nice: false,
            },
            axis: {
              values: speeds,
              labelExpr:
                "datum.value < 1000 ? datum.value + ' ms' : format(datum.value / 1000, '.1f') + ' s'",
              labelFlush: false,
            },
          },
          y: {
            field: "atOnce",
            type: "quantitative",
            title: index === 0 ? "Debates at once" : null,
            scale: { type: "log", domain: [...range], nice: false },
            axis: { values: [1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4], format: ",d" },
          },
        },
        layer: [
          {
            transform: [{ filter: "!datum.isBound" }],
            mark: { type: "line", strokeWidth: 2, point: { size: 45 } },
            encoding: { color },
          },
          {
            mark: { type: "rule", strokeWidth: 1.5 },
            encoding: { color, y: { field: "low", type: "quantitative" }, y2: { field: "high" } },
          },
          {
            data: { values: labelsOf(pointsOf(group), range[1] / range[0]) },
            mark: { type: "text", align: "left", dx: 8, fontSize: 12 },
            encoding: { text: { field: "label" } },
          },
          {
            transform: [{ filter: "datum.isBound" }],
            mark: { type: "point", shape: "triangle-up", filled: true, size: 80, opacity: 1 },
            encoding: { color },
          },
        ],
      })),
    },
  };
}

/** The figures on the slowest model. From the top down, each keeps clear of the one above it. */
function labelsOf(points: readonly Point[], span: number): (Point & { label: string })[] {
  const slowest = Math.max(...points.map(({ ms }) => ms));
  let ceiling = Infinity;
  return points
    .filter(({ ms }) => ms === slowest)
    .sort((a, b) => b.atOnce - a.atOnce)
    .map((point) => {
      ceiling = Math.min(point.atOnce, ceiling / span ** (LINE / HEIGHT));
      return { ...point, label: roughly(point.atOnce), atOnce: ceiling };
    });
}

function altOf([form, group]: [string, Capacity[]]): string {
  const slowest = Math.max(...group.map(({ callMs }) => callMs));
  const each = group
    .filter(({ callMs }) => callMs === slowest)
    .map((one) => `${terminalLine(columnTitle(one.loop))} ${capacityText(one)}`);
  return `${capital(form)}, on a ${speedOf(slowest)} model: ${each.join(", ")}.`;
}
