import { ratioOf, targetText } from "../../core/comparison.ts";
import { markdownCode } from "../../core/markdown.ts";
import { figure, ratioText } from "../../core/numbers.ts";
import type { Results, Row } from "../../core/results.ts";
import { where } from "../../core/rows.ts";
import type { Block, Section } from "../../core/section.ts";
import { type Estimate, ratio } from "../../core/statistics.ts";
import { type Column, type Table, tableOf } from "../../core/table.ts";
import { recordingSource } from "../sentences.ts";

const MAX_OVER_BARE = 2;
const TITLES = { aimock: "aimock", gateway: "Gateway of a run", standalone: "Stand-alone gateway" };

export function summary({ rows }: Results): Block[] {
  return [table(rows), growthTable(rows)];
}

export function section(results: Results): Section {
  const { rows, recording } = results;
  return {
    setting: [
      "Each server gets the same requests of the hand-written loop, ten at once, and answers with no delay.",
      "The bare server is `node:http` with `JSON.parse`. It and `@copilotkit/aimock` give one fixed reply. The gateway finds each reply, and counts tokens and cache hits.",
      "In pass 1 a server meets each text for the first time. In pass 2 other users hold the same conversations, as in most of a load test.",
      ...recordingSource(results),
    ].join(" "),
    findings: rows
      .filter(
        ({ loop, params }) =>
          loop === "gateway" && params.workload === recording?.name && !params.stream,
      )
      .map((row) => finding(rows, row)),
    table: table(rows),
    details: [
      {
        title: "As the history grows",
        blocks: [
          "Each call adds two new messages of 200 characters to a history of this length. A server whose work follows only the new text would take the same time in each line.",
          growthTable(rows),
        ],
      },
    ],
    limits: [
      "The stand-alone gateway also looks for the cause of each cache miss.",
      "A ratio is taken round by round, and has its 95% interval.",
    ],
  };
}

function over(
  rows: readonly Row[],
  params: Row["params"],
  loop: string,
  base: string,
): Estimate | null {
  const rowOf = (name: string): Row | undefined =>
    where(rows, params).find((row) => row.loop === name);
  return ratioOf({ base: rowOf(base), other: rowOf(loop) }, "cpuMsPerCall");
}

function finding(rows: readonly Row[], { params }: Row): string {
  const [bare, mock] = [
    over(rows, params, "gateway", "bare"),
    over(rows, params, "gateway", "aimock"),
  ];
  const beside = mock
    ? ` Over aimock it is ${ratioText(mock)}, and the target of no more is ${targetText([mock], { max: 1 })}.`
    : "";
  return (
    `On ${markdownCode(String(params.workload))}, plain, in pass ${params.pass}, the gateway of a run over the bare server is ${ratioText(bare)}, ` +
    `and the target of ${MAX_OVER_BARE}× is ${targetText([bare], { max: MAX_OVER_BARE })}.${beside}`
  );
}

function growthTable(rows: readonly Row[]): Table {
  const servers = Object.entries({ bare: "Bare", ...TITLES }).map(
    ([name, title]): Column<Row> => ({
      title: `${title}, ms`,
      cell: ({ params }) =>
        figure(where(rows, params).find(({ loop }) => loop === name)?.metrics.cpuMsPerCall, 2),
    }),
  );
  return tableOf(
    rows.filter(({ loop, params }) => loop === "bare" && params.messages),
    [{ title: "Messages", cell: ({ params }) => figure(Number(params.messages)) }, ...servers],
  );
}

function table(rows: readonly Row[]): Table {
  const others = Object.entries(TITLES).map(
    ([loop, title]): Column<Row> => ({
      title,
      cell: ({ params }) => ratioText(over(rows, params, loop, "bare")),
    }),
  );
  const shown = tableOf(
    rows.filter(({ loop, params }) => loop === "bare" && params.workload),
    [
      {
        title: "Requests",
        align: "left",
        cell: ({ params }) => `${params.workload}, ${params.stream ? "streamed" : "plain"}`,
      },
      { title: "Pass", cell: ({ params }) => String(params.pass) },
      {
        title: "kB a call",
        cell: ({ metrics }) =>
          figure(ratio(1000 * (metrics.cpuMsPerCall ?? 0), metrics.cpuUsPerKb)),
      },
      { title: "Bare, ms", cell: ({ metrics }) => figure(metrics.cpuMsPerCall, 3) },
      ...others,
    ],
  );
  return { ...shown, notes: ["The last three columns are CPU time over that of the bare server."] };
}
