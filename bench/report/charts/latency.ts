// p95 against concurrency, a panel for each model.

import { modeOf } from "../../core/columns.ts";
import { overRounds } from "../../core/comparison.ts";
import { counted, figure } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { gatewayBound } from "../../core/rows.ts";
import { terminalLine } from "../../core/terminal.ts";
import { profileOf } from "../../suites/debate/view.ts";
import { axisEnd, type Chart, type Colours } from "./chart.ts";

interface Point {
  readonly loop: string;
  readonly profile: string;
  readonly atOnce: number;
  readonly value: number;
  readonly low?: number;
  readonly high?: number;
  readonly label: string;
  readonly rounds: number;
}

export function latencyChart({ rows, provenance }: Results, colours: Colours): Chart | undefined {
  const points = rows.flatMap(pointOf);
  if (points.length === 0) return undefined;
  const panels = [...Map.groupBy(points, ({ profile }) => profile)];
  const scale = colours(points.map(({ loop }) => loop));
  const loop = { field: "loop", type: "nominal", title: null, legend: { columns: 3 } } as const;
  const cut = panels.map(([, own]) => axisEnd(own).cut).find(Boolean) ?? "";
  const marked = points.some(({ label }) => label.endsWith("‡"));
  const title = "p95 of a whole debate, as more run at once";
  const figures = panels.flatMap(([profile, own]) =>
    [...Map.groupBy(own, ({ loop }) => loop)].map(
      ([loop, line]) =>
        `${loop} on ${profile}: ${line.map(({ value, atOnce }) => `${figure(value, 2)} s at ${atOnce}`).join(", ")}.`,
    ),
  );
  return {
    title,
    subtitle: [
      `The model is ${provenance.source}, with ${modeOf(rows[0]?.params.stream)} replies, on ${counted(provenance.cores, "core")}. Lower is better.`,
      `A whisker is the 95% interval, which takes two rounds or more.${cut}`,
      ...(marked ? ["‡ The gateway may have been the bottleneck."] : []),
    ],
    alt: [`${title}.`, ...figures].join(" "),
    spec: {
      hconcat: panels.map(([profile, values]) => ({
        title: {
          text: profile,
          subtitle: [
            ...[profileOf(profile)].flatMap((known) =>
              known ? `median call ${figure(known.medianMs)} ms` : [],
            ),
            counted(Math.min(...values.map(({ rounds }) => rounds)), "round"),
          ].join(", "),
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
          xOffset: { field: "loop", scale: { domain: scale.domain } },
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
      profile: terminalLine(String(row.params.profile)),
      atOnce: Number(row.params.concurrency),
      value,
      low,
      high,
      label: figure(value, value < 0.1 ? 3 : 2) + (gatewayBound(row) ? "‡" : ""),
      rounds: row.rounds?.length ?? 0,
    },
  ];
}
