// p95 against concurrency, a panel for each model.

import { axisEnd, type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { overRounds } from "../../core/comparison.ts";
import { capital, counted, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound } from "../../core/rows.ts";
import { terminalLine } from "../../core/terminal.ts";
import { columnTitle, inOrder, modelWords } from "../answer/evidence.ts";

interface Point {
  readonly loop: string;
  readonly name: string;
  readonly model: string;
  readonly atOnce: number;
  readonly value: number;
  readonly low?: number;
  readonly high?: number;
  readonly label: string;
  readonly rounds: number;
}

export function latencyChart({ rows, provenance }: Results, colours: Colours): Chart | undefined {
  const points = inOrder(rows, ({ loop }) => loop).flatMap(pointOf);
  if (points.length === 0) return undefined;
  const panels = [...Map.groupBy(points, ({ model }) => model)];
  const scale = namedScale(colours, points);
  const loop = { field: "name", type: "nominal", title: null, legend: { columns: 3 } } as const;
  const cut = panels.map(([, own]) => axisEnd(own).cut).find(Boolean) ?? "";
  const marked = points.some(({ label }) => label.endsWith("‡"));
  const title = "Time within which 95% of debates finish (p95), as more run at once";
  const figures = panels.flatMap(([model, own]) =>
    [...Map.groupBy(own, ({ name }) => name)].map(
      ([name, line]) =>
        `${name}, on ${model}: ${line.map(({ value, atOnce }) => `${figure(value, 2)} s at ${atOnce}`).join(", ")}.`,
    ),
  );
  return {
    title,
    subtitle: [
      `The model is ${provenance.source}, its replies ${rows[0]?.params.stream ? "are streamed" : "come whole"}, and the machine has ${counted(provenance.cores, "core")}. Lower is better.`,
      `A whisker is the 95% interval, which takes two rounds or more.${cut}`,
      ...(marked ? ["‡ The gateway may have been the bottleneck."] : []),
    ],
    alt: [`${title}.`, ...figures].join(" "),
    spec: {
      hconcat: panels.map(([model, values]) => ({
        title: {
          text: capital(model),
          subtitle: counted(Math.min(...values.map(({ rounds }) => rounds)), "round"),
        },
        data: { values },
        width: Math.min(560, 60 + 60 * values.length),
        height: 230,
        encoding: {
          x: {
            field: "atOnce",
            type: "ordinal",
            title: "Debates at once",
            axis: { labelAngle: 0 },
          },
          xOffset: { field: "name", scale: { domain: scale.domain } },
          y: {
            field: "value",
            type: "quantitative",
            title: "p95, seconds",
            scale: { domain: [0, axisEnd(values).end], clamp: true, nice: true },
            axis: { tickCount: 5 },
          },
        },
        layer: [
          { mark: { type: "line", strokeWidth: 2 }, encoding: { color: { ...loop, scale } } },
          {
            transform: [{ filter: { field: "low", valid: true } }],
            mark: { type: "rule", strokeWidth: 2 },
            encoding: {
              y: { field: "low", type: "quantitative" },
              y2: { field: "high" },
              color: { ...loop, scale },
            },
          },
          {
            mark: { type: "point", filled: true, size: 70, opacity: 1 },
            encoding: {
              color: { ...loop, scale },
              shape: { ...loop, scale: { domain: scale.domain } },
            },
          },
          {
            mark: { type: "text", align: "left", dx: 6, dy: 12 },
            encoding: { text: { field: "label" } },
          },
        ],
      })),
    },
  };
}

function pointOf(row: Row): Point[] {
  const estimate = overRounds(row, "p95Ms");
  if (!estimate) return [];
  const [low, high] = estimate.interval?.map((ms) => ms / 1000) ?? [];
  const value = (row.metrics.p95Ms ?? estimate.value) / 1000;
  return [
    {
      loop: terminalLine(row.loop),
      name: terminalLine(columnTitle(row.loop)),
      model: modelWords(row),
      atOnce: Number(row.params.concurrency),
      value,
      low,
      high,
      label: figure(value, value < 0.1 ? 3 : 2) + (gatewayBound(row) ? "‡" : ""),
      rounds: row.rounds?.length ?? 0,
    },
  ];
}
