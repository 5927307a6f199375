// The load at which each loop begins to make users wait, against the speed of the model.

import { type Chart, type Colours, namedScale } from "../../core/chart.ts";
import { MARGIN, STEADY_ROUNDS } from "../../core/comparison.ts";
import { figure } from "../../core/numbers.ts";
import { terminalLine } from "../../core/terminal.ts";
import { PROFILES, type ProfileName } from "../../gateway/profiles.ts";
import { roughly } from "../../suites/load/prediction.ts";
import { capacities, costsIn, isCoarse, isLow, loadAt, roundsOf } from "../answer/break-even.ts";
import { columnTitle, modelMs, type Stored, speedOf } from "../answer/evidence.ts";

const SPEEDS: readonly ProfileName[] = ["fast", "hosted", "chat", "coding"];
const LIMIT = "Measured limit";
const HELD = "Still kept up, so the limit is higher";
/** Points at one place stand this many pixels apart. */
const APART = 12;

type Layer = Extract<Chart["spec"], { layer: unknown }>["layer"][number];
type Encoding = NonNullable<Layer["encoding"]>;

interface Point {
  readonly loop: string;
  readonly name: string;
  readonly ms: number;
  readonly atOnce: number;
}

interface Panel {
  readonly title: string;
  readonly lines: (Point & { readonly isLow: boolean })[];
  readonly points: (Point & { readonly kind: string })[];
  readonly rounds: number;
}

function pointAt(loop: string, ms: number, atOnce: number): Point {
  return { loop: terminalLine(loop), name: terminalLine(columnTitle(loop)), ms, atOnce };
}

function panelOf(stored: Stored, stream: boolean): Panel[] {
  const costs = costsIn(stored, stream);
  if (!costs || costs.rows.some(isCoarse)) return [];
  const lines = costs.rows.flatMap((cost) =>
    SPEEDS.map((speed) => ({
      ...pointAt(cost.loop, PROFILES[speed].medianMs, loadAt(cost, speed)),
      isLow: isLow(cost),
    })),
  );
  const points = capacities(stored).flatMap((one) => {
    const [ms, atOnce] = [modelMs(one), one.measured?.value ?? one.held?.concurrency];
    if (Boolean(one.params.stream) !== stream || !ms || !atOnce) return [];
    return { ...pointAt(one.loop, ms, Math.round(atOnce)), kind: one.measured ? LIMIT : HELD };
  });
  const title = stream ? "Replies are streamed" : "Replies come whole";
  return [{ title, lines, points, rounds: roundsOf(costs) }];
}

export function breakEvenChart(stored: Stored, colours: Colours): Chart | undefined {
  const panels = [false, true].flatMap((stream) => panelOf(stored, stream));
  if (panels.length === 0) return undefined;
  const all = panels.flatMap(({ lines, points }) => [...lines, ...points]);
  const top = Math.max(...all.map(({ atOnce }) => atOnce)) * 1.5;
  const colour = {
    field: "name",
    type: "nominal",
    title: null,
    scale: namedScale(colours, all),
  } as const;
  const speeds = SPEEDS.map((speed) => PROFILES[speed].medianMs);
  const title = `Conversations that one process serves before users wait ${MARGIN} longer`;
  return {
    title,
    subtitle: [
      "Below its line, a loop keeps up. Above it, you need more cores. Higher is better.",
      "The lines are predicted from the CPU time of a model call. Both axes are logarithmic.",
      ...(panels.some(({ lines }) => lines.some((point) => point.isLow))
        ? ["A dashed line is a cautious prediction: the true limit is higher."]
        : []),
      ...(panels.some(({ rounds }) => rounds < STEADY_ROUNDS)
        ? [`This is a rough guide, from fewer than ${STEADY_ROUNDS} rounds.`]
        : []),
    ],
    alt: [`${title}.`, ...panels.map(altOf)].join(" "),
    spec: {
      hconcat: panels.map(({ title, lines, points }, index) => ({
        title,
        width: panels.length > 1 ? 270 : 440,
        height: 320,
        encoding: {
          x: {
            field: "ms",
            type: "quantitative",
            title: "Time that the model takes for a call",
            scale: {
              type: "log",
              domain: [Math.min(...speeds) * 0.7, Math.max(...speeds)],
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
            title: index === 0 ? "Conversations at once" : null,
            scale: { type: "log", domain: [1, top], nice: false },
            axis: { values: [1, 10, 100, 1e3, 1e4, 1e5, 1e6], format: ",d" },
          },
        },
        layer: [
          {
            data: { values: lines },
            mark: { type: "line", strokeWidth: 2.5 },
            encoding: {
              color: { ...colour, legend: null },
              strokeDash: {
                field: "isLow",
                type: "nominal",
                scale: {
                  domain: [false, true],
                  range: [
                    [1, 0],
                    [7, 4],
                  ],
                },
                legend: null,
              },
            },
          },
          {
            data: { values: endsOf(lines, top) },
            mark: { type: "text", align: "left", dx: 6, fontSize: 12 },
            encoding: { text: { field: "name" } },
          },
          ...pointLayers(points, colour, top),
        ],
      })),
    },
  };
}

/** From the top down, each label keeps clear of the one above it. */
function keptApart<T extends Point>(labels: readonly T[], top: number): T[] {
  let ceiling = Infinity;
  return labels
    .toSorted((a, b) => b.atOnce - a.atOnce)
    .map((label) => {
      ceiling = Math.min(label.atOnce, ceiling / top ** (14 / 320));
      return { ...label, atOnce: ceiling };
    });
}

function endsOf(lines: readonly Point[], top: number): Point[] {
  return keptApart([...new Map(lines.map((point) => [point.loop, point])).values()], top);
}

function pointLayers(points: Panel["points"], colour: Encoding["color"], top: number): Layer[] {
  const places = Map.groupBy(points, ({ ms, atOnce }) => `${ms} ${atOnce}`);
  const placed = [...places.values()].flatMap((same) =>
    same.map((point, at) => ({
      ...point,
      dx: APART * (at - (same.length - 1) / 2),
      label: at === same.length - 1 ? figure(point.atOnce) : "",
    })),
  );
  if (placed.length === 0) return [];
  const labelled = placed.filter(({ label }) => label);
  const columns = [...Map.groupBy(labelled, ({ ms }) => ms).values()];
  const shape = {
    field: "kind",
    type: "nominal" as const,
    title: null,
    scale: { domain: [LIMIT, HELD], range: ["circle", "triangle-up"] },
  };
  return [
    {
      data: { values: placed },
      mark: {
        type: "point" as const,
        filled: true,
        size: 110,
        opacity: 1,
        xOffset: { expr: "datum.dx" },
      },
      encoding: { color: { ...colour, legend: null }, shape },
    },
    {
      data: { values: columns.flatMap((labels) => keptApart(labels, top)) },
      mark: { type: "text" as const, align: "left" as const, dx: { expr: "datum.dx + 8" }, dy: 10 },
      encoding: { text: { field: "label" } },
    },
  ];
}

function altOf({ title, lines }: Panel): string {
  const usual = lines.filter(({ ms }) => ms === PROFILES.chat.medianMs);
  const each = usual.map(
    ({ name, atOnce, isLow }) => `${name} ${roughly(atOnce)}${isLow ? " or more" : ""}`,
  );
  return `${title}, on a ${speedOf(PROFILES.chat.medianMs)} model: ${each.join(", ")}.`;
}
