import { modeOf } from "../../core/columns.ts";
import { ratioOf, targetText } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { figure, ratioText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import type { Estimate } from "../../core/statistics.ts";
import { type Table, tableOf } from "../../core/table.ts";
import { recordingSource } from "../sentences.ts";

export const FLOOR = "floor";
export const BASELINE = "handwritten";

const MAX_OVER_FLOOR = 1.5;
const MIN_PEER_RATIO = 10;

/** The hand-written loop's row for one workload and one form of reply, and its two ratios. */
interface Standing extends Row {
  readonly overFloor: Estimate | null;
  readonly fastest?: Row;
  readonly fastestOver: Estimate | null;
}

export function summary({ rows }: Results): Block[] {
  return [table(standingsIn(rows))];
}

export function section(results: Results): Section {
  const standings = standingsIn(results.rows);
  const compared = standings.filter(({ fastest }) => fastest);
  return {
    setting: [
      "Each contestant runs each workload in a fresh process, one run at a time, on a model that answers at once.",
      "The floor posts the hand-written loop's requests ready-made, drops the replies, and runs no tool. The workload's own code, such as the debate's referee, runs for all contestants and counts for each.",
      "Validation, limits and events are on.",
      ...recordingSource(results),
    ].join(" "),
    findings: [
      finding(
        `The hand-written loop should take at most ${MAX_OVER_FLOOR} times the CPU time of the floor.`,
        standings,
        ({ overFloor }) => targetText([overFloor], { max: MAX_OVER_FLOOR }),
      ),
      finding(
        `The fastest framework should take at least ${MIN_PEER_RATIO} times the CPU time of the hand-written loop.`,
        compared,
        ({ fastestOver }) => targetText([fastestOver], { min: MIN_PEER_RATIO }),
      ),
    ].flat(),
    table: table(standings),
    details: [{ title: "Every contestant", blocks: [everyRow(results.rows)] }],
    limits: [
      "With one run at a time, every call pays for waking the process, which is a large part of the two cheapest contestants.",
      "A ratio is taken round by round, and has its 95% interval.",
    ],
  };
}

function standingsIn(rows: readonly Row[]): Standing[] {
  return rows
    .filter(({ loop }) => loop === BASELINE)
    .map((own) => {
      const beside = where(rows, own.params);
      const [fastest] = beside
        .filter(({ loop }) => loop !== FLOOR && loop !== BASELINE)
        .sort((a, b) => Number(a.metrics.cpuMsPerCall) - Number(b.metrics.cpuMsPerCall));
      const floor = beside.find(({ loop }) => loop === FLOOR);
      return {
        ...own,
        fastest,
        overFloor: ratioOf({ base: floor, other: own }, "cpuMsPerCall"),
        fastestOver: ratioOf({ base: own, other: fastest }, "cpuMsPerCall"),
      };
    });
}

function finding(
  target: string,
  standings: readonly Standing[],
  verdictOf: (standing: Standing) => string,
): string[] {
  const groups = [...Map.groupBy(standings, verdictOf)].map(([verdict, own]) => {
    const names = own.map(
      ({ params }) => `${markdownCode(String(params.workload))} (${modeOf(params.stream)})`,
    );
    const words =
      verdict === "too few rounds" ? "There were too few rounds to tell" : `That is ${verdict}`;
    return `${words} on ${names.join(", ")}.`;
  });
  return groups.length > 0 ? [[target, ...groups].join(" ")] : [];
}

const WORK = {
  title: "Workload",
  align: "left",
  cell: ({ params }: Row): string => `${params.workload}, ${modeOf(params.stream)}`,
} as const;

function table(standings: readonly Standing[]): Table {
  return tableOf<Standing>(standings, [
    WORK,
    {
      title: "Hand-written, CPU ms a call",
      cell: ({ metrics }) => figure(metrics.cpuMsPerCall, 3),
    },
    { title: "Over the floor", cell: ({ overFloor }) => ratioText(overFloor) },
    {
      title: "Fastest framework",
      align: "left",
      cell: ({ fastest }) => fastest?.loop ?? "none ran",
    },
    { title: "Its CPU over hand-written", cell: ({ fastestOver }) => ratioText(fastestOver) },
  ]);
}

function everyRow(rows: readonly Row[]): Table {
  return tableOf<Row>([...Map.groupBy(rows, WORK.cell).values()].flat(), [
    WORK,
    { title: "Contestant", align: "left", cell: ({ loop }) => loop },
    { title: "CPU ms a call", cell: ({ metrics }) => figure(metrics.cpuMsPerCall, 3) },
    { title: "Calls a run", cell: ({ metrics }) => figure(metrics.modelCalls, 1) },
    { title: "Input tokens a run", cell: ({ metrics }) => figure(metrics.inputTokens) },
  ]);
}
